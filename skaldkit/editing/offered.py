"""SKALD as the paper poses it: the caller offers candidates for each position, with or without text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skaldkit.editing.building import build_edit
from skaldkit.editing.choosing import MAX_CANDIDATES_PER_SHOT, Search, Slot
from skaldkit.editing.matching import SPREAD, Pool, Ranking, with_weakness
from skaldkit.editing.timing import Timing
from skaldkit.errors import LibraryError, OptionError, check_range
from skaldkit.footage.selection import Shots, rows_of, shot_ids
from skaldkit.script import MAX_SENTENCES, Line
from skaldkit.timeline.edit import Edit


def offered_edit(
    pool: Pool,
    candidates: Sequence[Shots],
    lines: Sequence[Line],
    queries: np.ndarray | None,
    timing: Timing,
    search: Search,
    *,
    allow_repeats: bool,
    exact: bool,
) -> Edit:
    """One shot from each position's candidates. With no `lines`, each plays whole."""
    check_range("The number of positions", len(candidates), 1, MAX_SENTENCES)
    if lines and len(lines) != len(candidates):
        raise OptionError(
            f"There are candidates for {len(candidates)} positions, but the script has {len(lines)} "
            "sentences. Give one sentence a position, or no script."
        )
    rankings = []
    for position, shots in enumerate(candidates):
        rows = pd.unique(rows_of(pool.contents, shot_ids(pool.contents, shots)))
        check_range(f"The number of candidates at position {position}", len(rows), 1, MAX_CANDIDATES_PER_SHOT)
        rows = rows[pool.present[rows]]
        if not len(rows):
            raise LibraryError(f"Every candidate at position {position} is missing or outside the selection.")
        fit = (
            np.zeros(len(rows))
            if queries is None
            else pool.contents.embeddings[rows] @ queries[position] / SPREAD
        )
        order = np.argsort(-fit, kind="stable")
        rankings.append(Ranking(rows[order], fit[order]))

    slots = [
        Slot(own.rows, search.text_weight * own.fit, None if allow_repeats else own.rows) for own in rankings
    ]
    chosen = search.choose(pool, slots)
    if queries is None:
        lines, timing = [Line("", "")] * len(chosen), Timing(tuple(pool.lengths_s[chosen].tolist()))
    else:
        texts, among = [line.query for line in lines], [len(own.rows) for own in rankings]
        rankings = with_weakness(pool, rankings, texts, queries, among)
    return build_edit(pool, lines, queries, rankings, [[row] for row in chosen], timing, exact=exact)
