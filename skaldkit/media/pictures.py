"""Turning any decoded frame into an upright, standard-range picture of a given size."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import compress
from pathlib import Path
from typing import Literal

import av
import numpy as np
from av.filter import Graph
from av.filter.context import FilterContext
from av.video.reformatter import ColorPrimaries, ColorRange
from PIL import Image

from skaldkit.media.frame import HDR, Frame
from skaldkit.media.hdr import cube

Fit = Literal["pad", "crop", "stretch"]

THUMBNAIL_BOX = (256, 192)
_SD_PIXELS = 1024 * 576
_TURNS = [("transpose", "cclock_flip"), ("hflip", ""), ("vflip", "")]  # as an Orientation lists them
_LIKE_PILLOW = "bicubic+full_chroma_int:param0=0:param1=0.5"
_MATRICES = {1: "bt709", 4: "fcc", 5: "bt601", 6: "bt601", 7: "smpte240m", 9: "bt2020", 10: "bt2020"}


class Converter:
    """Makes frames of any size, shape, rotation and colour into `size` in `pixel_format`, in BT.709.

    Keep one for as long as you can, in one thread: setting up a conversion of colours takes a while.
    """

    def __init__(self, size: tuple[int, int], *, fit: Fit = "pad", pixel_format: str = "rgb24") -> None:
        self.size, self.fit, self.pixel_format = size, fit, pixel_format
        self._graphs: dict[tuple[object, ...], Graph] = {}

    def __call__(self, frame: Frame) -> av.VideoFrame:
        pixels = frame.pixels
        kind = (
            pixels.width,
            pixels.height,
            pixels.format.name,
            frame.pixel_aspect,
            frame.orientation,
            frame.border,
        )
        key = (*kind, pixels.colorspace, pixels.color_range, pixels.color_trc, pixels.color_primaries)
        if key not in self._graphs:
            self._graphs[key] = _graph(pixels, self._filters(frame))
        self._graphs[key].vpush(pixels)
        return self._graphs[key].vpull()

    def _filters(self, frame: Frame) -> list[tuple[str, str]]:
        width, height = inner = self.size
        if self.fit != "stretch":
            choose = min if self.fit == "pad" else max
            scale = choose(width / frame.size[0], height / frame.size[1])
            inner = (
                choose(width, max(2, 2 * round(frame.size[0] * scale / 2))),
                choose(height, max(2, 2 * round(frame.size[1] * scale / 2))),
            )
        stored = inner[::-1] if frame.orientation.transposed else inner
        colour, to_size = _colour_options(frame.pixels), f"{stored[0]}:{stored[1]}"
        to_yuv = "out_color_matrix=bt709:out_range=tv:flags=bicubic"
        if transfer := HDR.get(frame.pixels.color_trc):
            filters = [
                ("scale", f"{to_size}:{colour}:flags=bicubic"),
                ("format", "gbrp10le"),
                ("lut3d", transfer),
            ]
            filters += [
                ("setparams", "color_primaries=bt709:color_trc=bt709"),
                ("scale", f"iw:ih:{to_yuv if self.pixel_format.startswith('yuv') else 'flags=bicubic'}"),
            ]
        elif self.pixel_format.startswith("yuv"):
            filters = [("scale", f"{to_size}:{colour}:{to_yuv}")]
        elif frame.pixels.width * frame.pixels.height > _SD_PIXELS:
            filters = [("scale", f"{to_size}:{colour}:flags=accurate_rnd+{_LIKE_PILLOW}")]
        else:  # in small frames CLIP notices any other order than open_clip's: to RGB first, then scaled
            filters = [
                ("scale", f"iw:ih:{colour}:flags=bilinear"),
                ("format", self.pixel_format),
                ("scale", f"{to_size}:flags=full_chroma_inp+{_LIKE_PILLOW}"),
            ]
        filters += [("format", self.pixel_format), *compress(_TURNS, frame.orientation)]
        if any(frame.border):
            filters.insert(
                0, ("crop", "{}:{}:{}:{}".format(*frame.aperture, frame.border[2], frame.border[0]))
            )
        if inner != self.size:
            filters.append((self.fit, f"{width}:{height}" + (":-1:-1" if self.fit == "pad" else "")))
        return [*filters, ("setsar", "1")]


def deinterlaced(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The same frames, with the two fields of each interlaced one made into one picture."""
    graph: Graph | None = None
    waiting: Frame | None = None  # the filter answers one frame late, since it looks at the next
    for frame in frames:
        if graph is None and frame.pixels.interlaced_frame:
            graph = _graph(frame.pixels, [("bwdif", "mode=send_frame")])
        if graph is None:
            yield frame
            continue
        graph.vpush(frame.pixels)
        if waiting is not None:
            yield waiting._replace(pixels=graph.vpull())
        waiting = frame
    if graph is not None and waiting is not None:
        graph.vpush(None)
        yield waiting._replace(pixels=graph.vpull())


def fitted(size: tuple[int, int], box: tuple[int, int]) -> tuple[int, int]:
    """The largest even size of the same shape as `size` inside `box`."""
    scale = min(box[0] / size[0], box[1] / size[1])
    return max(2, 2 * round(size[0] * scale / 2)), max(2, 2 * round(size[1] * scale / 2))


def to_rgb(frame: Frame, box: tuple[int, int]) -> np.ndarray:
    """One frame as uint8 [height, width, 3], as large as fits in `box`."""
    return Converter(fitted(frame.size, box), fit="stretch")(frame).to_ndarray()


def thumbnail(rgb: np.ndarray) -> bytes:
    """A small JPEG."""
    image, jpeg = Image.fromarray(rgb), io.BytesIO()
    image.thumbnail(THUMBNAIL_BOX)
    image.save(jpeg, "JPEG", quality=75)
    return jpeg.getvalue()


def _colour_options(pixels: av.VideoFrame) -> str:
    # Players take untagged HD for BT.709 and anything smaller for BT.601.
    guess = "bt709" if pixels.width * pixels.height > _SD_PIXELS else "bt601"
    full = pixels.color_range == ColorRange.JPEG or pixels.format.name.startswith("yuvj")
    options = f"in_color_matrix={_MATRICES.get(pixels.colorspace, guess)}:in_range={'pc' if full else 'auto'}"
    if pixels.color_trc not in HDR and pixels.color_primaries == ColorPrimaries.BT2020:
        options += ":out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"
    return options


def _graph(like: av.VideoFrame, filters: list[tuple[str, str]]) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        video_size=f"{like.width}x{like.height}",
        pix_fmt=like.format.name,
        time_base=str(like.time_base or Fraction(1, 1000)),
        pixel_aspect="1",
        colorspace=str(int(like.colorspace)),
        range=str(int(like.color_range)),
    )
    steps = [
        _table(graph, options) if name == "lut3d" else graph.add(name, options or None)
        for name, options in filters
    ]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph


def _table(graph: Graph, transfer: str) -> FilterContext:
    with tempfile.TemporaryDirectory() as folder:  # the filter reads it only from a file, and at once
        (path := Path(folder, "hdr.cube")).write_text(cube(transfer))
        return graph.add("lut3d", file=str(path))
