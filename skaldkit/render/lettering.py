"""Titles, names and subtitles, drawn into the picture."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
import regex
from PIL import Image, ImageDraw, ImageFont

from skaldkit.errors import FileError, OptionError, warn
from skaldkit.export.phrasing import lines_of
from skaldkit.export.subtitles import Cue
from skaldkit.files import PathLike
from skaldkit.render.fitting import BLACK, NEUTRAL, PIXEL_FORMAT, WHITE, planes
from skaldkit.script.aloud import EMOJI
from skaldkit.timeline.frames import frames_of
from skaldkit.timeline.parts import Sentence

FONT = Path(__file__).parents[1] / "data" / "fonts" / "DejaVuSans.ttf"
PLATE = 0.72  # how dark it is behind a title or a name: on white, a contrast of 9 to 1
_SHAPED = regex.compile(  # writing whose letters join, change places or run leftwards
    r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\u0900-\u0dff\p{Tibetan}\p{Myanmar}\p{Khmer}]"
)

Layers = list[tuple[tuple[slice, slice], np.ndarray, np.ndarray]]


class Look(NamedTuple):
    """Sizes are shares of the short side; places are shares of the width and the height."""

    letters: float
    width: float  # at most
    height: float
    at: tuple[float, float]
    anchor: str  # which of its points lies there, as Pillow names them


# Titles and names keep a tenth clear all round. Phones cover the foot of an upright picture with buttons.
WIDE = {
    "title": Look(1 / 11, 0.8, 0.34, (0.5, 0.47), "mm"),
    "name": Look(1 / 20, 0.8, 0.13, (0.1, 0.79), "ld"),
    "subtitle": Look(1 / 18, 0.9, 1, (0.5, 0.94), "md"),
}
SQUARE = WIDE | {
    "name": Look(1 / 20, 0.8, 0.13, (0.1, 0.77), "ld"),
    "subtitle": Look(1 / 16, 0.9, 1, (0.5, 0.94), "md"),
}
UPRIGHT = {
    "title": Look(1 / 11, 0.8, 0.34, (0.5, 0.42), "mm"),
    "name": Look(1 / 18, 0.8, 0.12, (0.1, 0.73), "ld"),
    "subtitle": Look(1 / 15, 0.9, 1, (0.5, 0.84), "md"),
}


class Lettering:
    """White text on pictures of one size: subtitles with a black edge, and the others on a dark plate."""

    def __init__(
        self,
        cues: Sequence[Cue],
        sentences: Sequence[Sentence],
        size: tuple[int, int],
        rate: Fraction,
        font: PathLike | None = None,
    ) -> None:
        self.size, self._looks = (
            size,
            UPRIGHT if size[0] < 0.7 * size[1] else SQUARE if size[0] <= size[1] else WIDE,
        )
        self._layers = lru_cache(maxsize=4)(self._drawn)
        try:
            self._font = ImageFont.truetype(Path(font or FONT).expanduser(), 32)
        except OSError as error:
            raise FileError(f"Cannot read {font} as a font. Name a .ttf or .otf file.") from error
        texts = [
            (math.ceil(cue.start_ms * rate / 1000), math.ceil(cue.end_ms * rate / 1000), "subtitle", cue.text)
            for cue in cues
        ]
        for each in sentences:
            first, end = frames_of(each, rate)
            texts += [(first, end, "title", each.title), (first, end, "name", each.name)]
        lacking = self._lacking("".join(text[-1] for text in texts))
        self._texts = [
            (first, end, kind, kept)
            for first, end, kind, text in sorted(texts, reverse=True)
            if (kept := regex.sub(r" +(?=[ \n])|(?<=\n) +", "", text.translate(lacking)).strip())
        ]

    def within(self, first: int, end: int) -> list[tuple[int, int, str, str]]:
        """What shows in some frames, counted from the first of them."""
        showing = (text for text in self._texts if text[0] < end and text[1] > first)
        return [(max(0, own[0] - first), min(own[1], end) - first, *own[2:]) for own in showing]

    def over(self, pictures: Iterable[av.VideoFrame], first: int = 0) -> Iterator[av.VideoFrame]:
        waiting, showing = list(self._texts), []
        for number, picture in enumerate(pictures, first):
            while waiting and waiting[-1][0] <= number:
                showing.append(waiting.pop())
            if showing := [text for text in showing if number < text[1]]:
                picture = av.VideoFrame.from_ndarray(picture.to_ndarray().copy(), format=PIXEL_FORMAT)
            for _, _, kind, text in showing:
                for plane, (area, kept, added) in zip(planes(picture), self._layers(kind, text), strict=True):
                    plane[area] = plane[area] * kept + added
            yield picture

    def _lacking(self, text: str) -> dict[int, None]:
        """The emoji that the font lacks, to leave out. Any other letter that it cannot draw is refused."""
        box = bytes(self._font.getmask("\uffff"))  # what a font draws for a letter that it lacks
        missing = {
            own
            for own in set(text)
            if own.isprintable() and own != " " and bytes(self._font.getmask(own)) == box
        }
        emoji = set("".join(EMOJI.findall(text)))
        if letters := sorted(missing - emoji):
            raise OptionError(
                f"The font cannot draw {' '.join(letters[:10])}. Name a font that can, with font= or --font."
            )
        if self._font.layout_engine != ImageFont.Layout.RAQM and (shaped := _SHAPED.search(text)):
            raise OptionError(
                f"This Pillow has no Raqm, so it would draw the likes of {shaped[0]} unjoined or backwards. "
                "Install FriBiDi, which it needs for that. Subtitles can go in a file instead."
            )
        if missing:
            warn(f"The font cannot draw {' '.join(sorted(missing)[:10])}, which is left out of the picture.")
        return dict.fromkeys(
            map(ord, missing | {own for own in emoji if not own.isprintable() or own in "\ufe0e\ufe0f"})
        )

    def _fitted(self, kind: str, text: str) -> tuple[str, ImageFont.FreeTypeFont]:
        """In lines, and in the largest letters up to its look's that fit."""
        look, (width, height) = self._looks[kind], self.size
        letters_px = max(8, look.letters * min(self.size))
        while True:
            font = self._font.font_variant(size=letters_px)
            room_px = look.width * width - letters_px * (0.2 if kind == "subtitle" else 0.9)
            length = max(1, int(room_px * len(text) / max(1, font.getlength(text.replace("\n", " ")))))
            rows = text.split("\n") if kind == "subtitle" else lines_of(text, length)
            whole = (
                kind == "subtitle"
                or letters_px < min(self.size) / 20
                or max(map(len, regex.findall(r"\p{Latin}*", text))) <= length
            )
            fits = (
                max(map(font.getlength, rows)) <= room_px
                and letters_px * (1.2 * len(rows) + 0.5) <= look.height * height
            )
            if (fits and whole) or letters_px < 2:
                return "\n".join(rows), font
            letters_px *= 0.95

    def _drawn(self, kind: str, text: str) -> Layers:
        """For each plane: where the text is, the share of the picture that stays there, and the ink."""
        look, (text, font) = self._looks[kind], self._fitted(kind, text)
        masks = Image.new("L", self.size), Image.new("L", self.size)
        dark, light = map(ImageDraw.Draw, masks)
        margin = 0 if kind == "subtitle" else 0.4 * font.size
        at = (
            look.at[0] * self.size[0] + margin * (look.anchor[0] == "l"),
            look.at[1] * self.size[1] - margin / 2,
        )
        how: dict[str, Any] = {
            "font": font,
            "anchor": look.anchor,
            "align": "left" if look.anchor[0] == "l" else "center",
        }
        how |= {"spacing": 0.25 * font.size}
        if kind == "subtitle":
            how |= {"stroke_width": max(1, round(font.size / 10)), "spacing": 0.05 * font.size}
            light.multiline_text(at, text, 255, stroke_fill=0, **how)
        else:
            left, top, right, bottom = light.multiline_textbbox(at, text, **how)
            plate = left - margin, top - 0.8 * margin, right + margin, bottom + 0.8 * margin
            dark.rounded_rectangle(plate, int(margin / 2), round(255 * PLATE))
            light.multiline_text(at, text, 255, **how)
        dark.multiline_text(at, text, 255, **how)
        left, top, right, bottom = masks[0].getbbox() or (0, 0, 0, 0)
        area, half = (
            np.s_[top:bottom, left:right],
            np.s_[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2],
        )
        cover, ink = (np.asarray(mask)[area] / np.float32(255) for mask in masks)
        half_cover = np.asarray(masks[0].reduce(2))[half] / np.float32(255)
        luma = (area, 1 - cover, BLACK * cover + (WHITE - BLACK) * np.minimum(ink, cover) + 0.5)
        chroma = (half, 1 - half_cover, NEUTRAL * half_cover + 0.5)
        return [luma, chroma, chroma]
