"""A source's frames in the edit's frame: padded, cropped, following their subject, or over a blur of themselves."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageFilter, ImageOps

from skaldkit.media.frame import Frame
from skaldkit.media.photo import ZOOM
from skaldkit.media.pictures import Converter, fitted, to_rgb
from skaldkit.render.framing import SIDE, WHOLE, Box, Framing, without_bars
from skaldkit.timeline.frames import Placed, takes_of
from skaldkit.timeline.parts import Clip

FITS = ("pad", "crop", "follow", "blur")
PIXEL_FORMAT = "yuv420p"
BLACK, WHITE, NEUTRAL = 16, 235, 128  # of luma, luma and chroma
_BLURRED_PX, _BLUR_PX = 48, 2  # the long side at which a background is blurred, and by how much


class Fitter:
    """Clips with which a take plays on share one Framing."""

    def __init__(self, placed: Sequence[Placed], size: tuple[int, int], fit: str) -> None:
        self.size, self.fit, self._fills = size, fit, fit in ("crop", "follow")
        self.photo_side = math.ceil((1 + ZOOM) * max(size))
        self._plain = Converter(size, fit="crop" if self._fills else "pad", pixel_format=PIXEL_FORMAT)
        self._whole = cache(lambda size: Converter(size, fit="stretch", pixel_format=PIXEL_FORMAT))
        self._enlarge = VideoReformatter()
        self._runs: dict[int, list[Clip]] = {}
        run: list[Clip] = []
        for take in takes_of(placed):
            clip = take[0].clip  # that of a pause may repeat the last frame before it
            repeats = run and run[-1].shot == clip.shot and run[-1].start_s <= clip.start_s <= run[-1].end_s
            run = run if repeats else []
            run += [item.clip for item in take]
            self._runs |= {item.first: run for item in take}
        self._framed: tuple[list[Clip], Framing] | None = None
        self._last: tuple[Frame, Box, av.VideoFrame | None, av.VideoFrame] | None = None

    def __call__(self, item: Placed, frame: Frame, time_s: float) -> av.VideoFrame:
        framing = self._framing(self._runs[item.first], frame)
        box = framing.box(frame.time_s, time_s)
        last = self._last if self._last and self._last[0] is frame else None
        if last and last[1] == box:
            return last[3]
        whole, usual = None, framing.views[0].picture == WHOLE and len(framing.views) == 1
        if usual and self.fit in ("pad", "crop") and not framing.source.info.still:
            picture = self._plain(frame)
        else:
            whole = last[2] if last and last[2] else self._large_enough(frame, framing)
            picture = self._window(whole, box, framing.shape_of(box))
        self._last = frame, box, whole, picture
        return picture

    def _framing(self, run: list[Clip], first: Frame) -> Framing:
        if self._framed is None or self._framed[0] is not run:
            framing = Framing(run[0].shot.source, self.size[0] / self.size[1], fills=self._fills)
            as_it_is = self.fit == "pad" and abs(framing.shape_of(WHOLE) / framing.shape - 1) < 0.02
            if self.fit == "follow" or not (as_it_is or self._plainly_no_bars(first)):
                framing.survey(run[0].start_s, max(clip.end_s for clip in run), follow=self.fit == "follow")
            self._framed = run, framing
        return self._framed[1]

    def _plainly_no_bars(self, frame: Frame) -> bool:
        picture = to_rgb(frame, (SIDE, SIDE))
        return without_bars(picture) == WHOLE and picture.mean() > 2 * BLACK

    def _large_enough(self, frame: Frame, framing: Framing) -> av.VideoFrame:
        """All of a frame, scaled down as far as leaves a pixel for each of the edit's."""
        scale = (max if self._fills else min)(np.divide(self.size, frame.size))
        if framing.source.info.still:
            scale *= 1 + ZOOM
        elif any(view.picture != WHOLE for view in framing.views):
            scale = 1
        return self._whole(fitted(frame.size, (round(min(1, scale) * frame.size[0]), frame.size[1])))(frame)

    def _window(self, whole: av.VideoFrame, box: Box, shape: float) -> av.VideoFrame:
        """Pillow takes a box between pixels, so that slow motion does not judder. FFmpeg enlarges faster."""
        if self._fills:
            shown = np.subtract(box[2:], box[:2]) * (whole.width, whole.height)
            frame = inner = tuple(np.minimum(self.size, 2 * np.ceil(shown / 2 - 1e-6)).astype(int).tolist())
        else:
            frame, inner = self.size, fitted((round(1e4 * shape), 10_000), self.size)
        picture = black(frame)
        for source, plane, step in zip(planes(whole), planes(picture), (1, 2, 2), strict=True):
            image, size = Image.fromarray(source), (inner[0] // step, inner[1] // step)
            image = image.resize(size, Image.Resampling.BICUBIC, tuple(np.multiply(box, image.size * 2)))
            if self.fit == "blur" and inner != self.size:
                small = ImageOps.fit(
                    image.reduce(max(1, min(size) // _BLURRED_PX)), fitted(self.size, (_BLURRED_PX,) * 2)
                )
                plane[:] = small.filter(ImageFilter.GaussianBlur(_BLUR_PX)).resize(
                    plane.shape[::-1], Image.Resampling.BILINEAR
                )
            left, top = ((outer - own) // 4 * 2 // step for outer, own in zip(frame, inner, strict=True))
            plane[top : top + size[1], left : left + size[0]] = image
        return self._enlarge.reformat(picture, *self.size, interpolation="BICUBIC", threads=1)


def planes(picture: av.VideoFrame) -> Iterator[np.ndarray]:
    """Luma and the two chromas, as arrays that share the picture's memory."""
    for plane in picture.planes:
        rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
        yield rows.reshape(plane.height, plane.line_size)[:, : plane.width]


def black(size: tuple[int, int]) -> av.VideoFrame:
    picture = av.VideoFrame(*size, PIXEL_FORMAT)
    for plane, level in zip(planes(picture), (BLACK, NEUTRAL, NEUTRAL), strict=True):
        plane[:] = level
    return picture
