"""What Whisper hears in a recording: its words with their times, and the pauses between them."""

import copy
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from skaldkit.errors import needs_extra
from skaldkit.media.sound import read_sound

LISTENER = "openai/whisper-base"
RATE = 16_000
AT_ONCE = 4  # windows. Decoding a word in each takes little longer than in one
_HOP = RATE // 100
_WINDOW_HOPS = 2900  # Whisper takes 30 s at a time
_SHORTEST_PAUSE_HOPS = 6
_TOKENS_A_SECOND = 30  # more than any language takes, so that only a loop is cut short


class Word(NamedTuple):
    text: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Heard:
    words: list[Word]
    pauses: list[tuple[float, float]]


def listen(path: Path, duration_s: float) -> Heard:
    """Transcribe a recording, half a minute at a time."""
    _recogniser()
    levels = np.concatenate(
        [
            _samples(path, first, min(first + _WINDOW_HOPS, int(100 * duration_s)))
            .reshape(-1, _HOP)
            .std(axis=1)
            for first in range(0, int(100 * duration_s), _WINDOW_HOPS)
        ]
    )
    floor, loud = np.quantile(levels, [0.05, 0.98])
    quiet = levels <= max(0.03 * loud, min(2 * floor, 0.3 * loud), 1e-4)
    edges = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2)
    pauses = [(int(first), int(end)) for first, end in edges if end - first >= _SHORTEST_PAUSE_HOPS]
    words = []
    windows = list(_windows(quiet, pauses))
    with tqdm(total=len(windows), desc=f"Listening to {path.name}", disable=len(windows) < 3) as bar:
        for some in batched(windows, AT_ONCE, strict=False):
            for (first, _), heard in zip(some, words_in([_samples(path, *own) for own in some]), strict=True):
                words += [
                    Word(text, first / 100 + start_s, first / 100 + end_s) for text, start_s, end_s in heard
                ]
            bar.update(len(some))
    return Heard(words, [(first / 100, end / 100) for first, end in pauses])


def words_in(sounds: Sequence[np.ndarray]) -> list[list[Word]]:
    """Of each of a few sounds of up to half a minute, in whatever language it is."""
    from skaldkit.devices import device_turn
    from skaldkit.models import hushed

    recognise = _recogniser()
    with hushed(), device_turn():
        results = recognise(
            [samples / np.abs(samples).max() for samples in sounds],
            batch_size=len(sounds),
            return_timestamps="word",
            generate_kwargs={
                "num_beams": 1,
                "max_new_tokens": min(440, 24 + _TOKENS_A_SECOND * max(map(len, sounds)) // RATE),
            },
        )
    return [_joined(result["chunks"], len(own) / RATE) for result, own in zip(results, sounds, strict=True)]


def _joined(chunks: list[dict[str, Any]], length_s: float) -> list[Word]:
    words: list[Word] = []
    for chunk in chunks:
        text, (start_s, end_s) = chunk["text"], chunk["timestamp"]
        if words and text[:1] in "'’-.,%":  # it splits l'eau, well-known and 4.50
            text, start_s = words[-1].text + text, words.pop().start_s
        words.append(Word(text.strip(), start_s, length_s if end_s is None else end_s))
    return words


def read_mono(path: Path, start_s: float, end_s: float, origin_s: float | None = None) -> np.ndarray:
    """Sound as Whisper takes it, with silence where the file has none."""
    samples = np.zeros(round((end_s - start_s) * RATE), np.float32)
    for at, piece in read_sound(path, start_s, end_s, origin_s=origin_s, sample_rate=RATE, layout="mono"):
        samples[at : at + len(piece)] = piece[: len(samples) - at, 0]
    return samples


def listener() -> str:
    return os.environ.get("SKALDKIT_WHISPER", LISTENER)


def as_heard(text: str) -> str:
    """Text in one spelling, however its numbers, titles and contractions were written."""
    return _recogniser().tokenizer.normalize(text)


def _windows(quiet: np.ndarray, pauses: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Stretches that start just before a sound and end in a pause. Whisper invents words in silence."""
    sounding = np.flatnonzero(~quiet)
    first = 0
    while (index := np.searchsorted(sounding, first)) < len(sounding):
        first = max(first, int(sounding[index]) - 20)
        end = min(first + _WINDOW_HOPS, int(sounding[-1]) + 20, len(quiet))
        if end <= sounding[-1]:
            late = [(b - a, min(a + 20, (a + b) // 2, end)) for a, b in pauses if a < end and b > end - 1500]
            end = max(late)[1] if late else end
        yield first, end
        first = end


def _samples(path: Path, first_hop: int, end_hop: int) -> np.ndarray:
    return read_mono(path, first_hop / 100, end_hop / 100)


def _recogniser() -> Any:
    return _load(listener())


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    from skaldkit.devices import best_device, device_turn
    from skaldkit.models import hushed, loading

    with needs_extra("voice", "Listening to speech"):
        from transformers import pipeline
    with loading(name), hushed(), device_turn():
        recognise = pipeline(
            "automatic-speech-recognition", name, device=best_device(), model_kwargs={"use_safetensors": True}
        )
        _encode_once(recognise.model.get_encoder())
        return recognise


def _encode_once(encoder: Any) -> None:
    """Transformers encodes a sound to tell its language, and again for its words. And to time those it makes
    attention slow in the whole model, though only the decoder's is looked at. A copy keeps its own settings.
    """
    own = copy.deepcopy(encoder, {id(weight): weight for weight in encoder.parameters()})
    last = threading.local()

    def forward(input_features: Any, *_: Any, **__: Any) -> Any:
        if not hasattr(last, "given") or not last.given.equal(input_features):
            last.given, last.encoded = input_features.clone(), own(input_features)
        return copy.copy(last.encoded)

    encoder.forward = forward
