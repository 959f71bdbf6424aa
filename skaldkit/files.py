"""Reading what people type, and writing so that nothing is lost.

Every output goes through `replacing`, so `check_target` is the one place that says what is never replaced.
"""

import hashlib
import os
import platform
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Literal

from skaldkit.errors import FileError

PathLike = str | os.PathLike[str]
Videos = Literal["none", "ours", "any"]

MAX_TEXT_BYTES = 200_000_000
_VIDEOS = (
    "mp4 m4v mov qt mkv webm avi mpg mpeg m2v vob mod tod mts m2ts m2t ts mxf wmv asf flv ogv 3gp 3g2 dv"
)
VIDEO_SUFFIXES = frozenset(f".{name}" for name in _VIDEOS.split())
LIBRARY_ID = b"SKLD"  # a library's SQLite application id
ENCODER_NAME = "skaldkit"  # in the video track of each render; any program that encodes it anew puts its own
# UTF-8 that was taken for it, a sign inside a word, or a whole word of accented letters.
_NOT_WESTERN = re.compile(
    r"â€|ï»¿|[ÂÃÅÄ][¡-¿€‚„…†‡‰™›]|[^\W\d_][¹³¿¥£¾¼±¶¡¯¦¬ºª][^\W\d]|(?<![\w.])[¹³ºª][^\W\d]|[À-ÿ]{4}|[ƒ‚].[ƒ‚]"
)
_OTHER_CODE_PAGES = ("pl", "cs", "sk", "hu", "ro", "hr", "bs", "sl", "tr", "az", "lt", "lv", "vi")
_HEADER_BYTES = 256  # a smaller file is a placeholder, with no room for a picture
_DRAFT = f".skaldkit-{hashlib.sha256(platform.node().encode()).hexdigest()[:8]}-"  # then the process id

_inputs: ContextVar[set[PathLike]] = ContextVar("inputs")


def as_path(path: PathLike) -> Path:
    """A path as it was typed, where ~ is the home folder. A name such as "~draft.json" stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path.expanduser raises on such a name)


def read_text(path: PathLike, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows' western encoding, with plain line ends."""
    from charset_normalizer import from_path

    try:
        if as_input(path).stat().st_size > max_bytes:
            raise FileError(f"{path} is larger than {max_bytes:,} bytes, the limit for this kind of file.")
        match = from_path(as_input(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if match is None or "\0" in str(match):
        raise FileError(f"{path} is not plain text. Save it as text in UTF-8.")
    if match.encoding == "cp1252" and not _reads_as_western(str(match)):
        raise FileError(f"{path} is not UTF-8, and its letters cannot be told for sure. Save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def _reads_as_western(text: str) -> bool:
    """Any bytes decode as Windows-1252, so the words have to vouch for it."""
    as_utf_8 = text.replace("\xa0»", "").encode("cp1252", "ignore").decode("utf-8", "ignore")
    if _NOT_WESTERN.search(text) or len(re.findall(r"[^\x00-\x7f]", as_utf_8)) >= 3:
        return False
    from py3langid import classify

    accented = " ".join(line for line in text[:100_000].splitlines() if re.search("[À-ÿ]", line))
    return len(re.findall("[À-ÿ]", accented)) < 3 or classify(accented)[0] not in _OTHER_CODE_PAGES


@contextmanager
def one_command() -> Iterator[None]:
    """Within this, nothing that was read `as_input` is replaced."""
    token = _inputs.set(set())
    try:
        yield
    finally:
        _inputs.reset(token)


def as_input(path: PathLike) -> Path:
    """The path of a file that is about to be read."""
    note_input(path := as_path(path))
    return path


def note_input(path: PathLike) -> None:
    _inputs.get(set()).add(path)


def check_target(target: Path, *, videos: Videos = "none", sources: Iterable[Path] = ()) -> None:
    """Refuse to replace an input, one of `sources`, a library, or a video that is not among those `videos`."""
    with writing(target):
        if target.is_dir():
            raise FileError(f"Cannot write {target}: it is a folder. Name a file.")
        if not target.exists():
            return
        if not target.is_file():
            raise FileError(f"Cannot write {target}: it is a device or a pipe. Name a file.")
        with target.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        for paths, role in [
            (_inputs.get(()), "which this command reads"),
            (sources, "a source of this edit or its library"),
        ]:
            for path in paths:
                if os.path.exists(path) and target.samefile(path):  # noqa: PTH110  (it may be out of reach)
                    raise FileError(f"Writing {target} would overwrite {path}, {role}. Choose another name.")
    if header.startswith(b"SQLite") and header[68:72] == LIBRARY_ID:
        raise FileError(f"Writing {target} would overwrite a library. Choose another name.")
    is_video = target.suffix.lower() in VIDEO_SUFFIXES and len(header) == _HEADER_BYTES
    if is_video and videos != "any" and not (videos == "ours" and _is_render(target)):
        raise FileError(
            f"Writing {target} would overwrite a video that skaldkit does not know as its own render. "
            "Choose another name, or render with overwrite=True (--overwrite)."
        )


def _is_render(path: Path) -> bool:
    import av

    with suppress(av.FFmpegError, UnicodeError), av.open(f"file:{path}", format="mov") as video:
        return any(track.metadata.get("encoder") == ENCODER_NAME for track in video.streams.video)
    return False


@contextmanager
def writing(target: PathLike, advice: str = "Free some space, or name another place.") -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot write {target}: {error.strerror or error}. {advice}") from error


@contextmanager
def replacing(target: PathLike, *, videos: Videos = "none", sources: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix, which replaces `target` only if the block completes."""
    target = as_path(target)
    check_target(target, videos=videos, sources=sources)
    draft = target.with_name(f"{_DRAFT}{os.getpid()}-{uuid.uuid4().hex}{target.suffix}")
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(target.parent)
        draft.touch()  # so that a folder that cannot be written is found out before the work
        try:
            yield draft
            _move(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def numbered(path: Path) -> Path:
    """The first free name beside `path`, as in "film (2).mp4"."""
    names = (path.with_stem(f"{path.stem} ({number})") for number in count(2))
    return next(name for name in names if not name.exists())


def _move(draft: Path, target: Path) -> None:
    try:
        draft.replace(target)
    except PermissionError as error:  # Windows does not replace a file that a player has open
        kept = draft.rename(numbered(target))
        raise FileError(
            f"Cannot replace {target}, which another program may have open. The new file is kept as {kept}."
        ) from error


def _remove_abandoned_drafts(folder: Path) -> None:
    """A process that is killed cannot tidy up, so the next one to write here does."""
    from psutil import pid_exists

    for draft in folder.glob(f"{_DRAFT}*"):
        with suppress(OSError, ValueError):
            if not pid_exists(int(draft.name.removeprefix(_DRAFT).partition("-")[0])):
                draft.unlink()


def fingerprint(path: PathLike) -> str:
    """A name for a file's content, the same wherever the file is moved or copied."""
    with as_path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
