"""How well a quote's ends fit its words, on real speech: python -m benchmarks.quotes RECORDING...

The reference is another model: wav2vec2, forced to align the same English words with the sound.
"""

import re
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.stats import binomtest
from transformers import AutoModelForCTC, AutoProcessor

from skaldkit.media.sound import sound_length_s
from skaldkit.speech import whisper
from skaldkit.speech.phrases import Match, bite, matches, text_of
from skaldkit.speech.transcribing import transcribe

REFERENCE, STEP_S = "facebook/wav2vec2-base-960h", 0.02
NEAR_S, SLACK_S = 0.25, 0.02


@torch.no_grad()
def aligned(path: Path, words: list[whisper.Word], length_s: float) -> np.ndarray:
    """[words, 2]: the most likely path of CTC through their letters."""
    processor, model = AutoProcessor.from_pretrained(REFERENCE), AutoModelForCTC.from_pretrained(REFERENCE)
    rows = []
    for at_s in np.arange(0, length_s, 15):  # with 2 s of context on both sides
        samples = whisper.read_mono(path, max(0, at_s - 2), at_s + 17)
        logits = model(
            processor(samples, sampling_rate=whisper.RATE, return_tensors="pt").input_values
        ).logits
        rows.append(logits[0, 100 * bool(at_s) :][:750].log_softmax(dim=-1).numpy())
    letters = [
        (letter, at)
        for at, word in enumerate(words)
        for letter in re.sub("[^A-Z']", "", word.text.upper()) + "|"
    ]
    states = np.ravel([(0, processor.tokenizer.vocab[letter]) for letter, _ in letters])
    skips = np.where((states > 0) & (states != np.roll(states, 2)), 0, -np.inf)
    best, moves = np.where(np.arange(len(states)) < 2, 0, -np.inf), []
    for row in np.concatenate(rows):
        padded = np.concatenate([[-np.inf] * 2, best])
        ways = np.stack([best, padded[1:-1], padded[:-2] + skips])
        moves.append(ways.argmax(axis=0).astype(np.int8))
        best = ways.max(axis=0) + row[states]
    spans_s, state = np.full((len(words), 2), np.nan), len(states) - 2
    for step in reversed(range(len(moves))):
        letter, word = letters[state // 2]
        if state % 2 and letter != "|":
            spans_s[word] = step * STEP_S, np.fmax(spans_s[word, 1], (step + 1) * STEP_S)
        state -= int(moves[step][state])
    return spans_s


def outcomes(path: Path, words: list[whisper.Word], plain: list[whisper.Word], spans_s: np.ndarray):
    """Every clause of 3 words or more, and runs of 6 words that begin and end anywhere."""
    stops = [0, *(at + 1 for at, word in enumerate(words) if not word.text[-1].isalnum())]
    runs = [("clause", a, b) for a, b in pairwise(stops) if b - a >= 3]
    runs += [("any words", at, at + 6) for at in range(1, len(words) - 6, 6)]
    for kind, first, end in runs:
        start_s, end_s = spans_s[first, 0], spans_s[end - 1, 1]
        if np.isnan(start_s + end_s):  # digits, which the reference cannot place
            continue
        near = next(matches(text_of(words[first:end]), plain))
        ours = bite(words, Match(1, first, end))
        ways = {
            "skaldkit": ours,
            "Whisper's own times": (plain[near.first].start_s, plain[near.end - 1].end_s),
            "control: one word late": bite(words, Match(1, first + 1, min(end + 1, len(words)))),
        }
        for name, (from_s, to_s) in ways.items():
            whole = from_s <= start_s + SLACK_S and to_s >= end_s - SLACK_S
            yield path.name, kind, name, whole, whole and max(start_s - from_s, to_s - end_s) <= NEAR_S


def report(rows: list[tuple]) -> None:
    table = pd.DataFrame(rows, columns=["file", "quotes", "method", "whole", "good"])
    for key, own in table.groupby(["quotes", "method"], sort=False):
        low, high = binomtest(own.good.sum(), len(own)).proportion_ci(method="wilson")
        print(
            *key,
            f"{own.good.sum()} of {len(own)} ({low:.2f} to {high:.2f}); no word cut in {own.whole.sum()}",
            sep=" | ",
        )


if __name__ == "__main__":
    rows = []
    for path in map(Path, sys.argv[1:]):
        length_s = sound_length_s(path)
        words = [word for _, more in transcribe(path, 0, length_s, 0) for word in more]
        rows += outcomes(path, words, whisper.listen(path, length_s).words, aligned(path, words, length_s))
    report(rows)
