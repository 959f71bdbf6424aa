"""A photo, read as a video of one frame."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps
from pillow_heif import register_heif_opener

from skaldkit.errors import FootageError
from skaldkit.files import PathLike
from skaldkit.media.frame import Frame
from skaldkit.media.video import Video, VideoInfo

PHOTO_SUFFIXES = frozenset([".jpg", ".jpeg", ".png", ".heic", ".heif", ".hif"])
LISTED_S = 5.0  # how long a library says that one lasts
LONGEST_S = 24 * 3600.0  # and how long it can
ZOOM, ZOOM_S = 0.14, 10.0  # it draws nearer by this much in all, and has gone two thirds of the way by then
_LONG_SIDE = 4320  # pixels that a panorama may keep, however small a `side` is asked for


class Photo:
    """Upright, in sRGB, and scaled down if its short side is over `side`. It has what readers use of a Video."""

    def __init__(self, path: PathLike, side: int) -> None:
        self.path = Path(path)
        register_heif_opener()
        try:
            with (
                warnings.catch_warnings(action="ignore"),  # of its size, or of odd tags
                Image.open(self.path, formats=["JPEG", "PNG", "HEIF"]) as image,
            ):
                size, exif = image.size, image.getexif()
                shot_at = _exif_date(exif)
                size = size[::-1] if exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) else size
                image.draft("RGB", (side, side))
                picture = _in_srgb(ImageOps.exif_transpose(image))
        except (
            OSError,
            ValueError,
            SyntaxError,
            EOFError,
            RuntimeError,
            Image.DecompressionBombError,
        ) as error:
            raise FootageError(f"Cannot open {self.path} as a JPEG, PNG or HEIC photo: {error}") from error
        scale = min(1, side / min(picture.size), max(4 * side, _LONG_SIDE) / max(picture.size))
        picture = picture.resize(
            [max(2, round(scale * own)) for own in picture.size], Image.Resampling.LANCZOS
        )
        self._frame = Frame(0.0, av.VideoFrame.from_image(picture), Fraction(1))
        recorded = (shot_at or datetime.fromtimestamp(self.path.stat().st_mtime)).isoformat(
            timespec="seconds"
        )
        self.info = VideoInfo(
            size[0], size[1], Fraction(30), LISTED_S, None, False, recorded, bool(shot_at), still=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def frames(self, start_s: float = 0.0, end_s: float = math.inf) -> Iterator[Frame]:
        yield self._frame

    def frame_at(self, time_s: float) -> Frame:
        return self._frame

    def end_of(self, last: Frame) -> float:
        return LISTED_S


def nearness(time_s: float) -> float:
    """How much larger a photo shows, so long after it came on. It never quite stops."""
    return 1 - ZOOM * math.expm1(-max(0, time_s) / ZOOM_S)


def is_photo(path: PathLike) -> bool:
    return Path(path).suffix.lower() in PHOTO_SUFFIXES


def open_footage(path: PathLike, side: int = 1080) -> Video | Photo:
    """`side` is as many pixels across as are needed of a photo."""
    return Photo(path, side) if is_photo(path) else Video(path)


def _in_srgb(image: Image.Image) -> Image.Image:
    """Phones shoot in Display P3. What is transparent becomes black."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    with suppress(ImageCms.PyCMSError):
        if profile:
            image = (
                ImageCms.profileToProfile(
                    image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
                )
                or image
            )
    return image.convert("RGB")


def _exif_date(exif: Image.Exif) -> datetime | None:
    """In the local time of where it was taken, as cameras write it."""
    tag = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal) or exif.get(
        ExifTags.Base.DateTime
    )
    with suppress(ValueError):
        return datetime.strptime(str(tag)[:19].replace("-", ":"), "%Y:%m:%d %H:%M:%S")
    return None
