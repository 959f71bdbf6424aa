"""A video file as an edit refers to it: where it is, and enough to tell whether it is still the same."""

import os
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

from skaldkit.errors import FootageError
from skaldkit.files import PathLike, fingerprint
from skaldkit.media.photo import open_footage
from skaldkit.media.video import VideoInfo

Stamp = tuple[int, int]  # a file's size in bytes and its modification time in nanoseconds


def stamp_of(path: PathLike) -> Stamp | None:
    """None where the file cannot be reached."""
    try:
        status = os.stat(path)  # noqa: PTH116  (making a Path takes as long)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def info_to_json(info: VideoInfo) -> dict[str, Any]:
    return asdict(info) | {"rate": str(info.rate)}


def info_from_json(fields: dict[str, Any]) -> VideoInfo:
    fields = {"dated": False, "still": False} | fields  # earlier versions did not say
    own = {name: fields[name] for name in VideoInfo.__dataclass_fields__}
    return replace(VideoInfo(**own), rate=Fraction(fields["rate"]))


@dataclass(frozen=True)
class Source:
    path: Path  # absolute
    fingerprint: str
    stamp: Stamp
    info: VideoInfo

    @classmethod
    def of(cls, path: PathLike) -> Self:
        """Describe a video, with the length of the pictures that it really holds: headers promise too much."""
        path = Path(path).expanduser().resolve()
        with open_footage(path) as video:
            info, margin_s, last = video.info, 1.0, None
            while last is None:
                for last in video.frames(max(0.0, info.duration_s - margin_s)):  # noqa: B007
                    pass
                margin_s *= 4
            info = replace(info, duration_s=video.end_of(last))
        return cls(path, fingerprint(path), stamp_of(path) or (0, 0), info)

    def check(self) -> None:
        """Raise unless the file is there with the content it had."""
        if self == BLANK:
            return
        stamp = stamp_of(self.path)
        if stamp is None or not self.path.is_file():
            raise FootageError(f"{self.path} is gone. Plug in its drive or put the file back.")
        if stamp != self.stamp and (stamp[0] != self.stamp[0] or fingerprint(self.path) != self.fingerprint):
            raise FootageError(
                f"{self.path} has changed since it was chosen, so its cuts would fall on other pictures. "
                "Put the original back, or add the file to the library and assemble again."
            )


# What lies behind a card.
BLANK = Source(Path(), "", (0, 0), VideoInfo(16, 16, Fraction(30), 5.0, None, False, "", still=True))
