"""Scorers on disk."""

from skaldkit.coherence.whitening import WhitenedCosine
from skaldkit.files import PathLike


def load_scorer(path: PathLike | None = None) -> WhitenedCosine:
    """The default scorer."""
    return WhitenedCosine()
