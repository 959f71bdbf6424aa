"""Reading what people type, and writing so that an interruption loses nothing."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skaldkit.errors import FileError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 200_000_000


def read_text(path: PathLike, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows' western encoding, with plain line ends."""
    from charset_normalizer import from_path

    try:
        if Path(path).stat().st_size > max_bytes:
            raise FileError(f"{path} is larger than {max_bytes:,} bytes, the limit for this kind of file.")
        match = from_path(Path(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.5).best()
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if match is None or "\0" in str(match):
        raise FileError(f"{path} is not plain text. Save it as text in UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix, which replaces `target` only if the block completes."""
    target = Path(target)
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    if target.is_dir():
        raise FileError(f"Cannot write {target}: it is a folder. Name a file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {target}: {error.strerror or error}.") from error


def fingerprint(path: PathLike) -> str:
    """A name for a file's content, the same wherever the file is moved or copied."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def cache_folder(name: str) -> Path:
    """A folder for things that can be made or downloaded again. SKALDKIT_CACHE moves all of them."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("SKALDKIT_CACHE") or user_cache_path("skaldkit")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
