"""Step 4: how long each shot plays, and which part of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise

import numpy as np

from skaldkit.editing.allocate import Allocation
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.pool import Pool
from skaldkit.editing.rank import Ranking
from skaldkit.editing.request import Request
from skaldkit.editing.rules import RUNNERS_UP, SHORTEST_CLIP_S
from skaldkit.editing.timing import Timing
from skaldkit.errors import OptionError, warn
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Clip, Sentence, Shot


def trim(allocation: Allocation, request: Request, timing: Timing) -> Edit:
    pool, sequence = allocation.pool, np.array(list(chain(*allocation.rows)))
    joins = [cut_kinds(pool, before, after).runs_on.item() for before, after in pairwise(sequence[:, None])]
    continues, leads_on = np.array([False, *joins]), np.array([*joins, False])
    durations_s = np.array(timing.durations_s)
    if request.length_s and not (request.speaks or request.voice_over):  # under speech, a last frame is held
        durations_s = _within(durations_s, np.array([pool.lengths_s[own].sum() for own in allocation.rows]))
    least_s, most_s = allocation.needs.clip_range_s
    shots_of = _Shots(pool)
    clips: list[Clip] = []
    sentences = []
    for number, (line, ranking, own) in enumerate(
        zip(request.lines, allocation.rankings, allocation.rows, strict=True)
    ):
        spare = ranking.rows[ranking.later_order] if ranking.opened_by else ranking.rows
        shots = list(shots_of([*own, *spare[~np.isin(spare, sequence)][:RUNNERS_UP]], ranking))
        here = slice(len(clips), len(clips) + len(own))
        lengths_s, whole = pool.lengths_s[own], continues[here] & leads_on[here]
        duration_s = durations_s[number]
        if not allocation.needs.exact:  # the sentence waits for its pictures
            others_s = min(least_s * (~whole).sum(), np.minimum(lengths_s[~whole], most_s).sum())
            duration_s = min(max(duration_s, lengths_s[whole].sum() + others_s), lengths_s.sum())
        filler = np.isin(own, ranking.rows[ranking.fit < ranking.floor])
        for shot, share_s in zip(
            shots, shares(_sparing(lengths_s, duration_s, filler & ~whole), duration_s, whole), strict=False
        ):
            start_s, end_s = shot.window(share_s)
            if continues[len(clips)]:
                start_s, end_s = shot.start_s, min(shot.start_s + share_s, shot.end_s)
            elif leads_on[len(clips)]:
                start_s, end_s = max(shot.end_s - share_s, shot.start_s), shot.end_s
            clips.append(Clip(shot, start_s, end_s, sentence=number, runners_up=tuple(shots[len(own) :])))
        weak = all(shot.weak for shot in shots[: len(own)])
        missing = ranking.query.missing_file(pool, own) if weak and ranking.query else ""
        sentences.append(Sentence(line.text, line.query, 0.0, float(duration_s), weak, missing))
    if files := sorted({sentence.missing for sentence in sentences} - {""}):
        warn(
            f"The script needs footage that is missing or changed: {', '.join(files)}. Put it back, or add it again."
        )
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


def _within(durations_s: np.ndarray, footage_s: np.ndarray) -> np.ndarray:
    """The same total, with sentences that have footage to spare stretched alike for those that lack it."""
    if footage_s.sum() < durations_s.sum() - 1e-6:
        raise OptionError(
            f"The shots that these options allow last {footage_s.sum():.1f} s, less than the length of "
            f"{durations_s.sum():g} s. Allow more shots for a sentence, or ask for a shorter edit."
        )
    stretches = np.sort([0, *(footage_s / durations_s)])
    totals_s = [np.minimum(stretch * durations_s, footage_s).sum() for stretch in stretches]
    return np.minimum(np.interp(durations_s.sum(), totals_s, stretches) * durations_s, footage_s)


def _sparing(lengths_s: np.ndarray, duration_s: float, filler: np.ndarray) -> np.ndarray:
    """The lengths, with shots that do not show the sentence cut down to the time that the others leave."""
    left_s = max(duration_s - lengths_s[~filler].sum(), SHORTEST_CLIP_S * filler.sum())
    lengths_s = lengths_s.copy()
    lengths_s[filler] = shares(lengths_s[filler], left_s, np.zeros(filler.sum(), bool))
    return lengths_s


class _Shots:
    """Rows of a library as Shots, each focused on the frame that suits a sentence best."""

    def __init__(self, pool: Pool) -> None:
        self._library, self._contents = pool.library, pool.contents
        self._source = cache(pool.contents.source)

    def __call__(self, rows: Sequence[int], ranking: Ranking) -> Iterator[Shot]:
        library, contents, query = self._library, self._contents, ranking.query
        ids, bounds = contents.shots.index[rows], contents.columns[rows]
        focus_s = (bounds["start_s"] + bounds["end_s"]) / 2
        if query:
            best = (library.frame_embeddings(ids) @ query.embedding).argmax(axis=1)
            focus_s = library.frame_times_s(ids)[np.arange(len(rows)), best]
        for at, (row, thumbnail) in enumerate(zip(rows, library.thumbnails(ids), strict=True)):
            shot = Shot(
                ids[at],
                self._source(contents.sources[contents.source_of[row]]),
                float(bounds["start_s"][at]),
                float(bounds["end_s"][at]),
                float(focus_s[at]),
                similarity=float(contents.embeddings[row] @ query.embedding) if query else None,
                thumbnail=thumbnail,
                take=contents.shots["take"].iat[row],
                weak=True,  # unless it is in the ranking, which a pinned shot need not be
            )
            for place in np.flatnonzero(ranking.rows == row):
                scores = {name: float(values[place]) for name, values in ranking.scores.items()}
                shot = replace(shot, scores=scores, weak=bool(ranking.weak[place]))
            yield shot
