"""Which files under a folder are footage."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from skaldkit.errors import FootageError
from skaldkit.files import VIDEO_SUFFIXES, PathLike
from skaldkit.media.photo import is_photo
from skaldkit.media.video import open_media

Paths = PathLike | Iterable[PathLike]

_THUMBNAILS = re.compile(r"/(@eaDir|@__thumb|@Recycle|#recycle|THMBNL)/")  # of Synology, QNAP and Sony
_PROXY_FOLDER = re.compile(r"proxy|proxies|proxy ?media|sub")
_PROXY_ENDING = re.compile(r"([ _.-]?proxy|s03)$")


def absolute(path: PathLike) -> Path:
    """Links stay as they are, so that a path reads the way its owner knows it."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def as_paths(paths: Paths) -> list[Path]:
    return [absolute(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def is_under(path: str, roots: Iterable[Path]) -> bool:
    """Whether `path` is one of `roots` or lies in one."""
    return any(f"{path}{os.sep}".startswith(str(root).rstrip(os.sep) + os.sep) for root in roots)


class Found(NamedTuple):
    footage: list[Path]  # what lies under the folders, and files named outright, in order
    unreadable: dict[Path, str]  # folders
    passed_over: list[Path]  # photos
    stand_ins: list[Path]  # small copies, which a camera, an editor or a network drive made


def find_videos(paths: Paths, *, photos: bool = False) -> Found:
    videos: list[Path] = []
    pictures: list[Path] = []
    unreadable: dict[Path, str] = {}
    visited: set[Path] = set()

    def note(error: OSError) -> None:
        unreadable[Path(error.filename)] = f"Cannot look into {error.filename}: {error.strerror}."

    for root in (paths := as_paths(paths)):
        if not root.exists():
            raise FootageError(f"{root} does not exist. Check the path, and that its drive is plugged in.")
        if not root.is_dir():
            videos.append(root)
        for folder, subfolders, names in (
            os.walk(root, onerror=note, followlinks=True) if root.is_dir() else ()
        ):
            real = Path(folder).resolve()
            # A link back to a folder above would pull in everything beside the footage.
            if real in visited or real in root.resolve().parents:
                subfolders.clear()
                continue
            visited.add(real)
            subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "$", "__MACOSX")))
            for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
                if path.suffix.lower() in VIDEO_SUFFIXES or is_photo(path):
                    (pictures if is_photo(path) and not photos else videos).append(path)
    videos, named = list(dict.fromkeys(videos)), set(paths)
    by_stem: dict[str, list[Path]] = {}
    for path in videos:
        by_stem.setdefault(path.stem.casefold(), []).append(path)
    copies = {path for path in {*videos, *pictures} - named if _stands_in(path, by_stem, named)}
    kept = [path for path in videos if path not in copies]
    return Found(kept, unreadable, sorted(set(pictures) - set(videos) - copies), sorted(copies))


def _stands_in(path: Path, by_stem: dict[str, list[Path]], roots: set[Path]) -> bool:
    """A proxy is named like one, and lies near a larger file of its name and length. Without that, it is footage."""
    if made := _THUMBNAILS.search(path.as_posix()):
        return not any(made[0] in f"{root.as_posix()}/" for root in roots)
    stem = _PROXY_ENDING.sub("", path.stem.casefold())
    below = takewhile(lambda folder: folder not in roots, path.parents)
    folder = next((own for own in below if _PROXY_FOLDER.fullmatch(own.name.casefold())), None)
    near = by_stem.get(stem, []) if folder or stem != path.stem.casefold() else []
    for other in (
        own
        for own in near
        if own.is_relative_to((folder or path).parent) and not own.is_relative_to(folder or path)
    ):
        with suppress(FootageError, OSError), open_media(path) as small, open_media(other) as large:
            as_long = abs((small.duration or 0) - (large.duration or 1e9)) < 0.25 * av.time_base
            if as_long and _width(small) < _width(large):
                return True
    return False


def _width(container: InputContainer) -> int:
    return max(
        (track.codec_context.width for track in container.streams.video if track.codec_context), default=0
    )
