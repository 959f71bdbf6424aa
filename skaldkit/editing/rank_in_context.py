"""Step 1, continued: a sentence is also placed by its neighbours, and by the footage's clock if they follow it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from skaldkit.editing.needs import Needs
from skaldkit.editing.pool import Pool
from skaldkit.editing.rank import Ranking, by_fit, is_copy, rank_by_text
from skaldkit.editing.request import Request
from skaldkit.editing.rules import BRIEF, MARGIN, PLACED, SHARPNESS, STEP_AWAY, VOUCHED
from skaldkit.editing.story import Story, follow
from skaldkit.footage.matching import Query

MOST_SHOTS = 4096  # in a larger library, the story is sought in the files that match best


def rank_in_context(pool: Pool, request: Request, needs: Needs) -> list[Ranking]:
    rankings, insist = rank_by_text(pool, request, needs), request.order == "footage"
    if all(len(ranking.rows) for ranking in rankings) and (
        insist or (request.order == "auto" and len(rankings) > 2)
    ):
        rows = _stage(pool, rankings, needs)
        fits = np.stack(list(_fits(pool, rankings, rows)))
        fits -= BRIEF * np.stack([needs.too_brief(at, pool.lengths_s[rows]) for at in range(len(fits))])
        fits -= 2 * MARGIN * is_copy(pool, rows, among=1024)
        for (sentence, place), row in needs.pins.items():
            if place == 0 and row in rows:  # a pin is the surest of matches
                fits[sentence] = 10.0 * (rows == row)
        vague = np.array([ranking.vague for ranking in rankings])
        if story := follow(
            pool, rows, fits, vague, needs.durations_s, needs.shots_per_sentence or 1, insist=insist
        ):
            return list(_along(pool, story, rankings, needs, insist))
    return _with_neighbours(pool, rankings)


def _query(ranking: Ranking) -> Query:
    assert ranking.query is not None
    return ranking.query


def _stage(pool: Pool, rankings: list[Ranking], needs: Needs) -> np.ndarray:
    """The rows that a story may play on."""
    usable, sources = np.zeros(len(pool.lengths_s), bool), pool.contents.source_of
    for rows in {id(rows): rows for rows in (pool.usable(_query(each).text) for each in rankings)}.values():
        usable[rows] = True
    if usable.sum() > (most := max(MOST_SHOTS, needs.most_clips)):
        depth = min(len(ranking.rows) for ranking in rankings)
        files = pd.unique(sources[np.stack([ranking.rows[:depth] for ranking in rankings], axis=1).ravel()])
        sizes = np.bincount(sources, usable)[files]
        usable &= np.isin(sources, files[sizes.cumsum() - sizes < most])
    return np.flatnonzero(usable)


def _fits(pool: Pool, rankings: list[Ranking], rows: np.ndarray) -> Iterator[np.ndarray]:
    known = {}  # by the kinds of shot that a sentence asks for
    for query in map(_query, rankings):
        if id(usable := pool.usable(query.text)) not in known:
            known[id(usable)] = pool.junk(query.text, rows), np.isin(rows, usable, kind="table")
        junk, is_usable = known[id(usable)]
        fit = query.fit(rows) - junk / 2  # half, since the place in the story comes first
        yield np.where(is_usable, fit, fit.min())


def _along(
    pool: Pool, story: Story, rankings: list[Ranking], needs: Needs, insist: bool
) -> Iterator[Ranking]:
    """A sentence opens where the story puts it, and goes on with what was shot before the next one opens."""
    clock, places = np.full(len(pool.lengths_s), -1), np.arange(len(story.rows))
    clock[story.rows] = places
    sources = pool.contents.source_of[story.rows]
    for at, (ranking, chances, opening) in enumerate(
        zip(rankings, story.chances, story.openings, strict=True)
    ):
        query, end = _query(ranking), story.openings[story.openings > opening].min(initial=len(places))
        own, text_fit = (places >= opening) & (places < end), query.fit(story.rows)
        fit = np.log(chances / chances[opening] + 1e-30).clip(max=-0.1) / SHARPNESS * (places != opening)
        # How far a shot is from the sentence's scene: on the clock, by being another's, and by what it shows.
        away = np.abs(places - opening) * STEP_AWAY + MARGIN * ~own + MARGIN * (sources != sources[opening])
        unlike = (text_fit[opening] - text_fit - MARGIN).clip(min=0) * (not ranking.vague)
        later_fit = (fit.clip(min=-3) - away.clip(max=3)) / 2 - unlike - away / 1e3
        placed = chances[max(0, opening - 2) : opening + 3].sum() >= PLACED
        shown = np.isin(story.rows, ranking.rows[~ranking.weak]) & (unlike < MARGIN)
        weak = ~(shown | (away + unlike < MARGIN)) | (
            not placed or (ranking.evidence < -VOUCHED * story.linked[at] and not ranking.vague)
        )
        kept = np.argsort(-np.maximum(fit, later_fit) - 100 * own, kind="stable")
        kept = kept[np.isin(story.rows, pool.usable(query.text), kind="table")[kept]]
        brief = needs.too_brief(at, pool.lengths_s[story.rows[kept]])
        told = by_fit(pool, query, story.rows[kept], fit[kept], weak[kept], brief, later_fit[kept])
        told = replace(told, fit=fit[clock[told.rows]], priority=own[clock[told.rows]] & insist, clock=clock)
        yield told.sorted()


def _with_neighbours(pool: Pool, rankings: list[Ranking]) -> list[Ranking]:
    """A sentence that describes no picture stays in the scene of the last one that did, or else of the next."""
    concrete = [  # and asks for no title card or black frame
        at
        for at, ranking in enumerate(rankings)
        if not ranking.vague and len(ranking.rows) and pool.usable(_query(ranking).text) is pool.usable()
    ]
    for at in [at for at, ranking in enumerate(rankings) if ranking.vague and concrete]:
        scene = rankings[concrete[max(0, int(np.searchsorted(concrete, at)) - 1)]]
        scene = scene.after(int(scene.rows[0]))
        same_file = pool.contents.source_of[scene.rows] == pool.contents.source_of[scene.rows[0]]
        fit = scene.later_fit + 2 * MARGIN * same_file / np.sqrt(
            np.abs(scene.rows - scene.rows[0]).clip(min=1)
        )
        weak = np.ones_like(scene.weak)  # so it takes no shot from a sentence that needs it
        rankings[at] = replace(
            scene, query=rankings[at].query, fit=fit, later_fit=fit, weak=weak, vague=True
        ).sorted()
    return rankings
