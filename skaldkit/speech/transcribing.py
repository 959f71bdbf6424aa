"""What is said in footage. Silero finds the voices, since Whisper invents words for music and silence."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import batched, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from skaldkit.errors import needs_extra
from skaldkit.speech.whisper import AT_ONCE, RATE, Word, read_mono, words_in

STEP_S = 512 / RATE  # of Silero's answers
VOICED, SURELY = 0.65, 0.9  # its chance of speech. An utterance has to reach the second
SHORTEST_PAUSE_S, SHORTEST_UTTERANCE_S = 0.06, 0.25
MARGIN_S = 0.3  # of what lies around a voice, Whisper hears only this much
WINDOW_S = 28
LAG_S = 0.1  # Whisper's words begin this much too early
# Which two words a pause lies between is a matter of distance in seconds, less these.
AFTER_A_STOP_S, AFTER_A_SHORT_WORD_S = 0.25, -0.15
FURTHEST_S = 0.2
LOOPING = 1.6
_HUM = re.compile(r"\W*([hm]+|[aou]+h+|h[au]h?)?\W*", re.IGNORECASE)
_STUCK = re.compile(r"(\D)\1{4}|(\D{2,9})\2{4}", re.IGNORECASE)
_BLOCK_S = 8192 * STEP_S

Span = tuple[float, float]


def transcribe(
    path: Path, start_s: float, end_s: float, origin_s: float
) -> Iterator[tuple[float, list[Word]]]:
    """The words in some of a file, a few at a time, each with the time up to which all are known."""
    for some in batched(_windows(_voices(path, start_s, end_s, origin_s)), AT_ONCE, strict=False):
        stretches = list(map(_stretches, some))
        sounds = [np.concatenate([read_mono(path, *span_s, origin_s) for span_s in own]) for own in stretches]
        for voices, own, heard in zip(some, stretches, words_in(sounds), strict=True):
            yield voices[-1][1], _placed(heard, voices, own)
    yield end_s, []


def _windows(voices: Iterable[Span]) -> Iterator[list[Span]]:
    """As many voices as Whisper can hear at a time."""
    window: list[Span] = []
    length_s = 0.0
    for first_s, last_s in voices:
        gap_s = first_s - window[-1][1] if window else 0
        length_s += last_s - first_s + min(gap_s, 2 * MARGIN_S)
        if length_s > WINDOW_S or (length_s > 0.7 * WINDOW_S and gap_s > MARGIN_S):
            yield window
            window, length_s = [], last_s - first_s
        window.append((first_s, last_s))
    if window:
        yield window


def _voices(path: Path, start_s: float, end_s: float, origin_s: float) -> Iterator[Span]:
    """When someone speaks, between pauses."""
    chances = [np.zeros(1)]
    for at_s in np.arange(start_s, end_s - STEP_S, _BLOCK_S):
        samples = read_mono(path, at_s, min(at_s + _BLOCK_S, end_s), origin_s)
        chances.append(_detector().audio_forward(samples * (0.5 / max(0.01, np.abs(samples).max()))))
    chance = np.concatenate([*chances[1:], chances[0]])
    runs = np.flatnonzero(np.diff(chance > VOICED, prepend=False)).reshape(-1, 2)
    for utterance in _apart(runs, 1.0):
        sure = chance[utterance[0, 0] : utterance[-1, 1]].max() > SURELY
        if sure and np.diff(utterance).sum() * STEP_S >= SHORTEST_UTTERANCE_S:
            for breath in _apart(utterance, SHORTEST_PAUSE_S):
                first_s, last_s = start_s + breath[0, 0] * STEP_S, start_s + breath[-1, 1] * STEP_S
                edges_s = np.linspace(first_s, last_s, 2 + int((last_s - first_s) / WINDOW_S)).tolist()
                yield from pairwise(edges_s)


def _apart(runs: np.ndarray, gap_s: float) -> list[np.ndarray]:
    return (
        np.split(runs, 1 + np.flatnonzero((runs[1:, 0] - runs[:-1, 1]) * STEP_S >= gap_s))
        if len(runs)
        else []
    )


def _stretches(voices: Sequence[Span]) -> list[Span]:
    """Whisper hears the voices end to end, with long gaps cut out."""
    stretches: list[Span] = []
    for start_s, end_s in voices:
        joins = stretches and start_s - MARGIN_S <= stretches[-1][1]
        stretches.append((stretches.pop()[0] if joins else max(0.0, start_s - MARGIN_S), end_s + MARGIN_S))
    return stretches


def _placed(heard: list[Word], voices: Sequence[Span], stretches: list[Span]) -> list[Word]:
    """What was heard in the joined `stretches`, on the file's clock."""
    knots_s = np.ravel(stretches)
    joined_s = np.repeat(np.cumsum([0, *np.diff(stretches)[:, 0]]), 2)[1:-1]
    heard = [Word(text, start_s + LAG_S, end_s + LAG_S) for text, start_s, end_s in _believed(heard)]
    words = within(heard, np.interp(voices, knots_s, joined_s).tolist())
    return [Word(text, *np.interp(times_s, joined_s, knots_s).round(3).tolist()) for text, *times_s in words]


