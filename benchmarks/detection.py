"""Finding transitions within 2 frames, beside TransNetV2 and PySceneDetect's adaptive detector.

On the labelled clips in cuts/, and on simulated edits of videos that the default detector was not trained on.
"""

import tempfile
import time
from pathlib import Path

import av
import numpy as np
import pandas as pd
import scenedetect
import torch

import skaldkit as sk
from benchmarks import plain
from benchmarks.libraries import data_folder
from benchmarks.measuring import with_interval
from skaldkit.footage.detection import BLEND, CUT, runs
from tools.joins import TRANSNET_WEIGHTS, real_shots, simulated_edit
from tools.train_detector import training_videos

TOLERANCE = 2


def with_skaldkit(path, rate, detector="default"):
    """Transitions as (first frame, last frame); a cut is the first frame of the new shot."""
    takes = (sk.detect_shots(path, detector=detector).to_numpy() * rate).round().astype(int)
    return [(end, max(end, start - 1)) for end, start in zip(takes[:-1, 1], takes[1:, 0], strict=True)]


def with_transnet(path, _):
    tiny = np.stack([frame.to_ndarray(width=48, height=27, format="rgb24") for frame in plain.decoded(path)])
    return [(start + 1, end) for start, end in runs(plain.transition_chances(tiny) > 0.5) if end < len(tiny)]


def with_scenedetect(path, _):
    return [
        (start.frame_num,) * 2
        for start, _ in scenedetect.detect(str(path), scenedetect.AdaptiveDetector())[1:]
    ]


TOOLS = {
    "skaldkit": with_skaldkit,
    "skaldkit's TransNetV2": lambda path, rate: with_skaldkit(path, rate, f"transnetv2:{TRANSNET_WEIGHTS}"),
    "TransNetV2": with_transnet,
    "PySceneDetect": with_scenedetect,
}


def outcomes(found, truth):
    """A row of (hit, false, missed) for each transition, true or found. Each matches at most one."""
    rows, left = [], list(truth)
    for first, last in found:
        match = next(
            (span for span in left if first <= span[1] + TOLERANCE and last >= span[0] - TOLERANCE), None
        )
        rows.append((1, 0, 0) if match else (0, 1, 0))
        if match:
            left.remove(match)
    return np.array(rows + [(0, 0, 1)] * len(left)).reshape(-1, 3)


def lost_frames(found, truth):
    """How many frames of footage fall into transitions that were found, beyond those of the true ones."""
    true = {at for first, last in truth for at in range(first - TOLERANCE, last + TOLERANCE + 1)}
    return len({at for first, last in found if last > first for at in range(first, last + 1)} - true)


def f1(rows):
    hits, false, missed = rows.sum(axis=0)
    return 2 * hits / (2 * hits + false + missed)


def labelled_clips():
    folder = data_folder("cuts")
    for name, rows in pd.read_csv(folder / "transitions.csv").groupby("file"):
        yield folder / name, 30, list(zip(rows["first_frame"], rows["last_frame"], strict=True))


def simulated_clips(folder, count=16):
    shots = real_shots(training_videos([data_folder("msrvtt"), data_folder("films"), sk.sample.footage])[1])
    rng = np.random.default_rng(2027)
    while count:
        pictures, labels, rate = simulated_edit(shots, rng, length=500)
        if rate < 25:
            continue
        count -= 1
        path = Path(folder) / f"{count}.mp4"
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", rate=25, options={"preset": "veryfast"})
            stream.codec_context.width, stream.codec_context.height = 384, 216
            for picture in pictures.to(torch.uint8).permute(0, 2, 3, 1).contiguous().numpy():
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
            container.mux(stream.encode())
        blends = [(start, end - 1) for start, end in runs(labels == BLEND) if end < len(labels)]
        yield path, 25, sorted([*blends, *((at, at) for at in np.flatnonzero(labels == CUT))])


def run(tools=TOOLS):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, clips in {
            "labelled": list(labelled_clips()),
            "simulated": list(simulated_clips(folder)),
        }.items():
            for tool, detect in tools.items():
                detect(sk.sample.footage / "rabbit.mp4", 25)
                start = time.perf_counter()
                found = [(detect(path, rate), truth) for path, rate, truth in clips]
                results = [outcomes(*pair) for pair in found]
                taken, every = time.perf_counter() - start, np.concatenate(results)
                groups = results if len(results) > 2 else every[:, None]  # two clips are too few to resample
                counts = dict(zip(["hits", "false", "missed"], every.sum(axis=0), strict=True))
                counts["frames lost"] = sum(lost_frames(*pair) for pair in found)
                work = f"find transitions in {len(clips)} {name} clips"
                rows.append(
                    {"work": work, "tool": tool, "seconds": taken, "f1": with_interval(groups, f1)} | counts
                )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run().to_string(index=False))
