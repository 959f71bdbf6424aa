"""Small videos whose every frame says which one it is."""

from fractions import Fraction

import av
import numpy as np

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
                stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, pix_fmt
                stream.codec_context.time_base = tick
                if prepare:
                    prepare(container, stream)
            frame.pts, frame.time_base = at if times_s is None else round(times_s[at] / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read_frames(path, size=None):
    """Every frame as RGB, read in order by PyAV alone."""
    width, height = size or (None, None)
    with av.open(f"file:{path}") as container:
        return [
            frame.to_ndarray(format="rgb24", width=width, height=height)
            for frame in container.decode(video=0)
        ]
