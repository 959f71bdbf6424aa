"""The pictures of an edit, one for each frame of its timeline."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import islice, repeat

import av
import numpy as np

from skaldkit.errors import FootageError
from skaldkit.media.photo import open_footage
from skaldkit.media.pictures import deinterlaced
from skaldkit.media.source import BLANK
from skaldkit.media.video import showing_at
from skaldkit.render.fitting import PIXEL_FORMAT, Fitter, black
from skaldkit.timeline.frames import Placed

Pictures = Generator[av.VideoFrame]


def pictures(placed: Sequence[Placed], size: tuple[int, int], rate: Fraction, fit: str) -> Pictures:
    """The whole timeline in order. At most two sources are open at a time."""
    fitter, dark = Fitter(placed, size, fit), black(size)
    outgoing: Pictures | None = None
    with ExitStack() as cleanup:
        for item in placed:
            with cleanup.pop_all():  # closes the outgoing clip, once the dissolve is over
                own = cleanup.enter_context(closing(_sampled(item, rate, fitter)))
                opening, closing_ = item.opening, item.closing
                if opening.kind == "dissolve" and outgoing is not None:
                    frames = opening.before + opening.after
                    for at, (old, new) in enumerate(zip(outgoing, own, strict=False)):
                        yield _blend(old, new, (at + 0.5) / frames)
                else:
                    for at, new in enumerate(islice(own, opening.after)):
                        yield _blend(dark, new, at / opening.after)
            yield from islice(own, item.count - opening.after - closing_.before)
            if closing_.kind == "fade":
                for at, old in enumerate(own):
                    yield _blend(old, dark, at / closing_.before)
            outgoing = own


def _sampled(item: Placed, rate: Fraction, fitter: Fitter) -> Pictures:
    """A clip at the timeline's rate, with what its dissolves add. Past its shot's ends, it stands still."""
    clip = item.clip
    start_s, end_s = item.source_span(rate)
    times_s = [clip.start_s + offset / rate for offset in range(-item.lead, item.count + item.tail)]
    if clip.shot.source == BLANK:
        yield from repeat(black(fitter.size), len(times_s))
        return
    with open_footage(clip.shot.source.path, fitter.photo_side) as video:
        picture = None
        for time_s, frame in zip(
            times_s, showing_at(deinterlaced(video.frames(start_s, end_s)), times_s), strict=False
        ):
            try:
                picture = fitter(item, frame, time_s)
            except av.FFmpegError as error:
                raise FootageError(
                    f"Cannot convert the picture of {video.path} at {frame.time_s:.2f} s: {error.strerror}. "
                    "Swap that clip, or transcode the file."
                ) from error
            yield picture
        if picture is None:
            raise FootageError(f"{video.path} has no picture at {start_s:.2f} s. Trim or swap that clip.")


def _blend(old: av.VideoFrame, new: av.VideoFrame, share: float) -> av.VideoFrame:
    weight = round(256 * share)
    mixed = old.to_ndarray() * np.uint16(256 - weight) + new.to_ndarray() * np.uint16(weight)
    return av.VideoFrame.from_ndarray(((mixed + 128) >> 8).astype(np.uint8), format=PIXEL_FORMAT)
