"""What bad input raises. A message names the thing, the cause and the way out."""

import inspect
import sys
import warnings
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


class ClusterError(SkaldError):
    """Workers, or their scheduler, are not there to do the work."""


class SkaldWarning(UserWarning):
    """The work went on, but the user should know something about its result."""


def warn(message: str) -> None:
    """Give a SkaldWarning, at the line of the user's own code that led to it."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("skaldkit.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SkaldWarning, stacklevel=level)


def warn_unused(when: str, **options: object) -> None:
    """Say that those of `options` that were given do nothing `when`."""
    if given := [name for name, value in options.items() if value is not None]:
        warn(f"{' and '.join(given)} {'has' if len(given) == 1 else 'have'} no effect {when}.")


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
            f'Install the {extra} extra in the skaldkit checkout: "{sys.executable}" -m pip install ".[{extra}]"'
        ) from error
