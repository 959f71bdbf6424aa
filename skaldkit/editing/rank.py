"""Step 1: which shots suit each sentence, going by its text, or among those that the caller offers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from skaldkit.editing.needs import Needs
from skaldkit.editing.pool import Pool
from skaldkit.editing.request import MAX_CANDIDATES_PER_SHOT, Request
from skaldkit.editing.rules import (
    BRIEF,
    KIN_AMONG,
    KINSHIP,
    MARGIN,
    MOST_KINSHIP,
    PLAYING_ON,
    ROUGH_COPY,
    SAME_FOOTAGE,
    SAME_LENGTH_S,
    SCENE,
)
from skaldkit.errors import LibraryError, check_range
from skaldkit.footage.library import top
from skaldkit.footage.matching import Query, fits_of
from skaldkit.footage.selection import rows_of, shot_ids

_LAST = 100  # a loss of fit that puts a shot after all others


@dataclass(frozen=True)
class Ranking:
    """The shots that one sentence may have, the best to open it first. Its arrays run in step."""

    query: Query | None
    rows: np.ndarray
    fit: np.ndarray  # as the sentence's first shot
    later_fit: np.ndarray  # as any other
    priority: np.ndarray  # comes before any fit: for showing whom the sentence names, or keeping an order
    weak: np.ndarray  # which do not show the sentence
    evidence: float = np.inf  # below 0, nothing shows the sentence
    vague: bool = False  # it describes no picture
    offered: bool = False  # the caller chose these, so all of them suit
    clock: np.ndarray | None = None  # by row of the library: when each was shot, if the edit follows that
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)  # a method's reasons, for edit.clips
    opened_by: Callable[[Ranking, int], Ranking] | None = None  # later shots may depend on the first

    def sorted(self) -> Ranking:
        order = np.lexsort((-self.fit, -1.0 * self.priority))
        return replace(
            self,
            **{name: getattr(self, name)[order] for name in ("rows", "fit", "later_fit", "priority", "weak")},
        )

    def after(self, opening: int) -> Ranking:
        """The ranking once the row `opening` opens the sentence."""
        return self.opened_by(self, opening) if self.opened_by else self

    @cached_property
    def later_order(self) -> np.ndarray:
        return np.lexsort((-self.later_fit, -1.0 * self.priority)).astype(np.int32)


def rank_by_text(pool: Pool, request: Request, needs: Needs) -> list[Ranking]:
    """By how well each shot fits the words, and how fit it is to be shown."""
    depth = needs.most_clips + request.candidates_per_shot + KIN_AMONG
    queries, rankings = pool.queries(request.lines), []
    for at, (line, query, fits) in enumerate(zip(request.lines, queries, fits_of(queries), strict=True)):
        usable = pool.usable(query.text)
        rows = usable[top(fits[usable], depth)].astype(np.int32)
        evidence = query.evidence(rows, len(usable))
        rows = with_next_parts(pool, rows, usable)
        brief = needs.too_brief(at, pool.lengths_s[rows])
        ranking = by_fit(pool, query, rows, fits[rows], weak_matches(fits[rows], evidence), brief)
        vague = line.query == line.text and query.is_vague(evidence)
        rankings.append(replace(ranking, evidence=evidence, vague=vague))
    return rankings


def rank_candidates(pool: Pool, request: Request, needs: Needs) -> list[Ranking]:
    """SKALD as the paper poses it: a few candidates for each position, with or without text."""
    assert request.candidates is not None
    queries = pool.queries(request.lines) if request.script is not None else [None] * len(request.lines)
    rankings = []
    for position, (shots, query) in enumerate(zip(request.candidates, queries, strict=True)):
        rows = pd.unique(rows_of(pool.contents, shot_ids(pool.contents, shots)))
        check_range(f"The number of candidates at position {position}", len(rows), 1, MAX_CANDIDATES_PER_SHOT)
        if not len(rows := rows[pool.present[rows]]):
            raise LibraryError(
                f"Every candidate at position {position} is missing or outside the selection.{pool.missing_note}"
            )
        fit = query.fit(rows) if query else np.zeros(len(rows))
        weak = weak_matches(fit, query.evidence(rows[np.argsort(-fit)], len(rows)) if query else np.inf)
        rankings.append(Ranking(query, rows, fit, fit, np.zeros(len(rows)), weak, offered=True).sorted())
    return rankings


def weak_matches(fit: np.ndarray, evidence: float) -> np.ndarray:
    """Nothing shows the sentence, or this shot is down at chance while another is clearly better."""
    return (evidence < 0) | (fit < fit.max(initial=-np.inf) - max(evidence, MARGIN))


def by_fit(
    pool: Pool,
    query: Query,
    rows: np.ndarray,
    fit: np.ndarray,
    weak: np.ndarray,
    brief: np.ndarray,
    later_fit: np.ndarray | None = None,
) -> Ranking:
    """`rows` are about in the order of `fit`. Each loses some for what makes it poor to watch."""
    loss = _LAST * is_copy(pool, rows).astype(np.float32)
    loss[:KIN_AMONG] += pool.junk(query.text, rows[:KIN_AMONG])
    loss[KIN_AMONG:] += loss[:KIN_AMONG].clip(max=MARGIN).max(initial=0)  # unexamined, so no better
    stand_in, brief = _stand_ins(pool, rows, fit - loss, brief), np.float32(BRIEF) * brief
    later_fit = fit + _kinship(pool, rows, fit - loss) if later_fit is None else later_fit
    fits = (fit - loss - brief + np.float32(BRIEF) * stand_in, later_fit - loss - 3 * brief)
    return Ranking(
        query, rows, *fits, np.zeros(len(rows), bool), weak, opened_by=partial(_playing_on, pool)
    ).sorted()


def _stand_ins(pool: Pool, rows: np.ndarray, fit: np.ndarray, brief: np.ndarray) -> np.ndarray:
    """If the best shot is too brief to show, it still tells where the scene is: the longer shots around it."""
    if not len(rows) or not brief[best := fit.argmax()]:
        return np.zeros(len(rows), bool)
    sources = pool.contents.source_of[rows]
    return ~brief & (sources == sources[best]) & (np.abs(rows - rows[best]) <= SCENE)


def with_next_parts(pool: Pool, rows: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """`rows`, and the parts with which the best of them could play on, however little those fit."""
    more = np.setdiff1d([part for row in rows[:8].tolist() for part in pool.next_parts(row)], rows)
    return np.append(rows, np.intersect1d(more, usable) if len(more) else []).astype(np.int32)


def _playing_on(pool: Pool, ranking: Ranking, opening: int) -> Ranking:
    """The next parts of the opening's take suit nearly as well as it does."""
    later_fit = ranking.later_fit.copy()
    standard = later_fit[ranking.rows == opening].max(initial=-np.inf) - PLAYING_ON
    for count, part in enumerate(pool.next_parts(opening)):
        later_fit[ranking.rows == part] = np.maximum(later_fit[ranking.rows == part], standard - count / 100)
    return replace(ranking, later_fit=later_fit)


