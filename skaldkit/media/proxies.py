"""Small constant-rate H.264 copies of single shots, which play in a browser and which decord reads safely."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from skaldkit.cache import cached
from skaldkit.errors import needs_extra
from skaldkit.media.photo import open_footage
from skaldkit.media.pictures import Converter, fitted
from skaldkit.media.source import Source
from skaldkit.media.video import showing_at

BOX = (480, 400)


def proxy(source: Source, start_s: float, end_s: float) -> Path:
    """A silent MP4 of a stretch of a source, made on first use."""
    key = f"{source.fingerprint} {start_s:.4f} {end_s:.4f} {BOX}"
    return cached("proxy", key, ".mp4", lambda path: _write(source, start_s, end_s, path))


def spaced_frames(path: Path, count: int) -> np.ndarray:
    """`count` evenly spaced frames of a proxy, as uint8 [count, height, width, 3]."""
    with needs_extra("lab", "Reading frames at random"):
        import torch  # noqa: F401  # decord crashes CUDA if it is loaded first

        # isort: split
        import decord

    with path.open("rb") as file:  # its own opening fails on some non-ASCII paths
        reader = decord.VideoReader(file, num_threads=1)
    return reader.get_batch(((np.arange(count) + 0.5) * len(reader) / count).astype(int).tolist()).asnumpy()


def _write(source: Source, start_s: float, end_s: float, path: Path) -> None:
    source.check()
    rate = min(source.info.rate, Fraction(30))
    size = fitted((source.info.width, source.info.height), BOX)
    convert = Converter(size, pixel_format="yuv420p")
    times_s = start_s + np.arange(max(1, round((end_s - start_s) * rate))) / float(rate)
    with (
        open_footage(source.path) as video,
        av.open(f"file:{path}", "w", options={"movflags": "faststart"}) as container,
    ):
        stream = container.add_stream(
            "libx264", rate=rate, options={"preset": "ultrafast", "crf": "26", "g": "15"}
        )
        context = stream.codec_context
        context.width, context.height = size
        context.colorspace = context.color_primaries = context.color_trc = 1  # BT.709
        for number, frame in enumerate(showing_at(video.frames(start_s, end_s), times_s)):
            picture = convert(frame)
            picture.pts, picture.time_base, picture.pict_type = number, 1 / rate, 0
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
