"""A vector for each shot, held in half precision as it is stored, and read in full precision."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skaldkit.workers import on_every_core

_BLOCK = 512  # rows at a time, which a core's cache holds


class Rows:
    """Indexing gives float32 rows, scaled to a length of 1 if they are `unit`."""

    def __init__(self, halves: np.ndarray, *, unit: bool = True) -> None:
        self._halves, self._lengths = halves, np.ones(len(halves), np.float32)
        if unit:
            self._lengths = np.sqrt(self._each(lambda block: np.vecdot(block, block)))

    def __len__(self) -> int:
        return len(self._halves)

    def __getitem__(self, rows: Any) -> np.ndarray:
        vectors = widened(self._halves[rows])
        vectors /= self._lengths[rows][..., None]
        return vectors

    def products(self, vectors: np.ndarray) -> np.ndarray:
        """`[vectors, rows]`: each of `vectors` times every row."""
        return self._each(lambda block: vectors @ block.T) / self._lengths

    def _each(self, measure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        def measured(span: range) -> np.ndarray:
            own = self._halves[span.start : span.stop]
            blocks = np.split(own, range(_BLOCK, len(own), _BLOCK))
            return np.concatenate([measure(widened(block)) for block in blocks], axis=-1)

        return np.concatenate(on_every_core(measured, len(self), 64 * _BLOCK), axis=-1)


def widened(halves: np.ndarray) -> np.ndarray:
    """`halves.astype(np.float32)` for finite values, eight times as fast: it moves their bits into place."""
    bits = np.left_shift(halves.view(np.int16), 13, dtype=np.int32)
    bits &= np.int32(-0x70002000)  # the sign, which has spread over four bits, keeps the first
    floats = bits.view(np.float32)
    floats *= np.float32(2.0**112)  # the two formats count exponents from 15 and from 127
    return floats


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)
