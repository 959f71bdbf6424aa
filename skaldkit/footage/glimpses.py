"""What is kept of each decoded frame: a tiny copy to find cuts in, and now and then a picture to embed."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from skaldkit.footage.detection import TINY
from skaldkit.media.frame import Frame
from skaldkit.media.photo import Photo
from skaldkit.media.pictures import Converter
from skaldkit.media.video import SLACK_S, Video


class Guess(NamedTuple):
    """Of frames that were not decoded."""

    motion: float
    unsteady: float  # from 0 to 1


class Glimpse(NamedTuple):
    time_s: float
    end_s: float
    tiny: np.ndarray
    picture: np.ndarray | None  # a few frames a second are kept large enough to embed
    key: bool = False  # decoding can start here
    doubtful: bool = False  # it may be part of a transition
    guess: Guess | None = None  # if it stands for the frames up to the next key frame


def glimpses_of(
    video: Video | Photo,
    side: int | None,
    on_time: Callable[[float], None] = lambda _: None,
    span_s: tuple[float, float] = (0, math.inf),
) -> Iterator[Glimpse]:
    """One for every frame."""
    shrink = Shrinker(TINY)
    last: Glimpse | None = None
    changed_s, kept_s = 0.0, -np.inf
    for frame in video.frames(*span_s):
        tiny, picture = shrink(frame.pixels), None
        if last is not None:
            yield last._replace(end_s=frame.time_s)
            if change(last.tiny, tiny) > 0.04:
                changed_s = frame.time_s
        # A shot may have just begun and be short, so keep more pictures for a while after any large change.
        if frame.time_s - kept_s >= (0.2 if frame.time_s - changed_s < 2 else 0.4) - SLACK_S:
            picture, kept_s = picture_of(frame, video, side), frame.time_s
        last = Glimpse(frame.time_s, video.end_of(frame), tiny, picture, frame.pixels.key_frame)
        on_time(last.end_s)
    if last is not None:
        yield last


def picture_of(frame: Frame, video: Video | Photo, side: int | None) -> np.ndarray | None:
    return _converter(video.info.width, video.info.height, side)(frame).to_ndarray() if side else None


def change(before: np.ndarray, after: np.ndarray) -> float:
    """The mean change of a pixel, from 0 to 1."""
    return (
        int((np.maximum(before, after) - np.minimum(before, after)).sum(dtype=np.uint32)) / before.size / 255
    )


class Shrinker:
    """Frames in RGB at a small size. Averaging 16 samples a pixel costs the same for 4K as for SD."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size, self._sample, self._average = size, VideoReformatter(), VideoReformatter()

    def __call__(self, pixels: av.VideoFrame) -> np.ndarray:
        width, height = self._size
        if pixels.width > 8 * width:
            pixels = self._sample.reformat(pixels, 4 * width, 4 * height, interpolation="POINT", threads=1)
        return (
            self._average.reformat(pixels, width, height, "rgb24", interpolation="AREA", threads=1)
            .to_ndarray()
            .copy()
        )


@lru_cache(maxsize=16)
def _converter(width: int, height: int, side: int) -> Converter:
    """Scales as open_clip does, to `side` pixels across. The ends of a panorama are cropped."""
    aspect = max(width, height) / min(width, height)
    size = (int(side * min(aspect, 3)), side)
    return Converter(size if width > height else (side, size[0]), fit="stretch" if aspect <= 3 else "crop")
