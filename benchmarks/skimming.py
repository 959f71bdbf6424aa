"""Whether skimming by key frames finds the transitions that decoding every frame finds.

Real takes are joined in simulated ways, late enough for skimming to have begun, and encoded as a camera would: with
grain, and a key frame every second whatever the picture does. They are small, so skimming is forced.

python -m benchmarks.skimming [tuning]
"""

import sys
import tempfile
from itertools import cycle, islice, product
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np
import pandas as pd

import skaldkit as sk
from benchmarks.libraries import data_folder
from benchmarks.measuring import share
from skaldkit.footage.glimpses import Guess
from skaldkit.media.video import Video

RATE, SIZE = 24, (480, 270)
JOINS = [
    "a cut to another take",
    "a jump cut within the take",
    "a dissolve",
    "an insert of a third of a second",
]


def takes(tuning):
    """Those of 4 s or more. The limits in skimming.py were set on the film's, and on no others."""
    sources = (
        [(data_folder("films") / "big_buck_bunny_720p.mp4", 0)]
        if tuning
        else [
            (data_folder("stories") / "bunny.mp4", 150),
            *(
                (path, 0)
                for path in [*sorted(data_folder("cuts").glob("*.mp4")), sk.sample.footage / "cockatoo.mp4"]
            ),
        ]
    )
    for path, since_s in sources:
        for start_s, end_s in (
            sk.detect_shots(path).query(f"end_s - start_s >= 4 and start_s >= {since_s}").to_numpy()
        ):
            with Video(path) as video:
                frames = video.frames(start_s + 0.1, min(end_s - 0.1, start_s + 8))
                yield [
                    frame.pixels.to_ndarray(width=SIZE[0], height=SIZE[1], format="rgb24") for frame in frames
                ]


def joined(take, other, join, at):
    """Each take plays to and fro, to last."""
    first, second = (list(islice(cycle(own + own[-2:0:-1]), 20 * RATE)) for own in (take, other))
    if join == JOINS[0]:
        after = second
    elif join == JOINS[1]:  # to where it looks least alike, within 3 s
        unlike = [
            np.abs(own[::8, ::8] - first[at][::8, ::8].astype(int)).mean()
            for own in first[at : at + 3 * RATE]
        ]
        after = first[at + int(np.argmax(unlike)) :]
    elif join == JOINS[2]:
        after = [
            (first[at + step] * (1 - step / 16) + second[step] * (step / 16)).astype(np.uint8)
            for step in range(16)
        ]
        after += second[16:]
    else:
        after = second[:8] + first[at + 8 :]
    return first[:at] + after[: 4 * RATE]


def write(path, frames, b_frames):
    grain = np.random.default_rng(0).integers(0, 7, (SIZE[1] + 64, SIZE[0], 1), np.uint8)
    with av.open(str(path), "w") as container:
        options = {
            "preset": "superfast",
            "g": str(RATE),
            "sc_threshold": "0",
            "bf": str(b_frames),
            "b": "1500k",
        }
        stream = container.add_stream("libx264", rate=RATE, options=options)
        stream.codec_context.width, stream.codec_context.height = SIZE
        for at, frame in enumerate(frames):
            pixels = frame.clip(max=248) + grain[at * 37 % 64 :][: SIZE[1]]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())


def compared(path, at):
    whole = (sk.detect_shots(path).to_numpy() * RATE).round()
    with (
        patch("skaldkit.footage.takes.worth_skimming", return_value=True),
        patch("skaldkit.footage.skimming.Guess", wraps=Guess) as guessed,
    ):
        skimmed = (sk.detect_shots(path).to_numpy() * RATE).round()
    ours, theirs = (
        {edge for edge in own.ravel().tolist() if abs(edge - at) <= RATE} for own in (skimmed, whole)
    )
    return {
        "found": bool(theirs),
        "also": bool(ours),
        "same": ours == theirs,
        "false": len(skimmed) > len(whole),
        "tried": guessed.call_count,
    }


def run(tuning=False):
    rng, rows, every = np.random.default_rng(0), [], list(takes(tuning))
    with tempfile.TemporaryDirectory() as folder:
        for (number, take), join, on_key in product(enumerate(every), JOINS, [False, True]):
            at = 12 * RATE + (0 if on_key else int(rng.integers(1, RATE)))
            write(
                path := Path(folder, "joined.mp4"),
                joined(take, every[number - 1], join, at),
                2 * (number % 2),
            )
            rows.append({"join": join, "on a key frame": on_key, "take": number} | compared(path, at))
    table = pd.DataFrame(rows)
    print(table.query("not same").to_string())
    found = table.query("found").groupby(["join", "on a key frame"])
    return found.agg(found=("also", share), same_frames=("same", share), false=("false", "sum")).reset_index()


if __name__ == "__main__":
    print(run(sys.argv[1:] == ["tuning"]).to_string(index=False))
