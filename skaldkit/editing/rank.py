"""Step 1: which shots suit each sentence, going by its text, or among those that the caller offers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from skaldkit.editing.needs import Needs
from skaldkit.editing.pool import Pool
from skaldkit.editing.queries import Query, embed_queries
from skaldkit.editing.request import MAX_CANDIDATES_PER_SHOT, Request
from skaldkit.editing.rules import KIN_AMONG, KINSHIP, MARGIN, MOST_KINSHIP, SAME_FOOTAGE
from skaldkit.errors import LibraryError, check_range
from skaldkit.footage.library import top
from skaldkit.footage.selection import rows_of, shot_ids


@dataclass(frozen=True)
class Ranking:
    """The shots that one sentence may have, the best to open it first. Its arrays run in step."""

    query: Query | None
    rows: np.ndarray
    fit: np.ndarray  # as the sentence's first shot
    later_fit: np.ndarray  # as any other
    priority: np.ndarray  # comes before any fit: for showing the people whom the sentence names
    weak: np.ndarray  # which would leave the sentence a weak match
    floor: float = -np.inf  # a fit under this is off topic
    offered: bool = False  # the caller chose these, so all of them suit
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)  # a method's reasons, for edit.clips
    opened_by: Callable[[int], "Ranking"] | None = None  # where later shots depend on the first

    @classmethod
    def by_fit(
        cls,
        query: Query | None,
        rows: np.ndarray,
        fit: np.ndarray,
        floor: float,
        pool: Pool,
        offered: bool = False,
    ) -> "Ranking":
        order = np.argsort(-fit, kind="stable")
        rows, fit = rows[order], fit[order].astype(np.float32)
        best = fit.max(initial=-np.inf)
        # Nothing shows the sentence, or this shot does not and something else would do so clearly better.
        weak = (best < floor) | (fit < min(floor, best - MARGIN))
        return cls(
            query, rows, fit, fit + _kinship(pool, rows, fit), np.zeros(len(rows), bool), weak, floor, offered
        )

    def after(self, opening: int) -> "Ranking":
        """The ranking once the row `opening` opens the sentence."""
        return self.opened_by(opening) if self.opened_by else self

    @cached_property
    def later_order(self) -> np.ndarray:
        return np.lexsort((-self.later_fit, -1.0 * self.priority)).astype(np.int32)


def rank_by_text(pool: Pool, request: Request, needs: Needs) -> list[Ranking]:
    """By each shot's cosine with the sentence."""
    depth = needs.most_clips + request.candidates_per_shot + KIN_AMONG
    queries, rankings = embed_queries(pool, request.lines), []
    for query, cosines in zip(queries, _cosines(pool, queries), strict=True):
        usable = pool.usable(query.text)
        rows = usable[top(cosines[usable], depth)].astype(np.int32)
        fit = (cosines[rows] - is_copy(pool, rows)) / query.spread  # a copy goes to the very end
        floor = query.floor(pool, rows, len(usable)) / query.spread
        rankings.append(Ranking.by_fit(query, rows, fit, floor, pool))
    return rankings


def rank_candidates(pool: Pool, request: Request, needs: Needs) -> list[Ranking]:
    """SKALD as the paper poses it: a few candidates for each position, with or without text."""
    assert request.candidates is not None
    queries = (
        embed_queries(pool, request.lines) if request.script is not None else [None] * len(request.lines)
    )
    rankings = []
    for position, (shots, query) in enumerate(zip(request.candidates, queries, strict=True)):
        rows = pd.unique(rows_of(pool.contents, shot_ids(pool.contents, shots)))
        check_range(f"The number of candidates at position {position}", len(rows), 1, MAX_CANDIDATES_PER_SHOT)
        if not len(rows := rows[pool.present[rows]]):
            raise LibraryError(
                f"Every candidate at position {position} is missing or outside the selection.{pool.missing_note}"
            )
        fit, floor = np.zeros(len(rows)), -np.inf
        if query:
            fit = pool.contents.embeddings[rows] @ query.embedding / query.spread
            floor = query.floor(pool, rows[np.argsort(-fit)], len(rows)) / query.spread
        rankings.append(Ranking.by_fit(query, rows, fit, floor, pool, offered=True))
    return rankings


def _cosines(pool: Pool, queries: list[Query]) -> Iterator[np.ndarray]:
    """Each query's with every shot. A few at a time read a large library once, in little memory."""
    for at in range(0, len(queries), 32):
        yield from np.stack([query.embedding for query in queries[at : at + 32]]) @ pool.contents.embeddings.T


def _kinship(pool: Pool, rows: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """What each shot gains for looking like the best few."""
    kinship = np.zeros(len(rows), np.float32)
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
    earlier, later = np.nonzero((embeddings @ embeddings.T > SAME_FOOTAGE) & (sources[:, None] < sources))
    widths = contents.widths[sources]
    copies[np.where(widths[earlier] < widths[later], earlier, later)] = True
    return copies
