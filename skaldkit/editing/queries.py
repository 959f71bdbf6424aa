"""What each sentence looks for, and whether anything shows it at all: some shot is always the most similar."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skaldkit.editing.pool import Pool
from skaldkit.footage.library import top
from skaldkit.script import Line

_BEST_FEW = 32
# Phrased like this, narration and captions reach the same cosines. Bare, narration scores lower.
_PHRASING = "a video still: {}"


@dataclass(frozen=True)
class Query:
    """What a sentence looks for."""

    text: str
    embedding: np.ndarray
    spread: float  # of its cosines over the library
    as_still: np.ndarray  # the embedding of the same words in _PHRASING

    def floor(self, pool: Pool, rows: np.ndarray, among: int) -> float:
        """The cosine under which a shot does not show it. `rows` are the best of `among` shots, in order."""
        chance = pool.calibration.by_chance
        if not chance or not len(rows):
            return -np.inf
        by_chance = np.interp(np.log(among), np.log(list(chance)), list(chance.values()))
        shots = pool.contents.embeddings[rows[:_BEST_FEW]]
        # One high score is often luck, and more so among many, so the next few count, within limits.
        best = np.sort(shots @ self.as_still)[-np.clip(among // 12, 3, 20) :]
        evidence = np.maximum(best, best[-1] - 0.05).mean()
        return float((shots @ self.embedding).max() - (evidence - by_chance))

    def missing_file(self, pool: Pool, shown: Sequence[int]) -> str:
        """The file that would show it better than the rows `shown` do, if that is not on disk."""
        if not len(pool.missing):
            return ""
        cosines, rows = (
            pool.contents.embeddings @ self.embedding,
            np.union1d(pool.usable(self.text), pool.missing),
        )
        best = pool.missing[cosines[pool.missing].argmax()]
        floor = self.floor(pool, rows[top(cosines[rows], _BEST_FEW)], len(rows))
        return pool.path(best) if cosines[best] > max(floor, cosines[list(shown)].max()) else ""


def embed_queries(pool: Pool, lines: Sequence[Line]) -> list[Query]:
    texts = [line.query for line in lines]
    embedded = pool.library.embed_queries(texts)
    spreads = pool.calibration.spread_of(embedded, pool.contents.embeddings)
    stills = pool.library.encoder.embed_texts([_PHRASING.format(text) for text in texts])
    return list(map(Query, texts, embedded, spreads.tolist(), stills))
