"""How well a quote's ends fit its words, on real speech: python -m benchmarks.quotes RECORDING...

The reference is another model: PocketSphinx, forced to align the same English words with the sound.
"""

import re
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from num2words import num2words

from benchmarks.measuring import share
from skaldkit.media.sound import sound_length_s
from skaldkit.speech import whisper
from skaldkit.speech.letters import sharpened
from skaldkit.speech.phrases import Match, bite, matches, text_of
from skaldkit.speech.transcribing import transcribe

NEAR_S, SLACK_S = 0.25, 0.02


def aligned(path: Path, words: list[whisper.Word]) -> np.ndarray:
    """[words, 2], aligned between the longer pauses. NaN around a word that is not in the dictionary."""
    from pocketsphinx import Decoder

    decoder, spans_s = Decoder(bestpath=False, loglevel="FATAL"), np.full((len(words), 2), np.nan)
    breaks = [at for at in range(1, len(words)) if words[at].start_s - words[at - 1].end_s > 0.2]
    for first, end in pairwise([0, *breaks, len(words)]):
        texts = [
            re.sub(r"\d+", lambda own: num2words(own[0]), word.text.lower()) for word in words[first:end]
        ]
        texts = [re.sub("[^a-z']", "", text) for text in texts]
        start_s = max(0, words[first].start_s - 0.25)
        samples = whisper.read_mono(path, start_s, words[end - 1].end_s + 0.25)
        for text, at in [(own, at) for own in texts for at in range(3, len(own) - 2)]:  # voice + mail
            halves = decoder.lookup_word(text[:at]), decoder.lookup_word(text[at:])
            if all(halves) and not decoder.lookup_word(text):
                decoder.add_word(text, " ".join(halves))
        if all(map(decoder.lookup_word, texts)):
            decoder.set_align_text(" ".join(texts))
            decoder.start_utt()
            decoder.process_raw((samples * 32767).astype(np.int16).tobytes(), full_utt=True)
            decoder.end_utt()
            found = [
                (own.start_frame, own.end_frame + 1) for own in decoder.seg() or [] if own.word[0] not in "<["
            ]
            if len(found) == len(texts):
                spans_s[first:end] = start_s + np.array(found) / 100
    return spans_s


def outcomes(path: Path, words: list[whisper.Word], plain: list[whisper.Word], spans_s: np.ndarray):
    """Every clause of 3 words or more, and runs of 6 words that begin and end anywhere."""
    stops = [0, *(at + 1 for at, word in enumerate(words) if not word.text[-1].isalnum())]
    runs = [("clause", a, b) for a, b in pairwise(stops) if b - a >= 3]
    runs += [("any words", at, at + 6) for at in range(1, len(words) - 6, 6)]
    for kind, first, end in runs:
        start_s, end_s = spans_s[first, 0], spans_s[end - 1, 1]
        if np.isnan(start_s + end_s):
            continue
        near = next(matches(text_of(words[first:end]), plain))
        match = Match(1, first, end)
        ways = {
            "skaldkit": bite(sharpened(words, match, partial(whisper.read_mono, path)), match),
            "without wav2vec2, as in other languages": bite(words, match),
            "Whisper's own times": (plain[near.first].start_s, plain[near.end - 1].end_s),
            "control: one word late": bite(words, Match(1, first + 1, min(end + 1, len(words)))),
        }
        for name, (from_s, to_s) in ways.items():
            whole = from_s <= start_s + SLACK_S and to_s >= end_s - SLACK_S
            yield path.name, kind, name, whole, whole and max(start_s - from_s, to_s - end_s) <= NEAR_S


def report(rows: list[tuple]) -> None:
    table = pd.DataFrame(rows, columns=["file", "quotes", "method", "whole", "good"])
    for method, own in table.groupby("method", sort=False):
        clauses = own[own.quotes == "clause"]
        print(f"{method}: {share(own.good)}; clauses {share(clauses.good)}; no word cut in {own.whole.sum()}")


if __name__ == "__main__":
    rows = []
    for path in map(Path, sys.argv[1:]):
        length_s = sound_length_s(path)
        words = [word for _, more in transcribe(path, 0, length_s, 0) for word in more]
        rows += outcomes(path, words, whisper.listen(path, length_s).words, aligned(path, words))
    report(rows)
