"""What bad input raises. A message names the thing, the cause and the way out."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class SkaldError(Exception):
    """The base of every error that a user can put right."""


class OptionError(SkaldError, ValueError):
    """An argument has a value that makes no sense, or is past a stated limit."""


class FileError(SkaldError):
    """A file is missing, cannot be read or written, or is not in the format it should be."""


class ScriptError(SkaldError):
    """A script cannot be used."""


class FootageError(SkaldError):
    """A video is missing, changed or unreadable."""


class LibraryError(SkaldError):
    """A library cannot be opened or written, or lacks what was asked of it."""


class ModelError(SkaldError):
    """A model, or the extra that runs it, cannot be had."""


class SkaldWarning(UserWarning):
    """The work went on, but the user should know something about its result."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse `value` unless it is one of `choices`."""
    if value not in choices:
        raise OptionError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}.")


def check_range(name: str, value: float, lowest: float, highest: float) -> None:
    """Refuse `value` outside `lowest` to `highest`, both included. NaN is outside every range."""
    if not lowest <= value <= highest:
        raise OptionError(f"{name} is {value}, but must be between {lowest:,} and {highest:,}.")


def check_whole(name: str, value: int, lowest: int, highest: int) -> None:
    """Refuse `value` unless it is a whole number from `lowest` to `highest`."""
    if not hasattr(value, "__index__"):
        raise OptionError(f"{name} is {value!r}, but must be a whole number.")
    check_range(name, value, lowest, highest)


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into a message that names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise ModelError(
            f"{purpose} needs {error.name or 'a package'}, which is not installed. "
            f'Install the {extra} extra: pip install ".[{extra}]" in the skaldkit checkout.'
        ) from error
