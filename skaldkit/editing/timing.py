"""How long each sentence stays on screen."""

from collections.abc import Sequence
from dataclasses import dataclass

from skaldkit.editing.edit import Sound
from skaldkit.errors import check_range
from skaldkit.script import WORDS_PER_MINUTE, Line


@dataclass(frozen=True)
class Timing:
    durations_s: tuple[float, ...]  # a sentence each, end to end from 0
    sounds: tuple[Sound, ...] = ()


def time_script(lines: Sequence[Line], *, words_per_minute: float = WORDS_PER_MINUTE) -> Timing:
    """Give each sentence the time it takes to say."""
    check_range("words_per_minute", words_per_minute, 20, 1000)
    return Timing(tuple(line.speaking_time_s(words_per_minute) for line in lines))
