"""Small videos whose every frame says which one it is."""

import os
from fractions import Fraction
from functools import cache
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

import skaldkit as sk

BITS = 10


def numbered(number, size=(160, 96)):
    """A frame whose top half spells `number` in binary stripes, over a red and a blue quarter."""
    width, height = size
    frame = np.zeros((height, width, 3), np.uint8)
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    frame[: height // 2] = (20 + 215 * bits)[None, :, None]
    frame[height // 2 :, : width // 2] = (200, 40, 40)
    frame[height // 2 :, width // 2 :] = (40, 40, 200)
    return frame


def number_of(rgb):
    height, width, _ = rgb.shape
    columns = ((np.arange(BITS) + 0.5) * width / BITS).astype(int)
    return int(((rgb[height // 4, columns].mean(axis=1) > 128) << np.arange(BITS)).sum())


def write_video(
    path,
    frames,
    *,
    rate=25,
    codec="libx264",
    pix_fmt="yuv420p",
    times_s=None,
    options=None,
    prepare=None,
    container_format=None,
):
    """Encode RGB arrays or VideoFrames. `prepare(container, stream)` may tag the file or add tracks."""
    with av.open(f"file:{path}", "w", format=container_format) as container:
        fast = {"preset": "ultrafast", "crf": "18"} if codec == "libx264" else {}
        stream = container.add_stream(codec, rate=rate, options=fast | (options or {}))
        tick = 1 / Fraction(rate) if times_s is None else Fraction(1, 90000)
        for at, frame in enumerate(frames):
            if isinstance(frame, np.ndarray):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), format="rgb24")
            if at == 0:
                encoder = stream.codec_context
                encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, pix_fmt
                encoder.time_base = tick
                if prepare:
                    prepare(container, stream)
            frame.pts, frame.time_base = at if times_s is None else round(times_s[at] / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    if codec == "libsvtav1" and hasattr(os, "sched_setscheduler"):
        # Run by root, it leaves this thread at real-time priority, and all that it starts would starve the rest.
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return path


def read_frames(path, size=None):
    """Every frame as RGB, read in order by PyAV alone."""
    width, height = size or (None, None)
    with av.open(f"file:{path}") as container:
        return [
            frame.to_ndarray(format="rgb24", width=width, height=height)
            for frame in container.decode(video=0)
        ]


@cache
def stills():
    """Real pictures from the sample, by what they show."""
    moments = {
        "rabbit": ("rabbit", 80),
        "cockatoo": ("cockatoo", 215),
        "rocket": ("launch", 150),
        "towers": ("towers", 150),
        "bicycle": ("street", 230),
        "stream": ("meadow", 320),
    }
    pictures = {}
    for name, (video, number) in moments.items():
        with av.open(str(sk.sample.footage / f"{video}.mp4")) as container:
            frame = next(islice(container.decode(video=0), number, None))
            pictures[name] = frame.to_ndarray(format="rgb24", width=352, height=198)
    return pictures


def drifting(name, count):
    """A shot of a real picture, in which the camera drifts."""
    offsets = (16 + 14 * np.sin(np.arange(count) / 30)).astype(int)
    return np.stack([stills()[name][9:189, left : left + 320] for left in offsets])


def card(text):
    image = Image.new("RGB", (320, 180))
    ImageDraw.Draw(image).text((160, 90), text, anchor="mm", font_size=30)
    return np.asarray(image)


def files(edit):
    return [Path(path).stem for path in edit.clips["path"]]


def library_of(folder, **videos):
    library = sk.Library(folder / "test.library")
    library.add(
        [write_video(folder / f"{name}.mp4", frames, rate=10) for name, frames in videos.items()],
        progress=False,
    )
    return library
