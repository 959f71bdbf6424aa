"""The versions of an edit that is being worked on, and the file that always holds the newest."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from skaldkit.errors import FileError, warn
from skaldkit.files import numbered, replacing, writing
from skaldkit.media.source import stamp_of
from skaldkit.timeline.edit import Edit

_open: dict[Path, History] = {}


class History:
    """Text that is not assembled yet lies in a small file beside the edit, since every key changes it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path, self._stamp = path, path and stamp_of(path)
        self.done: list[Edit] = [Edit.load(path)] if path and self._stamp else []
        self.undone: list[Edit] = []
        self.saved = bool(self._stamp)
        self.typed = typed_beside(path) if path else None

    @classmethod
    def at(cls, path: Path) -> History:
        """The one that this program has open, with its undo, unless another has written the file since."""
        known = _open.get(path)
        if known is None or (known.path, known._stamp) != (path, stamp_of(path)):
            known = _open[path] = cls(path)
        return known

    def add(self, edit: Edit) -> None:
        self.done.append(edit)
        self.undone.clear()
        self.keep()

    def keep(self) -> None:
        """A failure to save is a warning, since the change itself has been made."""
        if self.path is None:
            return
        if stamp_of(self.path) not in (None, self._stamp) and not self._holds_ours(self.path):
            theirs, self.path = self.path, numbered(self.path)
            warn(f"{theirs} was changed by another notebook or program. This work now goes to {self.path}.")
        self.saved = False
        try:
            self.save(self.path, self.done[-1])
        except FileError as error:
            warn(f"This change is not saved. {error}")

    def save(self, path: Path, edit: Edit, **options: Any) -> Path:
        edit.save(path, **options)
        if path == self.path:
            self._stamp, self.saved = stamp_of(path), True
        _keep_beside(path, self.typed)
        return path

    def _holds_ours(self, path: Path) -> bool:
        with suppress(FileError):
            return Edit.load(path) in [*self.done, *self.undone]
        return False

    def type(self, text: str | None) -> None:
        """None, for no text but the edit's own script."""
        self.typed = text
        try:
            if self.path:
                _keep_beside(self.path, text)
        except FileError as error:
            warn(f"This text is not saved. {error}")


def move(old: Path, new: Path) -> None:
    with writing(new):
        _keep_beside(new, typed_beside(old))
        old.rename(new)
        _keep_beside(old, None)


def typed_beside(path: Path) -> str | None:
    return _beside(path).read_text("utf-8", "replace") if _beside(path).is_file() else None


def _keep_beside(path: Path, text: str | None) -> None:
    if text is None:
        with writing(path):
            _beside(path).unlink(missing_ok=True)
    else:
        with replacing(_beside(path)) as draft:
            draft.write_text(text, "utf-8", "replace")


def _beside(path: Path) -> Path:
    return path.with_suffix(".unassembled.txt")
