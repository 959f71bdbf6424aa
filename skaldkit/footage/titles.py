"""Telling a title card from a scene, by a linear probe on CLIP. `make detectors` trains it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file


def title_chance(embeddings: np.ndarray, pictures: Sequence[np.ndarray], weights: Path) -> np.ndarray:
    """The chance that each picture is mostly text, given its embedding and the probe for that encoder."""
    probe = _load(weights)
    odds = embeddings @ probe["weight"][0] + probe["bias"][0]
    return 1 / (1 + np.exp(-odds - np.where([_is_plain(picture) for picture in pictures], 3.0, 0.5)))


def _is_plain(picture: np.ndarray) -> bool:
    """Whether most of it is one colour. The probe alone misses real cards that are unlike its simulated ones."""
    pixels = picture[::6, ::6].reshape(-1, 3).astype(np.int16)
    return bool((np.abs(pixels - np.median(pixels, axis=0)).max(axis=1) < 12).mean() > 0.7)


_load = cache(load_file)
