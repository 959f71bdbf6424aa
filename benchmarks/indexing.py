"""Indexing beside the plain pipeline and beside decoding alone. Models are loaded before the clock starts."""

import shutil
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd
from PIL import Image

import skaldkit as sk
from benchmarks import plain
from benchmarks.libraries import data_folder
from benchmarks.measuring import isolated, seconds
from skaldkit.cache import cache_folder
from skaldkit.files import replacing

WARM_UP = sk.sample.footage / "rabbit.mp4"


def with_skaldkit(paths):
    with tempfile.TemporaryDirectory() as folder:
        sk.Library(f"{folder}/warm").add(WARM_UP, progress=False)
        return seconds(lambda: sk.Library(f"{folder}/library").add(paths, progress=False))


def with_command(paths):
    """From the shell, with starting Python and loading the model."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "skaldkit", "index", *paths, "--library", f"{folder}/library"]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def with_plain(paths):
    plain.index(WARM_UP)
    return seconds(lambda: [plain.index(path) for path in paths])


def with_decoding(paths):
    return seconds(lambda: [sum(1 for _ in plain.decoded(path)) for path in paths])


def second_run(files=1000):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(files):
            (Path(folder) / f"day{number % 10}").mkdir(exist_ok=True)
            shutil.copy(
                sk.sample.footage / "launch.mp4", Path(folder) / f"day{number % 10}" / f"{number}.mp4"
            )
        sk.Library(f"{folder}/library").add(folder, progress=False)
        return seconds(lambda: sk.Library(f"{folder}/library").add(folder), repeats=5)


def long_take(size, rate, length_s, bit_rate):
    """A simulated camera take: a slow pan, to and fro, over a real frame with grain."""
    path = cache_folder("benchmarks") / f"take-{size[1]}p{rate}-{length_s}s.mp4"
    if path.exists():
        return path
    scene = np.asarray(
        next(plain.decoded(WARM_UP)).to_image().resize((size[0] * 5 // 4, size[1]), Image.Resampling.BICUBIC)
    )
    grain, count = np.random.default_rng(0).integers(0, 12, (size[1] + 64, size[0], 1), np.uint8), 5 * rate
    with replacing(path) as draft, av.open(str(draft), "w") as container:
        options = {"preset": "superfast", "g": str(rate), "bf": "0", "b": str(bit_rate)}
        stream = container.add_stream("libx264", rate=rate, options=options)
        stream.codec_context.width, stream.codec_context.height = size
        packets = []
        for at in range(count):
            left = int(size[0] / 8 * (1 - np.cos(2 * np.pi * at / count)))
            pixels = scene[:, left : left + size[0]].clip(max=243) + grain[at * 37 % 64 :][: size[1]]
            packets += stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24"))
        packets += stream.encode()
        for at in range(length_s * rate):
            packet = av.Packet(bytes(packets[at % count]))
            packet.stream, packet.is_keyframe = stream, packets[at % count].is_keyframe
            packet.pts, packet.dts, packet.time_base = at, at, Fraction(1, rate)
            container.mux(packet)
    return path


def cases():
    film, clips = (
        sorted(data_folder("films").glob("*.mp4")),
        sorted(data_folder("msrvtt-more").glob("*.mp4"))[50:100],
    )
    ours, shell = ("skaldkit", with_skaldkit), ("skaldkit index", with_command)
    peer, floor = ("plain pipeline", with_plain), ("decoding alone", with_decoding)
    yield "index edited film", film, [ours, shell, peer, floor]
    yield f"index {len(clips)} short clips", clips, [ours, peer, floor]
    yield "index a 4K take of 90 s", [long_take((3840, 2160), 30, 90, 60_000_000)], [ours, floor]
    for minutes in (10, 120):
        yield f"index {minutes} minutes at 180p", [long_take((320, 180), 10, 60 * minutes, 100_000)], [ours]
    for minutes in (3, 30):
        yield (
            f"index {minutes} minutes at 1080p",
            [long_take((1920, 1080), 30, 60 * minutes, 8_000_000)],
            [ours],
        )


def run(only=""):
    rows = []
    for work, paths, tools in cases():
        for tool, function in tools if only in work else ():
            taken, peak_mb = isolated(function, paths)
            hours = taken / 3600 * 100e9 / sum(path.stat().st_size for path in paths)
            rows.append(
                {"work": work, "tool": tool, "seconds": taken, "peak_mb": peak_mb, "hours_per_100_gb": hours}
            )
    if only in (work := "a second run over 1,000 unchanged files"):
        rows.append({"work": work, "tool": "skaldkit", "seconds": isolated(second_run)[0]})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run(*sys.argv[1:]).to_string(index=False))
