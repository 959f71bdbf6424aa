"""Which shots suit each sentence, going by the text alone."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Unpack

import numpy as np
from PIL import Image

from skaldkit.editing.weakness import BEST_FEW, weak_similarities
from skaldkit.errors import LibraryError
from skaldkit.footage.contents import locate
from skaldkit.footage.library import Library, top
from skaldkit.footage.record import KINDS
from skaldkit.footage.selection import Confinement, chosen

SHORTEST_SHOT_S = 0.6
SPREAD = 0.03  # the usual standard deviation of a sentence's CLIP similarity over a library
KINSHIP, MOST_KINSHIP, KIN_AMONG = 3.0, 1.5, 200  # in units of SPREAD: for a cosine of 1, and at most
_SAME_FOOTAGE = 0.985  # a cosine this high between two files means another encoding of the same pictures
_SENTENCES_AT_ONCE = 32
_ASKS_FOR = {
    "black": re.compile(r"\bblack (screen|frame)s?\b|\bto black\b|\b(blackness|darkness)\b|^black\W*$", re.I),
    "title": re.compile(
        r"\b(titles?|credits|logos?|captions?|lettering|letters|text|slides?|headlines?|words|numbers)\b",
        re.I,
    ),
}


@dataclass(frozen=True)
class Ranking:
    """The shots that one sentence may have, best first. Its arrays run in step."""

    rows: np.ndarray  # places in library.shots
    fit: np.ndarray  # how well each suits, in units of SPREAD
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)  # a method's reasons, for edit.clips
    weak_below: float = -np.inf  # a fit under this does not show the sentence
    kinship: np.ndarray | float = 0.0  # what a shot gains, after the first, for looking like the best ones

    @cached_property
    def later_fit(self) -> np.ndarray:
        """How well each suits as a later shot of the sentence."""
        return self.fit + self.kinship

    @cached_property
    def later_order(self) -> np.ndarray:
        return np.argsort(-self.later_fit, kind="stable")


class Pool:
    """The shots that an edit may draw on: those selected, on disk, and long enough to be seen."""

    def __init__(self, library: Library, **confinement: Unpack[Confinement]) -> None:
        self.library = library
        self.contents = contents = library.stocked()
        self.lengths_s = contents.columns["end_s"] - contents.columns["start_s"]
        selected = chosen(contents, **confinement)
        if not selected.any():
            raise LibraryError(f"No shot of {library.path.name} meets the selection. Widen it.")
        present = np.zeros(len(contents.sources), bool)
        for source in np.unique(contents.source_of[selected]):
            present[source] = locate(contents.places[contents.sources[source]]) is not None
        self.present = selected & present[contents.source_of]
        if not self.present.any():
            path = contents.paths[contents.sources[contents.source_of[selected][0]]]
            raise LibraryError(
                f"The footage of {library.path.name} is missing or changed, such as {path}. "
                "Plug in its drive, or add the footage again from where it is now."
            )
        self._seen = self.present & (self.lengths_s >= SHORTEST_SHOT_S)
        self._usable: dict[tuple[str, ...], np.ndarray] = {}
        self._layouts: dict[int, np.ndarray] = {}

    @cached_property
    def centre(self) -> np.ndarray:
        """What all shots have in common."""
        embeddings = self.contents.embeddings
        return embeddings[:: 1 + len(embeddings) // 4096].mean(axis=0)

    def layout(self, row: int) -> np.ndarray:
        """Where a shot is light and dark, as a unit vector."""
        if row not in self._layouts:
            (jpeg,) = self.library.thumbnails([self.contents.shots.index[row]])
            grey = np.asarray(Image.open(io.BytesIO(jpeg)).convert("L").resize((16, 9)), np.float32).ravel()
            self._layouts[row] = (grey - grey.mean()) / (np.linalg.norm(grey - grey.mean()) + 1e-6)
        return self._layouts[row]

    def usable(self, query: str = "") -> np.ndarray:
        """The rows open to a sentence. Black frames and title cards are among them only if it asks."""
        kinds = ("picture", *(kind for kind, asking in _ASKS_FOR.items() if asking.search(query)))
        if kinds not in self._usable:
            wanted = np.isin(self.contents.columns["kind"], [KINDS.index(kind) for kind in kinds])
            self._usable[kinds] = np.flatnonzero(self._seen & wanted)
        return self._usable[kinds]


def rank_by_text(pool: Pool, queries: Sequence[str], embedded: np.ndarray, depth: int) -> list[Ranking]:
    """The `depth` most similar usable shots for each query."""
    rankings = []
    for at in range(0, len(queries), _SENTENCES_AT_ONCE):
        similarities = embedded[at : at + _SENTENCES_AT_ONCE] @ pool.contents.embeddings.T
        for query, similarity in zip(queries[at:], similarities, strict=False):
            usable = pool.usable(query)
            rows = usable[top(similarity[usable], depth)]
            fit = (similarity[rows] - is_copy(pool, rows)) / SPREAD
            order = np.argsort(-fit, kind="stable")
            rows, fit = rows[order], fit[order]
            rankings.append(Ranking(rows, fit, kinship=_kinship(pool, rows, fit)))
    return with_weakness(pool, rankings, queries, embedded, [len(pool.usable(query)) for query in queries])


def with_weakness(
    pool: Pool,
    rankings: Sequence[Ranking],
    queries: Sequence[str],
    embedded: np.ndarray,
    among: Sequence[int],
) -> list[Ranking]:
    """Rankings by text, drawn from `among` shots, with the fit under which each is a weak match."""
    best = [pool.contents.embeddings[ranking.rows[:BEST_FEW]] for ranking in rankings]
    floors = weak_similarities(pool.library, queries, embedded, best, among) / SPREAD
    return [replace(ranking, weak_below=floor) for ranking, floor in zip(rankings, floors, strict=True)]


def _kinship(pool: Pool, rows: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """Relevance feedback: a caption names only some shots of a scene, and the others look like those."""
    kinship = np.zeros(len(rows))
    if len(rows):
        looks = pool.contents.embeddings[rows[:KIN_AMONG]] - pool.centre
        looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
        weights = np.exp(4 * (fit[:KIN_AMONG] - fit[0]))
        kinship[:KIN_AMONG] = np.clip(KINSHIP * looks @ (weights @ looks) / weights.sum(), 0, MOST_KINSHIP)
    return kinship


def is_copy(pool: Pool, rows: np.ndarray, among: int = 64) -> np.ndarray:
    """Which of the leading shots repeat footage that a larger or earlier file holds too."""
    contents, leading = pool.contents, rows[:among]
    embeddings, sources = contents.embeddings[leading], contents.source_of[leading]
    copies = np.zeros(len(rows), bool)
    same = (embeddings @ embeddings.T > _SAME_FOOTAGE) & (sources[:, None] < sources)
    for earlier, later in np.argwhere(same):
        widths = [contents.info(contents.sources[sources[at]]).width for at in (earlier, later)]
        copies[earlier if widths[0] < widths[1] else later] = True
    return copies