def _kinship(pool: Pool, rows: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """What each shot gains for looking like the best few."""
    kinship = np.zeros(len(rows), np.float32)
    if len(rows):
        looks = pool.contents.embeddings[rows[:KIN_AMONG]] - pool.centre
        looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
        weights = np.exp(4 * (fit[:KIN_AMONG] - fit[:KIN_AMONG].max()))
        kinship[:KIN_AMONG] = np.clip(KINSHIP * looks @ (weights @ looks) / weights.sum(), 0, MOST_KINSHIP)
    return kinship


def is_copy(pool: Pool, rows: np.ndarray, among: int = 64) -> np.ndarray:
    """Which of the leading shots repeat footage that a larger, cleaner or earlier file holds too."""
    contents, leading = pool.contents, rows[:among]
    embeddings, sources = contents.embeddings[leading], contents.source_of[leading]
    copies = np.zeros(len(rows), bool)
    cosines, widths, shots = embeddings @ embeddings.T, contents.widths[sources], contents.columns[leading]
    # A smaller, rougher copy looks less alike. But it is as long, and the shot comes at the same time.
    as_long = np.abs(contents.durations_s[sources, None] - contents.durations_s[sources]) < SAME_LENGTH_S
    meanwhile = shots["start_s"][:, None] + SAME_LENGTH_S < shots["end_s"]
    rougher = (cosines > ROUGH_COPY) & as_long & meanwhile & meanwhile.T & (widths[:, None] != widths)
    earlier, later = np.nonzero(((cosines > SAME_FOOTAGE) | rougher) & (sources[:, None] < sources))
    if len(earlier):
        standing = np.round(contents.widths[sources] * (1 - np.round(pool.flawed(leading), 1)))
        copies[np.where(standing[earlier] < standing[later], earlier, later)] = True
    return copies
