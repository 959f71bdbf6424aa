"""How long each sentence stays on screen, and the sound that plays meanwhile."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from skaldkit.editing.request import Request
from skaldkit.errors import OptionError, check_range
from skaldkit.files import PathLike
from skaldkit.script import WORDS_PER_MINUTE, Line
from skaldkit.speech.piper import VOICE, speak
from skaldkit.timeline.edit import MAX_LENGTH_S
from skaldkit.timeline.laying import GLIMPSE_S
from skaldkit.timeline.parts import Sound


@dataclass(frozen=True)
class Timing:
    durations_s: tuple[float, ...]  # a sentence each, end to end from 0
    sounds: tuple[Sound, ...] = ()


def time_request(request: Request, exact_s: Mapping[int, float]) -> Timing:
    """Without a script, shots play whole."""
    if request.script is None:
        return Timing((math.inf,) * len(request.lines))
    names = ["words_per_minute", "length_s", "voice_over", "music"]
    options = {name: getattr(request, name) for name in names}
    return time_script(
        request.all_lines, exact_s, narrate=request.speaks, voice=request.voice or VOICE, **options
    )


def time_script(
    lines: Sequence[Line],
    exact_s: Mapping[int, float] | None = None,
    *,
    words_per_minute: float = WORDS_PER_MINUTE,
    length_s: float | None = None,
    narrate: bool = False,
    voice: PathLike = VOICE,
    voice_over: PathLike | None = None,
    music: PathLike | None = None,
) -> Timing:
    """Give each sentence the time it takes to say, or that its direction takes: `exact_s`.

    The options are those of `assemble`.
    """
    check_timing(words_per_minute, length_s, narrate, voice_over)
    under = () if music is None else (Sound.of("music", music),)
    texts, exact_s = [line.text for line in lines if line.narrated], exact_s or {}
    if (not narrate and voice_over is None) or (
        not texts and voice_over is None and any(line.directed for line in lines)
    ):
        exact_s = {
            at: max(own_s, lines[at].narrated * lines[at].speaking_time_s(words_per_minute))
            for at, own_s in exact_s.items()
        }
        durations_s = [
            exact_s.get(at) or line.speaking_time_s(words_per_minute) for at, line in enumerate(lines)
        ]
        return Timing(_scaled(durations_s, exact_s, length_s), under)
    if not texts:
        raise OptionError(
            "The script holds only [queries] and directions, so there is nothing to speak. Add what is said."
        )
    if voice_over is None:
        wav, times_s = speak(texts, voice, pace=words_per_minute / WORDS_PER_MINUTE)
        speech = Sound.spoken(wav, times_s[-1]).split(times_s)
    else:
        from skaldkit.speech.alignment import find_sentences

        whole = Sound.of("narration", voice_over)
        speech = whole.split(find_sentences(texts, whole.path, whole.end_s))
    timing = lay_speech(lines, speech, length_s, exact_s)
    return replace(timing, sounds=timing.sounds + under)


def check_timing(
    words_per_minute: float = WORDS_PER_MINUTE,
    length_s: float | None = None,
    narrate: bool = False,
    voice_over: PathLike | None = None,
) -> None:
    check_range("words_per_minute", words_per_minute, 20, 1000)
    if length_s is not None:
        check_range("length_s", length_s, GLIMPSE_S, MAX_LENGTH_S)
    if narrate and voice_over is not None:
        raise OptionError("An edit has one voice. Choose either narrate or a voice-over.")


def lay_speech(
    lines: Sequence[Line],
    speech: Sequence[Sound],
    length_s: float | None,
    exact_s: Mapping[int, float] | None = None,
) -> Timing:
    """Start each line that is narrated with its piece of `speech`."""
    pieces, exact_s = iter(speech), exact_s or {}
    said = [next(pieces) if line.narrated else None for line in lines]
    needed_s = [
        max(piece.end_s - piece.start_s if piece else 0, exact_s.get(at, 0)) for at, piece in enumerate(said)
    ]
    durations_s = [own_s or line.speaking_time_s() for own_s, line in zip(needed_s, lines, strict=True)]
    if length_s is not None:
        least_s = [own_s or GLIMPSE_S for own_s in needed_s]
        if length_s < sum(least_s):
            raise OptionError(
                f"The speech takes {sum(least_s):.1f} s, more than the length of {length_s:g} s. "
                "Ask for a longer edit, or shorten the script."
            )
        # The lines with nothing to say give way first. Time to spare is shared by all.
        spare_s = length_s - sum(durations_s)
        takers = [float(at not in exact_s) for at in range(len(lines))]
        takers = takers if any(takers) else [float(piece is not None) for piece in said]
        if spare_s < 0:
            takers = [own_s - own_least_s for own_s, own_least_s in zip(durations_s, least_s, strict=True)]
        durations_s = [
            own_s + spare_s * share / sum(takers) for own_s, share in zip(durations_s, takers, strict=True)
        ]
    sounds, at_s = [], 0.0
    for piece, duration_s in zip(said, durations_s, strict=True):
        if piece:
            sounds.append(replace(piece, at_s=at_s))
        at_s += duration_s
    return Timing(tuple(durations_s), tuple(sounds))


def _scaled(
    durations_s: Sequence[float], exact_s: Mapping[int, float], length_s: float | None
) -> tuple[float, ...]:
    if length_s is None:
        return tuple(durations_s)
    free_s, taken_s = (
        [own_s for at, own_s in enumerate(durations_s) if at not in exact_s],
        sum(exact_s.values()),
    )
    if not free_s:
        raise OptionError(f"The script's directions fix its length at {taken_s:.1f} s. Ask for no length.")
    scale = (length_s - taken_s) / sum(free_s)
    if min(free_s) * scale < GLIMPSE_S:
        raise OptionError(
            f"A length of {length_s:g} s leaves a sentence under {GLIMPSE_S} s. Ask for at least "
            f"{taken_s + GLIMPSE_S * sum(free_s) / min(free_s) + 0.05:.1f} s, or shorten the script."
        )
    return tuple(own_s * (1 if at in exact_s else scale) for at, own_s in enumerate(durations_s))
