"""Whether anything shows a sentence at all. Some shot is always the most similar, so that alone says nothing."""

from collections.abc import Sequence

import numpy as np

from skaldkit.footage.library import Library

BEST_FEW = 32
# Phrased like this, narration and captions reach the same similarities. Bare, narration scores lower.
_PHRASING = "a video still: {}"
_BY_CHANCE = {5: 0.260, 20: 0.268, 90: 0.273, 260: 0.274, 730: 0.280, 100_000: 0.31}  # by the number of shots


def weak_similarities(
    library: Library,
    queries: Sequence[str],
    embedded: np.ndarray,
    best: Sequence[np.ndarray],
    among: Sequence[int],
) -> np.ndarray:
    """For each query, the similarity under which a shot does not show it.

    `embedded` are the queries' embeddings, and `best` those of each one's best few shots, out of `among`.
    """
    stills = library.encoder.embed_texts([_PHRASING.format(query) for query in queries])
    by_chance = np.interp(np.log(np.maximum(among, 1)), np.log(list(_BY_CHANCE)), list(_BY_CHANCE.values()))
    floors = np.full(len(queries), np.inf)
    for at, shots in enumerate(best):
        if len(shots):
            # One high score is often luck, and more so among many, so the next few count, within limits.
            top = np.sort(shots @ stills[at])[-np.clip(among[at] // 12, 3, 20) :]
            evidence = np.maximum(top, top[-1] - 0.05).mean()
            floors[at] = (shots @ embedded[at]).max() - (evidence - by_chance[at])
    return floors