def _believed(heard: list[Word]) -> list[Word]:
    """Less what Whisper repeats when it is lost, which compresses too well. Hums alone are no speech."""
    words = [word for word in heard if word.text and not _STUCK.search(word.text)]
    while (
        len(text := " ".join(word.text for word in words).encode()) > LOOPING * len(zlib.compress(text))
        and len({word.text for word in words[-12:]}) < 7
    ):
        words.pop()
    return [] if all(_HUM.fullmatch(word.text) for word in words) else words


def within(words: Sequence[Word], voices: Sequence[Sequence[float]]) -> list[Word]:
    """The same words, which stop for each pause between `voices`. Whisper counts a pause into a word."""
    words = [word for word in words if word.start_s < voices[-1][1] + FURTHEST_S]
    if not words:
        return []
    starts_s = np.maximum.accumulate([word.start_s for word in words])
    ends_s = np.append(starts_s[1:], voices[-1][1])
    left_s = np.minimum([word.end_s for word in words[:-1]], starts_s[1:])
    likely_s = [
        AFTER_A_STOP_S
        if not text[-1].isalnum()
        else AFTER_A_SHORT_WORD_S * (len(text) <= 3 and text.isascii())
        for text, _, _ in words[:-1]
    ]
    pauses = [(before[1], after[0]) for before, after in pairwise(voices) if len(words) > 1]
    found: dict[int, tuple[float, float]] = {}
    for from_s, to_s in sorted(pauses, key=lambda pause: pause[0] - pause[1]):  # the longest choose first
        away_s = np.maximum(0, np.maximum(left_s - to_s, from_s - starts_s[1:])) - likely_s
        if away_s.min() < max(FURTHEST_S, to_s - from_s):
            found.setdefault(int(away_s.argmin()), (from_s, to_s))
    for at, (from_s, to_s) in found.items():
        ends_s[at], starts_s[at + 1] = from_s, to_s
    starts_s[0] = voices[0][0]
    times_s, begin = np.stack([starts_s, ends_s], axis=1), 0
    for end in [*sorted(found), len(words) - 1]:  # between two pauses, no word lies outside
        first_s, last_s = times_s[begin, 0], max(times_s[begin, 0], times_s[end, 1])
        times_s[begin : end + 1], begin = times_s[begin : end + 1].clip(first_s, last_s), end + 1
    return [
        Word(word.text, *own)
        for word, own in zip(
            words, np.maximum.accumulate(times_s.ravel()).reshape(-1, 2).tolist(), strict=True
        )
    ]


@cache
def _detector() -> Any:
    import torch

    threads = torch.get_num_threads()
    with needs_extra("voice", "Listening to speech"):
        from silero_vad import load_silero_vad
    torch.set_num_threads(threads)  # importing it leaves PyTorch one
    return load_silero_vad(sequence=True)
