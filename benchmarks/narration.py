"""Whether speech and pictures stay together.

The voice-overs are simulated: Piper reads a script with random pauses over noise, so true times are known.
The demo is rendered with narration, and each sentence's stretch of the video is transcribed by wav2vec2,
a model that has no part in making it.
"""

import re
import tempfile
import time
import wave
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from transformers import pipeline

import skaldkit as sk
from skaldkit.footage.library import sample_library
from skaldkit.media.sound import read_sound
from skaldkit.script import read_script
from skaldkit.speech.alignment import find_sentences
from skaldkit.speech.piper import speak

RATE = 16_000
SCRIPT = """The night train leaves Vienna at 7 in the evening. It carries 240 passengers and one cook.
Ms. Petrescu has worked this route for 19 years. She hardly sleeps. Nor do the children.
After midnight, the carriages are split in two. Who goes where? It depends.
Tickets cost about 90 euros, which is less than a flight and a hotel. Demand has doubled since 2019.
The beds are narrow. The coffee is free. Dr. Nakamura, a regular, says she does her best thinking here.
At dawn the sea appears on the left. Everyone looks up. Venice is ten minutes away."""


def samples_of(path, start_s, end_s):
    pieces = read_sound(path, start_s, end_s, sample_rate=RATE, layout="mono")
    return np.concatenate([samples[:, 0] for _, samples in pieces])


def voice_over(voice, noise_db, folder):
    texts, random = [line.text for line in read_script(SCRIPT)], np.random.default_rng(2)
    parts, spans_s = [], []
    wav, times_s = speak(texts, voice)
    for piece in pairwise(times_s):
        samples = samples_of(wav, *piece)
        loud = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max())
        parts += [np.zeros(round(RATE * random.uniform(0.2, 1.2))), samples[loud[0] : loud[-1]]]
        end_s = sum(map(len, parts)) / RATE
        spans_s.append((end_s - len(parts[-1]) / RATE, end_s))
    samples = np.concatenate([*parts, np.zeros(RATE)])
    samples += random.normal(0, samples.std() * 10 ** (noise_db / 20), len(samples))
    with wave.open(str(folder / "take.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples / np.abs(samples).max() * 30_000).astype(np.int16).tobytes())
    start = time.perf_counter()
    found = pairwise(find_sentences(texts, folder / "take.wav", len(samples) / RATE))
    outside_s = [max(0, got[0] - a, b - got[1]) for got, (a, b) in zip(found, spans_s, strict=True)]
    return {
        "work": f"time a {len(samples) / RATE:.0f} s voice-over ({voice}, noise at {noise_db} dB)",
        "seconds": time.perf_counter() - start,
        "sentences": len(texts),
        "on_own_pictures": sum(seconds == 0 for seconds in outside_s),
        "worst_s": max(outside_s),
    }


def likeness(text, heard):
    return SequenceMatcher(None, *(re.sub("[^a-z]", "", words.lower()) for words in (text, heard))).ratio()


def narrated_demo(folder):
    start = time.perf_counter()
    edit = sk.assemble(sample_library(), sk.sample.script, narrate=True)
    path = edit.render(folder / "demo.mp4", size=(160, 90), progress=False)
    seconds = time.perf_counter() - start
    recognise = pipeline("automatic-speech-recognition", "facebook/wav2vec2-base-960h")
    heard = [recognise(samples_of(path, s.at_s, s.at_s + s.duration_s))["text"] for s in edit.sentences]
    texts = [sentence.text for sentence in edit.sentences]
    own, control = (list(map(likeness, texts, said, strict=True)) for said in (heard, np.roll(heard, 1)))
    return {
        "work": "narrate the demo",
        "seconds": seconds,
        "sentences": len(texts),
        "on_own_pictures": sum(score > 0.9 for score in own),
        "least_likeness": min(own),
        "most_likeness_to_neighbour": max(control),
    }


def run():
    with tempfile.TemporaryDirectory() as folder:
        rows = [narrated_demo(Path(folder))]
        rows += [
            voice_over(*take, Path(folder)) for take in [("en_US-john-medium", -30), ("en_GB-cori-high", -15)]
        ]
    return pd.DataFrame(rows).assign(tool="skaldkit")


if __name__ == "__main__":
    print(run().to_string(index=False))
