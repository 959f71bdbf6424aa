"""A decoded picture, and what a player has to know to show it."""

import struct
from fractions import Fraction
from typing import NamedTuple, Self

import av

HDR = {16: "PQ", 18: "HLG"}  # by a frame's transfer tag
_UNSPECIFIED = 2


class Orientation(NamedTuple):
    """What a player does to a stored picture, in this order."""

    transposed: bool = False
    flipped_across: bool = False
    flipped_down: bool = False

    @classmethod
    def of(cls, pixels: av.VideoFrame) -> Self:
        matrix = pixels.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix is not None else (1, 0, 0, 0, 1)
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    @property
    def mirrored(self) -> bool:
        return sum(self) % 2 == 1

    @property
    def clockwise(self) -> int:
        """In degrees, leaving any mirroring aside."""
        return (90 if self.flipped_across else -90) if self.transposed else 180 * self.flipped_down


class Frame(NamedTuple):
    """A decoded picture, on screen from `time_s` on the file's own clock."""

    time_s: float
    pixels: av.VideoFrame
    pixel_aspect: Fraction
    orientation: Orientation = Orientation()
    border: tuple[int, ...] = (0, 0, 0, 0)  # pixels that are not shown: at the top, bottom, left and right

    @property
    def aperture(self) -> tuple[int, int]:
        """The stored width and height, less the border."""
        return self.pixels.width - sum(self.border[2:]), self.pixels.height - sum(self.border[:2])

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows them: upright, in square pixels."""
        width, height = round(self.aperture[0] * self.pixel_aspect), self.aperture[1]
        return (height, width) if self.orientation.transposed else (width, height)


def with_known_colours(pixels: av.VideoFrame) -> av.VideoFrame:
    """FFmpeg's scaler refuses tags that are reserved, and some that are rare. Players take those for unspecified."""
    if pixels.color_trc not in (1, *range(4, 9), *range(11, 19)):
        pixels.color_trc = _UNSPECIFIED
    if pixels.color_primaries not in (1, *range(4, 13), 22):
        pixels.color_primaries = _UNSPECIFIED
    if pixels.colorspace not in (1, 4, 5, 6, 7, 9) and not pixels.format.is_rgb:
        # 10 and 14 are BT.2020's too.
        pixels.colorspace = 9 if pixels.colorspace in (10, 14) else _UNSPECIFIED
    return pixels
