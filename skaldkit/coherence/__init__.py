"""From shot embeddings to scores: the scorers, and the search that uses them.

The paper's scorer is in `lca` and is trained in `paper`. The default one is in `relational` and is trained in
`rivals`. One of your own is a `recipe`, trained in `following`. Training needs the `lab` extra.
"""

from skaldkit.coherence.abilities import ScoreFunction, adapt, cut_scores, encoder_of, rating, score
from skaldkit.coherence.cosine import NeighbourCosine, WhitenedCosine
from skaldkit.coherence.search import SearchResult, beam_search
from skaldkit.coherence.storage import load_scorer

__all__ = [
    "NeighbourCosine",
    "ScoreFunction",
    "SearchResult",
    "WhitenedCosine",
    "adapt",
    "beam_search",
    "cut_scores",
    "encoder_of",
    "load_scorer",
    "rating",
    "score",
]
