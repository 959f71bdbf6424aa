"""Whether skimming by key frames finds the transitions that decoding every frame finds.

Real takes are joined in simulated ways, late enough for skimming to have begun, and encoded as a camera would: with
grain, and a key frame every second whatever the picture does. They are small, so skimming is forced.

python -m benchmarks.skimming [tuning]
"""

import sys
import tempfile
from itertools import cycle, islice, product
from pathlib import Path

import av
import numpy as np
import pandas as pd

import skaldkit as sk
from benchmarks.libraries import data_folder
from benchmarks.measuring import share
from skaldkit.footage.detection import detect
from skaldkit.footage.glimpses import glimpses_of
from skaldkit.footage.skimming import Skimmer
from skaldkit.footage.takes import labelled, parts_of
from skaldkit.media.video import Video

RATE, SIZE, LEAD_S = 24, (480, 270), 14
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
    first, second = (list(islice(cycle(own + own[-2:0:-1]), 24 * RATE)) for own in (take, other))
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
    def edges(glimpses):
        parts = pd.DataFrame(parts_of(labelled(glimpses, detect, RATE))).groupby("take")
        return {round(RATE * own) for own in [*parts["start_s"].min(), *parts["end_s"].max()]}

    with Video(path) as video:
        whole, glimpses = edges(glimpses_of(video, None)), list(Skimmer(video, None, lambda _: None))
    skimmed = edges(glimpses)
    ours, theirs = ({edge for edge in own if abs(edge - at) <= RATE} for own in (skimmed, whole))
    passed = sum(glimpse.guess is not None and glimpse.time_s < LEAD_S for glimpse in glimpses)
    return {
        "found": bool(theirs),
        "same": ours == theirs,
        "false": len(skimmed - whole),
        "passed": passed / LEAD_S,
    }


def run(tuning=False):
    rng, rows, every = np.random.default_rng(0), [], list(takes(tuning))
    with tempfile.TemporaryDirectory() as folder:
        for (number, take), join, on_key in product(enumerate(every), JOINS, [False, True]):
            at = LEAD_S * RATE + (0 if on_key else int(rng.integers(1, RATE)))
            write(
                path := Path(folder, "joined.mp4"),
                joined(take, every[number - 1], join, at),
                2 * (number % 2),
            )
            rows.append({"join": join, "on a key frame": on_key, "take": number} | compared(path, at))
    table = pd.DataFrame(rows)
    found = table.query("found").groupby(["join", "on a key frame"])
    return found.agg(same=("same", share), false=("false", "sum"), passed=("passed", "mean")).reset_index()


if __name__ == "__main__":
    print(run(sys.argv[1:] == ["tuning"]).to_string(index=False))
