"""Step 4: how long each shot plays, and which part of it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from skaldkit.editing.allocate import Allocation
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.request import Request
from skaldkit.editing.rules import RUNNERS_UP, SHORTEST_CLIP_S
from skaldkit.errors import OptionError, warn
from skaldkit.footage.library import top
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Clip, Sentence, Shot


def trim(allocation: Allocation, request: Request) -> Edit:
    pool, sequence = allocation.pool, np.array(list(chain(*allocation.rows)))
    joins = [
        cut_kinds(pool.contents, before, after).runs_on.item()
        for before, after in pairwise(sequence[:, None])
    ]
    continues, leads_on = np.array([False, *joins]), np.array([*joins, False])
    durations_s = allocation.durations_s
    if request.length_s and not (request.speaks or request.voice_over):  # under speech, a last frame is held
        durations_s = _within(durations_s, np.array([pool.lengths_s[own].sum() for own in allocation.rows]))
    clips: list[Clip] = []
    sentences = []
    for number, (line, own) in enumerate(zip(request.lines, allocation.rows, strict=True)):
        ranking, here = allocation.rankings[number], slice(len(clips), len(clips) + len(own))
        shares_s = _shares_s(allocation, number, durations_s[number], continues[here] & leads_on[here])
        spare = ranking.rows[ranking.later_order] if ranking.scores else ranking.rows
        spare = spare[~np.isin(spare, sequence)][:RUNNERS_UP].tolist()
        shots = list(_shots(allocation, number, own + spare, [*shares_s, *[shares_s.mean()] * len(spare)]))
        for shot, share_s in zip(shots, shares_s, strict=False):
            start_s, end_s = shot.window(share_s)
            if continues[len(clips)]:
                start_s, end_s = shot.start_s, min(shot.start_s + share_s, shot.end_s)
                shot = replace(shot, weak=shot.weak and (len(clips) == here.start or clips[-1].shot.weak))
            elif leads_on[len(clips)]:
                start_s, end_s = max(shot.end_s - share_s, shot.start_s), shot.end_s
            clips.append(Clip(shot, start_s, end_s, sentence=number, runners_up=tuple(shots[len(own) :])))
        weak = all(clip.shot.weak for clip in clips[here])
        missing = _missing_file(allocation, number) if weak else ""
        sentences.append(
            Sentence.of(line, duration_s=float(durations_s[number]), weak_match=weak, missing=missing)
        )
    if files := sorted({sentence.missing for sentence in sentences} - {""}):
        warn(
            f"The script needs footage that is missing or changed: {', '.join(files)}. Put it back, or add it again."
        )
    clock = allocation.rankings[0].clock
    if request.order == "footage" and clock is not None and (back := (np.diff(clock[sequence]) < 0).sum()):
        warn(
            f"The edit goes back in time at {back} of its cuts, for a pin or because a sentence's stretch of "
            "footage ran out. Ask for a shorter edit or for fewer shots."
        )
    order: Any = "free" if clock is None else "footage"
    return Edit(tuple(clips), tuple(sentences), order=order)


def _shares_s(allocation: Allocation, sentence: int, duration_s: float, whole: np.ndarray) -> np.ndarray:
    """How long each of a sentence's shots plays. Spoiled moments and weak shots get only what is left over."""
    own, ranking, needs = allocation.rows[sentence], allocation.rankings[sentence], allocation.needs
    lengths_s = allocation.pool.lengths_s[own]
    if not np.isfinite(duration_s):
        return allocation.pool.contents.lengths_s[own]
    clean_s = np.where(whole | needs.keeps_pace, lengths_s, list(map(allocation.moments.clean_s, own)))
    if not needs.exact:  # the sentence waits for its pictures, or gives up its pause
        least_s, most_s = needs.clip_range_s
        waited_s = lengths_s[whole].sum() + min(
            least_s * (~whole).sum(), clean_s[~whole].clip(max=most_s).sum()
        )
        duration_s = max(waited_s, min(duration_s, max(duration_s - needs.slack_s, clean_s.sum())))
    filler = np.isin(own, ranking.rows[ranking.weak]) & ~whole & (not needs.keeps_pace)
    given_s = shares(np.where(filler, clean_s.clip(max=SHORTEST_CLIP_S), clean_s), duration_s, whole)
    for limits_s in (clean_s, lengths_s):
        given_s += shares(limits_s - given_s, max(0, duration_s - given_s.sum()), np.zeros_like(whole))
    return given_s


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
            f"{durations_s.sum():g} s. Allow more or longer shots, or ask for a shorter edit."
        )
    stretches = np.sort([0, *(footage_s / durations_s)])
    totals_s = [np.minimum(stretch * durations_s, footage_s).sum() for stretch in stretches]
    return np.minimum(np.interp(durations_s.sum(), totals_s, stretches) * durations_s, footage_s)


def _shots(allocation: Allocation, sentence: int, rows: list[int], shares_s: list[float]) -> Iterator[Shot]:
    """Rows of the library as Shots, each focused on the part that suits the sentence best."""
    ranking = allocation.rankings[sentence]
    query = ranking.query
    for row, share_s in zip(rows, shares_s, strict=True):
        places = np.flatnonzero(ranking.rows == row)  # none, for a shot that only a pin brought in
        yield replace(
            allocation.pool.shot(row),
            focus_s=allocation.moments.focus_s(row, share_s, None if ranking.vague else query),
            similarity=float(query.similarity(query.fit([row]))[0]) if query else None,
            scores={
                name: float(values[place]) for name, values in ranking.scores.items() for place in places
            },
            weak=bool(ranking.weak[places].all()),
        )


def _missing_file(allocation: Allocation, sentence: int) -> str:
    """The file that would show a sentence better than its shots do, if that is not on disk."""
    pool, query = allocation.pool, allocation.rankings[sentence].query
    if not query or not len(pool.missing):
        return ""
    rows = np.union1d(pool.usable(query.text), pool.missing)
    best = rows[top(query.fit(rows), 32)]
    return pool.path(best[0]) if best[0] in pool.missing and query.evidence(best, len(rows)) >= 0 else ""
