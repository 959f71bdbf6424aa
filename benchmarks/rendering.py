"""Rendering beside MoviePy: the same cuts, size, rate and x264 settings, with sound. And memory.

Each run is a process of its own, timed from opening the sources to closing the video.
"""

import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import av
import pandas as pd

import skaldkit as sk
from benchmarks.measuring import isolated

FOOTAGE = Path(sk.__file__).parent / "data" / "sample" / "footage"
SOURCES = ["cockatoo.mp4", "launch.mp4", "meadow.mp4", "rabbit.mp4"]  # those with sound, all 16:9
SIZE, FPS, PRESET, CRF = (1280, 720), 24, "veryfast", 20
CUT_S = 2.0


def cuts(count):
    starts_s = cycle([0.5, 1.5, 3.0])
    return [
        (FOOTAGE / name, at_s, at_s + CUT_S) for name, at_s in islice(zip(cycle(SOURCES), starts_s), count)
    ]


def with_skaldkit(cuts, path, size=SIZE):
    from skaldkit.render.mp4 import render

    start = time.perf_counter()
    render(sk.Edit.from_cuts(cuts), path, size=size, fps=FPS, preset=PRESET, crf=CRF, progress=False)
    return time.perf_counter() - start


def with_moviepy(cuts, path, tuned=False):
    """Each file is opened once. Clips are `resized`, or if `tuned` scaled by FFmpeg as they are read."""
    from moviepy import VideoFileClip, concatenate_videoclips

    start = time.perf_counter()
    scale = SIZE if tuned else None
    files = {source: VideoFileClip(source, target_resolution=scale) for source in {cut[0] for cut in cuts}}
    clips = [files[source].subclipped(*span) for source, *span in cuts]
    concatenate_videoclips(clips if tuned else [clip.resized(SIZE) for clip in clips]).write_videofile(
        str(path),
        fps=FPS,
        codec="libx264",
        preset=PRESET,
        ffmpeg_params=["-crf", str(CRF), "-pix_fmt", "yuv420p"],
        audio_codec="aac",
        audio_bitrate="160k",
        audio_fps=48_000,
        temp_audiofile_path=str(path.parent),
        logger=None,
    )
    for file in files.values():
        file.close()
    return time.perf_counter() - start


def measure(tool, cuts, path, **options):
    """Seconds, and the most memory that the process and its children held."""
    seconds, peak_mb = isolated(tool, cuts, path, **options)
    with av.open(str(path)) as container:
        assert container.streams.video[0].frames == len(cuts) * CUT_S * FPS
        assert container.streams.audio
    path.unlink()  # we would not write over another tool's video
    return {"seconds": seconds, "peak_mb": peak_mb}


def run(repeats=3, count=15):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "out.mp4"
        work = f"render {count * CUT_S:g} s of 720p in {count} cuts, with sound"
        tools = {"skaldkit": with_skaldkit, "MoviePy, resized()": with_moviepy}
        tools["MoviePy, target_resolution"] = partial(with_moviepy, tuned=True)
        for name, tool in list(tools.items()) * repeats:
            rows.append({"work": work, "tool": name} | measure(tool, cuts(count), path))
        for many in (count, 10 * count):
            work = f"render {many * CUT_S:g} s of 360p in {many} cuts, with sound"
            rows.append(
                {"work": work, "tool": "skaldkit"} | measure(with_skaldkit, cuts(many), path, size=(640, 360))
            )
    return pd.DataFrame(rows).groupby(["work", "tool"], sort=False, as_index=False).median()


if __name__ == "__main__":
    print(run().to_string(index=False))
