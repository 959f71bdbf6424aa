"""Files that can be made or downloaded again. Those of `cached` are kept within a size limit."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from skaldkit.errors import FileError, OptionError
from skaldkit.files import replacing

DEFAULT_LIMIT_MB = 2_000


def cache_folder(name: str, *, writable: bool = True) -> Path:
    """A folder of the cache, which SKALDKIT_CACHE moves. Unless it must be `writable`, it may not exist."""
    folder = Path(os.environ.get("SKALDKIT_CACHE") or user_cache_path("skaldkit")).expanduser() / name
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if writable and not (os.access(folder, os.W_OK) and folder.is_dir()):
        raise FileError(
            f"Cannot write to the cache at {folder}. Set SKALDKIT_CACHE to a folder that you can."
        )
    return folder


def cached(kind: str, key: str, suffix: str, make: Callable[[Path], object], *, prune: bool = True) -> Path:
    """The file of this `kind` for `key`, which `make(path)` writes unless it is there already.

    Past SKALDKIT_CACHE_MB, the files that have gone unused longest are deleted. Files that are made on the way
    to another do not `prune`, since they would delete each other.
    """
    name = f"{kind}-{hashlib.sha256(os.fsencode(key)).hexdigest()[:32]}{suffix}"
    path = cache_folder("media", writable=False) / name
    with suppress(OSError):
        os.utime(path)
    if not os.access(path, os.R_OK):
        folder, limit_bytes = cache_folder("media"), _limit_bytes()
        with replacing(path, videos="any") as draft:
            make(draft)
        if prune:
            _prune(folder, limit_bytes, keep=path)
    return path


def forget_videos() -> None:
    """Delete the proxies and previews. Their names do not tell whose pictures they hold."""
    folder = cache_folder("media", writable=False)
    for path in [*folder.glob("[!.]*.mp4"), *folder.glob("[!.]*.pcm")]:
        with suppress(OSError):
            path.unlink()


def _limit_bytes() -> float:
    setting = os.environ.get("SKALDKIT_CACHE_MB", DEFAULT_LIMIT_MB)
    try:
        return 1e6 * float(setting)
    except ValueError as error:
        raise OptionError(f"SKALDKIT_CACHE_MB is {setting!r}, but must be a number of megabytes.") from error


def _prune(folder: Path, limit_bytes: float, keep: Path) -> None:
    files = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # another process may be pruning too
            if not entry.name.startswith("."):  # a draft that is still being written
                files.append((entry.stat().st_mtime_ns, entry.stat().st_size, Path(entry)))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > limit_bytes and path != keep:
            with suppress(OSError):  # open in a player, on Windows
                path.unlink()
