"""From the shots chosen for each sentence to an Edit: how long each plays, and which part of it."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from skaldkit.editing.casting import MARGIN
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.matching import Pool, Ranking
from skaldkit.editing.timing import Timing
from skaldkit.script import Line
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Clip, Sentence, Shot

RUNNERS_UP = 5
SHORTEST_CLIP_S = 1.2  # where the timing is free, a sentence grows so that its clips last this long


def build_edit(
    pool: Pool,
    lines: Sequence[Line],
    queries: np.ndarray | None,
    rankings: Sequence[Ranking],
    rows: Sequence[Sequence[int]],
    timing: Timing,
    *,
    exact: bool,
) -> Edit:
    """`queries` are the lines' embeddings. Unless the timing is `exact`, it bends a little to the footage."""
    sequence = [row for own in rows for row in own]
    used = set(sequence)
    joins = [bool(cut_kinds(pool, np.array([a]), np.array([b])).runs_on[0, 0]) for a, b in pairwise(sequence)]
    continues, leads_on = np.array([False, *joins]), np.array([*joins, False])
    shots_of = _Shots(pool)
    clips: list[Clip] = []
    sentences = []
    for number, (line, ranking, own, duration_s) in enumerate(
        zip(lines, rankings, rows, timing.durations_s, strict=True)
    ):
        others = [row for row in ranking.rows[: len(used) + RUNNERS_UP].tolist() if row not in used][
            :RUNNERS_UP
        ]
        shots = shots_of([*own, *others], ranking, None if queries is None else queries[number])
        here = slice(len(clips), len(clips) + len(own))
        lengths_s, whole = pool.lengths_s[list(own)], continues[here] & leads_on[here]
        if not exact:
            others_s = np.minimum(lengths_s[~whole], SHORTEST_CLIP_S).sum()
            duration_s = max(duration_s, lengths_s[whole].sum() + others_s)
        filler = np.isin(own, ranking.rows[ranking.fit < ranking.weak_below])
        lengths_s = _sparing(lengths_s, duration_s, filler & ~whole)
        for shot, share_s in zip(shots, shares(lengths_s, duration_s, whole), strict=False):
            start_s, end_s = shot.window(share_s)
            if continues[len(clips)]:
                start_s, end_s = shot.start_s, min(shot.start_s + share_s, shot.end_s)
            elif leads_on[len(clips)]:
                start_s, end_s = max(shot.end_s - share_s, shot.start_s), shot.end_s
            clips.append(Clip(shot, start_s, end_s, sentence=number, runners_up=tuple(shots[len(own) :])))
        sentences.append(Sentence(line.text, line.query, 0.0, duration_s, _is_weak(ranking, own)))
    return Edit((), tuple(sentences), timing.sounds, library=pool.library.path).with_clips(clips)


def shares(lengths_s: np.ndarray, duration_s: float, whole: np.ndarray) -> np.ndarray:
    """Divide a time evenly among shots, none getting more than its length. The `whole` play in full if they can."""
    given_s = np.zeros(len(lengths_s))
    if lengths_s[whole].sum() <= duration_s - SHORTEST_CLIP_S / 2 * (~whole).sum() + 1e-9:
        given_s[whole] = lengths_s[whole]
    waiting = [at for at in np.argsort(lengths_s, kind="stable") if not given_s[at]]
    for done, at in enumerate(waiting):
        given_s[at] = min(lengths_s[at], (duration_s - given_s.sum()) / (len(waiting) - done))
    return given_s


def _sparing(lengths_s: np.ndarray, duration_s: float, filler: np.ndarray) -> np.ndarray:
    """The lengths, with shots that do not show the sentence cut down to the time that the others leave."""
    left_s = max(duration_s - lengths_s[~filler].sum(), SHORTEST_CLIP_S * filler.sum())
    lengths_s = lengths_s.copy()
    lengths_s[filler] = shares(lengths_s[filler], left_s, np.zeros(filler.sum(), bool))
    return lengths_s


def _is_weak(ranking: Ranking, own: Sequence[int]) -> bool:
    """Nothing shows the sentence, or what does has all gone to other sentences."""
    shown = ranking.fit[np.isin(ranking.rows, own)].max(initial=-np.inf)
    return bool(
        ranking.fit[0] < ranking.weak_below or shown < min(ranking.weak_below, ranking.fit[0] - MARGIN)
    )


class _Shots:
    """Rows of a library as Shots, each focused on the frame that suits a query best."""

    def __init__(self, pool: Pool) -> None:
        self._library, self._contents = pool.library, pool.contents
        self._source = cache(pool.contents.source)

    def __call__(self, rows: list[int], ranking: Ranking, query: np.ndarray | None) -> list[Shot]:
        library, contents = self._library, self._contents
        ids, bounds = contents.shots.index[rows], contents.columns[rows]
        focus_s = (bounds["start_s"] + bounds["end_s"]) / 2
        if query is not None:
            best = (library.frame_embeddings(ids) @ query).argmax(axis=1)
            focus_s = library.frame_times_s(ids)[np.arange(len(rows)), best]
        shots = []
        for at, (row, thumbnail) in enumerate(zip(rows, library.thumbnails(ids), strict=True)):
            places = np.flatnonzero(ranking.rows == row)  # none, for a shot that was pinned
            shots.append(
                Shot(
                    ids[at],
                    self._source(contents.sources[contents.source_of[row]]),
                    float(bounds["start_s"][at]),
                    float(bounds["end_s"][at]),
                    float(focus_s[at]),
                    None if query is None else float(contents.embeddings[row] @ query),
                    {
                        name: float(values[place])
                        for name, values in ranking.scores.items()
                        for place in places
                    },
                    thumbnail,
                    contents.shots["take"].iat[row],
                )
            )
        return shots
