"""A script as its sentences: what is said, what is shown, and how long it takes to say."""

from skaldkit.script.line import PAUSE_S, SILENT_S, WORDS_PER_MINUTE, Line
from skaldkit.script.reading import (
    MAX_CHARACTERS,
    MAX_SENTENCES,
    ScriptLike,
    as_typed,
    read_script,
    without_line,
)

__all__ = [
    "MAX_CHARACTERS",
    "MAX_SENTENCES",
    "PAUSE_S",
    "SILENT_S",
    "WORDS_PER_MINUTE",
    "Line",
    "ScriptLike",
    "as_typed",
    "read_script",
    "without_line",
]
