"""An open_clip model: pictures and text as unit vectors in one space."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from skaldkit.errors import OptionError
from skaldkit.footage.calibration import DEFAULT_ENCODER, calibration_of
from skaldkit.footage.features import is_label
from skaldkit.footage.rows import unit
from skaldkit.footage.towers import KINDS
from skaldkit.models import loading, one_at_a_time

BATCH = 32


def load_encoder(name: str = DEFAULT_ENCODER) -> Encoder:
    """The encoder "ARCHITECTURE/WEIGHTS" of open_clip, "hf-hub:REPOSITORY" or "local-dir:FOLDER", loaded once."""
    if is_label(name):
        raise OptionError(f"{name} knows no words. Captions need a data set of the library's own embeddings.")
    with one_at_a_time():
        return _loaded(name)


class Encoder:
    """A measured model runs in our own `towers`, but for pictures where there is a GPU. Any other runs in open_clip."""

    def __init__(self, name: str) -> None:
        self.name, self._hub = name, calibration_of(name).hub
        with loading(name):
            self._towers = KINDS[self._hub](self._hub) if self._hub else _open_towers(name)
            if not self._hub:
                self._towers.holds("")  # some tokenizers need a download or a package of their own
        preprocessing = self._towers.preprocessing
        self.side = int(np.max(preprocessing["size"]))
        self._resize_mode = preprocessing["resize_mode"]
        self._resampling = Image.Resampling[
            "BILINEAR" if preprocessing["interpolation"] == "bilinear" else "BICUBIC"
        ]
        self._mean, self._deviation = (  # for a row of pixels
            255 * np.tile(np.float32(preprocessing[part]), (self.side, 1)) for part in ("mean", "std")
        )

    def embed_images(self, pictures: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """RGB uint8 pictures of any size -> float32 [pictures, dim]."""
        with one_at_a_time():
            eyes = self._eyes
        embeddings = []
        for at in range(0, len(pictures), BATCH):
            squares = np.stack([self._square(picture) for picture in pictures[at : at + BATCH]])
            pixels = (squares.astype(np.float32) - self._mean) / self._deviation
            embeddings.append(eyes.see(pixels))
        return unit(np.concatenate(embeddings))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [texts, dim]. A text too long for the model is the mean of its pieces, so all of it counts."""
        pieces = [self._pieces(text) for text in texts]
        distinct = sorted({piece for own in pieces for piece in own}, key=lambda piece: (len(piece), piece))
        rows = [self._towers.read(distinct[at : at + BATCH]) for at in range(0, len(distinct), BATCH)]
        embedded = dict(zip(distinct, unit(np.concatenate(rows)), strict=True))
        return unit(np.array([np.mean([embedded[piece] for piece in own], axis=0) for own in pieces]))

    @cached_property
    def _eyes(self) -> Any:
        from skaldkit.devices import best_device  # PyTorch takes a second to load, which a search is spared

        if not self._hub or best_device().type == "cpu":
            return self._towers
        with loading(self.name):
            return _open_towers(self.name if "/" in self.name else f"hf-hub:{self._hub}")

    def _square(self, picture: np.ndarray) -> np.ndarray:
        """As the model saw pictures in training: their middle, or all of them, squashed or padded."""
        height, width, _ = picture.shape
        if self._resize_mode == "shortest" and min(height, width) == self.side:
            top, left = round((height - self.side) / 2), round((width - self.side) / 2)
            return picture[top : top + self.side, left : left + self.side]
        resize: Any = {"shortest": ImageOps.fit, "squash": Image.Image.resize, "longest": ImageOps.pad}
        return np.asarray(
            resize[self._resize_mode](Image.fromarray(picture), (self.side,) * 2, self._resampling)
        )

    def _pieces(self, text: str) -> list[str]:
        if len(text) < 2 or self._towers.holds(text):
            return [text]
        middle = len(text) // 2
        space = text.find(" ", middle, middle + middle // 2)
        middle = middle if space < 0 else space
        return self._pieces(text[:middle]) + self._pieces(text[middle:])


def _open_towers(name: str) -> Any:
    from skaldkit.footage.open_towers import OpenTowers

    return OpenTowers(name)


_loaded = cache(Encoder)
