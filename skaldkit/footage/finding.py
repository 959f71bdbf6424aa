"""Which files under a folder are videos."""

import os
from collections.abc import Iterable
from pathlib import Path

from skaldkit.errors import FootageError
from skaldkit.files import VIDEO_SUFFIXES, PathLike

Paths = PathLike | Iterable[PathLike]


def absolute(path: PathLike) -> Path:
    """Links stay as they are, so that a path reads the way its owner knows it."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def as_paths(paths: Paths) -> list[Path]:
    return [absolute(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def is_under(path: str, roots: Iterable[Path]) -> bool:
    """Whether `path` is one of `roots` or lies in one."""
    return any(f"{path}{os.sep}".startswith(str(root).rstrip(os.sep) + os.sep) for root in roots)


def find_videos(paths: Paths) -> tuple[list[Path], dict[Path, str]]:
    """The videos under folders, and files named outright, in order; and the folders that could not be read."""
    videos: list[Path] = []
    unreadable: dict[Path, str] = {}
    visited: set[Path] = set()

    def note(error: OSError) -> None:
        unreadable[Path(error.filename)] = f"Cannot look into {error.filename}: {error.strerror}."

    for root in as_paths(paths):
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
            videos += [
                Path(folder, name)
                for name in sorted(names)
                if not name.startswith(".") and Path(name).suffix.lower() in VIDEO_SUFFIXES
            ]
    return list(dict.fromkeys(videos)), unreadable
