"""Finding title cards and burned-in text, by two linear probes on CLIP. `make detectors` trains them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

CARD, TEXT = 0, 1
_load = cache(load_file)


def chances(embeddings: np.ndarray, probe: Path | None) -> np.ndarray:
    """`[..., 2]`: that a picture is mostly text, and that it has any text laid over it."""
    if probe is None:
        return np.zeros((*embeddings.shape[:-1], 2))
    return 1 / (1 + np.exp(embeddings @ -_load(probe)["weight"].T - _load(probe)["bias"]))


def title_chance(embeddings: np.ndarray, pictures: Sequence[np.ndarray], probe: Path | None) -> np.ndarray:
    """That each picture is a title card. On a plain background, any text makes one."""
    card, text = chances(embeddings, probe).T
    card = 3 * card / (1 + 2 * card)  # three times the odds: cards are rare among what the probe learnt from
    return np.maximum(card, text * [_is_plain(picture) for picture in pictures])


def _is_plain(picture: np.ndarray) -> bool:
    pixels = picture[::6, ::6].reshape(-1, 3).astype(np.int16)
    return bool((np.abs(pixels - np.median(pixels, axis=0)).max(axis=1) < 12).mean() > 0.7)
