"""Subtitles burned into the picture."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from skaldkit.errors import FileError, OptionError
from skaldkit.export.subtitles import Cue
from skaldkit.files import PathLike
from skaldkit.render.compositing import BLACK, NEUTRAL, PIXEL_FORMAT, WHITE, planes

FONT = Path(__file__).parents[1] / "data" / "fonts" / "DejaVuSans.ttf"


class Lettering:
    """White text with a black edge, near the foot of pictures of one size."""

    def __init__(self, cues: Sequence[Cue], size: tuple[int, int], font: PathLike | None = None) -> None:
        self.cues, self.size = cues, size
        try:
            self.font = ImageFont.truetype(font or FONT, max(8, min(size) / 19))
        except OSError as error:
            raise FileError(f"Cannot read {font} as a font. Name a .ttf or .otf file.") from error
        letters = {letter for cue in cues for letter in cue.text if letter.isprintable() and letter != " "}
        box = bytes(self.font.getmask("\uffff"))  # what a font draws for a letter that it lacks
        if missing := sorted(letter for letter in letters if bytes(self.font.getmask(letter)) == box):
            raise OptionError(
                f"The subtitle font cannot draw {' '.join(missing[:10])}. Name a font that can, with font= "
                "or --font, or write the subtitles as SRT."
            )
        lines = [line for cue in cues for line in cue.text.splitlines()]
        widest = max(map(self.font.getlength, lines), default=0)
        if widest > 0.92 * size[0]:
            self.font = self.font.font_variant(size=max(1, self.font.size * 0.92 * size[0] / widest))

    def over(self, pictures: Iterable[av.VideoFrame], rate: Fraction) -> Iterator[av.VideoFrame]:
        waiting = iter(self.cues)
        cue, layers = next(waiting, None), None
        for number, picture in enumerate(pictures):
            time_ms = 1000 * number / rate
            while cue is not None and cue.end_ms <= time_ms:
                cue, layers = next(waiting, None), None
            if cue is None or time_ms < cue.start_ms:
                yield picture
                continue
            layers = layers or self._layers(cue.text)
            copy = av.VideoFrame.from_ndarray(picture.to_ndarray().copy(), format=PIXEL_FORMAT)
            for plane, (rows, kept, added) in zip(planes(copy), layers, strict=True):
                plane[rows] = plane[rows] * kept + added
            yield copy

    def _layers(self, text: str) -> list[tuple[slice, np.ndarray, np.ndarray]]:
        """For each plane: the rows with text, the share of the picture that stays, and the ink."""
        width, height = self.size
        foot = (
            width / 2,
            height * (0.84 if height > width else 0.94),
        )  # phones cover the bottom with buttons
        edge, fill = Image.new("L", self.size), Image.new("L", self.size)
        stroke = max(1, round(self.font.size / 12))
        for mask, stroke_ink in ((edge, 255), (fill, 0)):
            ImageDraw.Draw(mask).multiline_text(
                foot, text, 255, self.font, "md", align="center", stroke_width=stroke, stroke_fill=stroke_ink
            )
        _, top, _, bottom = edge.getbbox() or (0, 0, 0, 0)
        rows, half_rows = slice(top, bottom), slice(top // 2, (bottom + 1) // 2)
        cover, ink = (np.asarray(mask, np.float32)[rows] / 255 for mask in (edge, fill))
        half_cover = np.asarray(edge.reduce(2), np.float32)[half_rows] / 255
        luma = (rows, 1 - cover, BLACK * cover + (WHITE - BLACK) * np.minimum(ink, cover) + 0.5)
        chroma = (half_rows, 1 - half_cover, NEUTRAL * half_cover + 0.5)
        return [luma, chroma, chroma]
