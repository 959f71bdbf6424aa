"""The pictures of an edit, one for each frame of its timeline."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import islice

import av
import numpy as np

from skaldkit.errors import FootageError
from skaldkit.media.pictures import Converter, Fit, deinterlaced
from skaldkit.media.video import Video, showing_at
from skaldkit.timeline.frames import Placed

PIXEL_FORMAT = "yuv420p"
BLACK, WHITE, NEUTRAL = 16, 235, 128  # of luma, luma and chroma

Pictures = Generator[av.VideoFrame, None, None]


def pictures(placed: Sequence[Placed], size: tuple[int, int], rate: Fraction, fit: Fit) -> Pictures:
    """The whole timeline in order. At most two sources are open at a time."""
    convert = Converter(size, fit=fit, pixel_format=PIXEL_FORMAT)
    black = _black(size)
    outgoing: Pictures | None = None
    with ExitStack() as cleanup:
        for item in placed:
            with cleanup.pop_all():  # closes the outgoing clip, once the dissolve is over
                own = cleanup.enter_context(closing(_sampled(item, rate, convert)))
                opening, closing_ = item.opening, item.closing
                if opening.kind == "dissolve" and outgoing is not None:
                    frames = opening.before + opening.after
                    for at, (old, new) in enumerate(zip(outgoing, own, strict=False)):
                        yield _blend(old, new, (at + 0.5) / frames)
                else:
                    for at, new in enumerate(islice(own, opening.after)):
                        yield _blend(black, new, at / opening.after)
            yield from islice(own, item.count - opening.after - closing_.before)
            if closing_.kind == "fade":
                for at, old in enumerate(own):
                    yield _blend(old, black, at / closing_.before)
            outgoing = own


def _sampled(item: Placed, rate: Fraction, convert: Converter) -> Pictures:
    """A clip at the timeline's rate, with what its dissolves add. Past its shot's ends, it stands still."""
    clip = item.clip
    start_s, end_s = item.source_span(rate)
    with Video(clip.shot.source.path) as video:
        times_s = (clip.start_s + offset / rate for offset in range(-item.lead, item.count + item.tail))
        shown = None
        for frame in showing_at(deinterlaced(video.frames(start_s, end_s)), times_s):
            try:
                if frame is not shown:
                    shown, picture = frame, convert(frame)
            except av.FFmpegError as error:
                raise FootageError(
                    f"Cannot convert the picture of {video.path} at {frame.time_s:.2f} s: {error.strerror}. "
                    "Swap that clip, or transcode the file."
                ) from error
            yield picture
        if shown is None:
            raise FootageError(f"{video.path} has no picture at {start_s:.2f} s. Trim or swap that clip.")


def planes(picture: av.VideoFrame) -> Iterator[np.ndarray]:
    """Luma and the two chromas, as arrays that share the picture's memory."""
    for plane in picture.planes:
        rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
        yield rows.reshape(plane.height, plane.line_size)[:, : plane.width]


def _black(size: tuple[int, int]) -> av.VideoFrame:
    black = av.VideoFrame(*size, PIXEL_FORMAT)
    for plane, level in zip(planes(black), (BLACK, NEUTRAL, NEUTRAL), strict=True):
        plane[:] = level
    return black


def _blend(old: av.VideoFrame, new: av.VideoFrame, share: float) -> av.VideoFrame:
    weight = round(256 * share)
    mixed = old.to_ndarray() * np.uint16(256 - weight) + new.to_ndarray() * np.uint16(weight)
    return av.VideoFrame.from_ndarray(((mixed + 128) >> 8).astype(np.uint8), format=PIXEL_FORMAT)
