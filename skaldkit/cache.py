"""A size-limited cache of files that can be made again, such as proxies and previews."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from skaldkit.errors import OptionError
from skaldkit.files import cache_folder, replacing

DEFAULT_LIMIT_MB = 2_000


def cached(kind: str, key: str, suffix: str, make: Callable[[Path], object]) -> Path:
    """The file of this `kind` for `key`, which `make(path)` writes unless it is there already.

    Past SKALDKIT_CACHE_MB, the files that have gone unused longest are deleted.
    """
    folder = cache_folder("media")
    path = folder / f"{kind}-{hashlib.sha256(os.fsencode(key)).hexdigest()[:32]}{suffix}"
    try:
        os.utime(path)
    except FileNotFoundError:
        limit_bytes = _limit_bytes()
        with replacing(path) as draft:
            make(draft)
        _prune(folder, limit_bytes, keep=path)
    return path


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
