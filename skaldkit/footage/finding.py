"""Which files under a folder are footage."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from skaldkit.errors import FootageError
from skaldkit.files import VIDEO_SUFFIXES, PathLike
from skaldkit.media.photo import is_photo

Paths = PathLike | Iterable[PathLike]

_THUMBNAILS = re.compile(r"/(@eaDir|@__thumb|@Recycle|#recycle|THMBNL)/")  # of Synology, QNAP and Sony
_PROXIES = re.compile(r"/(proxy|proxies|proxy ?media|sub)/([^/]*/)?[^/]*$|[ _.-]proxy\.\w+$", re.IGNORECASE)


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
    originals = {path.stem.casefold() for path in videos if not _PROXIES.search(path.as_posix())}
    copies = {path for path in {*videos, *pictures} - named if _stands_in(path, originals)}
    kept = [path for path in videos if path not in copies]
    return Found(kept, unreadable, sorted(set(pictures) - set(videos) - copies), sorted(copies))


def _stands_in(path: Path, originals: set[str]) -> bool:
    """A proxy whose original is not there is footage."""
    if _THUMBNAILS.search(path.as_posix()):
        return True
    stem = re.sub(r"([ _.-]?proxy|s03)$", "", path.stem.casefold())
    return bool(_PROXIES.search(path.as_posix())) and stem in originals
