"""Step 1 in a style: CMVE ranks the openings by who is in them, and later shots against the opening."""

from dataclasses import replace

import numpy as np

from skaldkit.cmve import SCORES, Style
from skaldkit.cmve.relevance import PICTURE_SCALE
from skaldkit.cmve.shortlist import Shortlist, shortlist
from skaldkit.editing.needs import Needs
from skaldkit.editing.pool import Pool
from skaldkit.editing.rank import Ranking, is_copy
from skaldkit.editing.request import Request
from skaldkit.editing.rules import DESCRIBED, DOUBTFUL, ENTITY, STYLE, TOO_SHORT
from skaldkit.errors import LibraryError, warn
from skaldkit.footage.matching import Query


def rank_by_style(pool: Pool, request: Request, needs: Needs) -> list[Ranking]:
    style, queries = request.chosen_style, pool.queries(request.lines)
    assert style is not None
    if not any(query.weights[0] for query in queries):
        warn(
            "A style reads English only, whatever the search model. Put an English [query] before each sentence."
        )
    usable = np.zeros(len(pool.lengths_s), bool)
    for query in queries:
        usable[pool.usable(query.text)] = True
    found = shortlist(
        pool.library,
        _long_enough(pool, usable, request),
        request.lines,
        np.stack([query.embeddings[0] for query in queries]),
        request.vision,
        max_videos=request.max_videos,
        wanted_shots=2 * sum(needs.counts),
        wanted_s=2 * sum(needs.durations_s),
        pinned=list(needs.pins.values()),
    )
    rows = found.clips.rows
    copies = is_copy(pool, rows, among=2048)
    clips_s = np.maximum(needs.clip_range_s[0], np.subtract(needs.durations_s, needs.slack_s) / needs.counts)
    rankings = []
    for sentence, query in enumerate(queries):
        pinned = [row for (own, _), row in needs.pins.items() if own == sentence]
        places = np.flatnonzero(np.isin(rows, pool.usable(query.text)) & ~copies | np.isin(rows, pinned))
        shortfall = np.maximum(0, 1 - pool.lengths_s[rows] / clips_s[sentence])
        rankings.append(
            _ranking(pool, found, style, sentence, query, places, shortfall, request.method == "skald")
        )
    return rankings


def _long_enough(pool: Pool, usable: np.ndarray, request: Request) -> np.ndarray:
    contents = pool.contents
    ends_s = np.zeros(len(contents.sources))
    np.maximum.at(ends_s, contents.source_of, contents.columns["end_s"])
    usable = (
        usable & (ends_s[contents.source_of] >= request.min_video_s) & (pool.lengths_s >= request.min_shot_s)
    )
    if not usable.any():
        raise LibraryError(
            f"{pool.library.path.name} holds no usable shot of {request.min_shot_s:g} s or more in a video "
            f"of {request.min_video_s:g} s or more. Lower min_shot_s and min_video_s, or add footage."
        )
    return np.flatnonzero(usable)


def _ranking(
    pool: Pool,
    found: Shortlist,
    style: Style,
    sentence: int,
    query: Query,
    places: np.ndarray,
    shortfall: np.ndarray,
    guides_search: bool,
) -> Ranking:
    """Of the shortlisted clips at `places`. Until the end, each array has a value for every shortlisted clip."""
    rows, described = found.clips.rows, found.described[sentence]
    text_fit = query.fit(rows)
    named, entity = found.shows_named(sentence), found.entity(sentence, style)
    evidence = query.evidence(rows[np.argsort(-text_fit)], len(pool.usable(query.text)) or 1)
    weak = (
        ~named if found.named(sentence) else (text_fit < text_fit.max() - evidence) & (described < DESCRIBED)
    )
    penalty = TOO_SHORT * shortfall + DOUBTFUL * found.doubtful(sentence)
    if guides_search:  # pictures and descriptions count alike, and only a named person comes before them
        both = (text_fit + PICTURE_SCALE * described / query.spread) / 2
        priority, fit = 1.0 * named, both + ENTITY * entity - penalty
    else:  # as in the paper, the entity score decides, and the text only breaks ties
        priority, fit = (1 + entity.max()) * named + entity, text_fit - penalty

    def opened_by(ranking: Ranking, opening: int) -> Ranking:
        order = np.searchsorted(rows, ranking.rows)
        scores = found.scores(sentence, opening, style)[order]  # [clips, 4]
        total = scores @ style.s_w
        merit = np.minimum(total, total[ranking.rows != opening].max(initial=0))  # being like itself is none
        later_fit = STYLE * (merit - shortfall[order])
        ranking = replace(ranking, scores=dict(zip(SCORES, scores.T, strict=True)) | {"style_score": total})
        if guides_search:
            return replace(ranking, later_fit=later_fit + ranking.fit)
        return replace(ranking, later_fit=later_fit, priority=np.zeros(len(order)))

    rows_kept, fit, priority, weak = (values[places] for values in (rows, fit, priority, weak))
    return Ranking(query, rows_kept, fit, fit, priority, weak, opened_by=opened_by).sorted()
