"""English words timed to the letter, by wav2vec2. Whisper's times are good only to a fifth of a second."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from skaldkit.errors import needs_extra
from skaldkit.speech.phrases import Match, spelling, text_of
from skaldkit.speech.whisper import RATE, Word

MODEL = "facebook/wav2vec2-base-960h"
STEP_S = 0.02
EARLIER_S, LATER_S = 0.04, 0.1  # it marks a letter in the middle of its sound
CONTEXT, MARGIN_S = 4, 0.8  # words on both sides of the one that is timed, and time around those
OTHER_SPEECH = -0.5  # the log-chance of a step in that margin, beside that of its likeliest letter
LIKELY = 0.4  # the mean chance of the letters, under which they are not what is said


def sharpened(words: Sequence[Word], match: Match, read: Callable[[float, float], np.ndarray]) -> list[Word]:
    """The same words, with the first and the last of `match` timed anew in English. `read` gives the sound."""
    from py3langid import classify

    words = list(words)
    if classify(text_of(words[max(0, match.first - 20) : match.end + 20]))[0] != "en":
        return words
    for at in {match.first, match.end - 1}:
        first = max(0, at - CONTEXT)
        near = [
            word
            for word in enumerate(words[first : at + CONTEXT + 1], first)
            if abs(word[1].start_s - words[at].start_s) < 6
        ]
        start_s = max(0, near[0][1].start_s - MARGIN_S)
        texts = [spelling(word.text).upper() for _, word in near]
        spans_s = start_s + _aligned(read(start_s, min(near[-1][1].end_s + MARGIN_S, start_s + 20)), texts)
        from_s, to_s = spans_s[at - near[0][0]]
        if np.isfinite(from_s):
            following_s = np.nanmin([np.inf, *spans_s[at + 1 - near[0][0] :, 0]]) - EARLIER_S
            words[at] = Word(
                words[at].text, float(from_s - EARLIER_S), float(max(to_s, min(to_s + LATER_S, following_s)))
            )
    return words


def _aligned(samples: np.ndarray, texts: list[str]) -> np.ndarray:
    """[words, 2] seconds, on the likeliest path through their letters. NaN where there is none."""
    chances, codes = _heard(samples)  # [steps, letters]; code 0 is the blank
    letters = [(codes[own], at) for at, text in enumerate(texts) for own in f"{text}|" if own in codes]
    states = np.array([*(code for own, _ in letters for code in (0, own)), 0])
    scores = chances[:, states]
    scores[:, [0, -1]] = np.maximum(scores[:, [0, -1]], chances.max(axis=1, keepdims=True) + OTHER_SPEECH)
    skips = np.where((states > 0) & (states != np.roll(states, 2)), 0, -np.inf)
    best, moves = np.where(np.arange(len(states)) == 0, 0, -np.inf), []
    for row in scores:  # Viterbi: stay, go on, or skip a blank
        padded = np.concatenate([[-np.inf] * 2, best])
        ways = np.stack([best, padded[1:-1], padded[:-2] + skips])
        moves.append(ways.argmax(axis=0))
        best = ways.max(axis=0) + row
    spans_s, state, found = np.full((len(texts), 2), np.nan), len(states) - 1, [0.0]
    for step in reversed(range(len(moves) if np.isfinite(best[-1]) else 0)):
        if states[state] not in (0, codes["|"]):
            word = letters[state // 2][1]
            spans_s[word] = step * STEP_S, np.fmax(spans_s[word, 1], (step + 1) * STEP_S)
            found.append(np.exp(scores[step, state]))
        state -= moves[step][state]
    return spans_s if np.mean(found) >= LIKELY else spans_s * np.nan


def _heard(samples: np.ndarray) -> tuple[np.ndarray, dict[str, int]]:
    import torch

    from skaldkit.devices import device_turn

    processor, model = _model()
    with torch.no_grad(), device_turn():
        sound = processor(samples, sampling_rate=RATE, return_tensors="pt").input_values.to(model.device)
        return model(sound).logits[0].log_softmax(dim=-1).cpu().numpy(), processor.tokenizer.get_vocab()


@cache
def _model() -> tuple[Any, Any]:
    from skaldkit.devices import best_device, device_turn
    from skaldkit.models import hushed, loading

    with needs_extra("voice", "Timing a quote"):
        from transformers import AutoModelForCTC, AutoProcessor
    with loading(MODEL), hushed(), device_turn():
        return AutoProcessor.from_pretrained(MODEL), AutoModelForCTC.from_pretrained(
            MODEL, use_safetensors=True
        ).to(best_device())
