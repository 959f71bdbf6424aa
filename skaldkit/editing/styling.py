"""An edit in a style: CMVE's rankings become shots, as they stand or as the guide of SKALD's search."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from skaldkit.cmve import SCORES, Style, Vision
from skaldkit.cmve.relevance import PICTURE_SCALE, UNRELATED_PICTURE
from skaldkit.cmve.shortlist import Shortlist, shortlist
from skaldkit.cmve.style import MAX_CLIPS_PER_SENTENCE
from skaldkit.editing.building import SHORTEST_CLIP_S, build_edit
from skaldkit.editing.casting import Casting, Needs
from skaldkit.editing.choosing import Search
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.matching import SPREAD, Pool, Ranking, is_copy
from skaldkit.editing.timing import Timing
from skaldkit.editing.weakness import BEST_FEW, weak_similarities
from skaldkit.errors import LibraryError, check_range, check_whole, warn
from skaldkit.footage.takes import LONGEST_SHOT_S
from skaldkit.script import Line
from skaldkit.timeline.edit import MAX_LENGTH_S, Edit

MAX_VIDEOS = 10_000
PACE_TOLERANCE = 0.15  # a clip may be this much longer or shorter than the style's
DESCRIBED = 0.6  # a description this close to a sentence is no weak match, whatever CLIP sees
# What things are worth, in standard deviations of a sentence's CLIP similarity.
NAMED = 100.0  # showing somebody whom the sentence itself names, which comes before all else
ENTITY = 4.0  # a unit of the entity score
STYLE = 4.0  # a unit of the weighted four scores, in the search
DOUBTFUL = 8.0  # lost where a name rests on a face that only just matched
TOO_SHORT = 3.0  # lost by a shot of no length, and in proportion by any that is shorter than its clip
_OUTRIGHT = 500.0  # the paper's entity score comes before any similarity


@dataclass(frozen=True)
class Rules:
    """The paper's film rules and constraints."""

    max_shots_per_sentence: int | Literal["style"] | None = None
    min_shot_s: float = 0.0
    min_video_s: float = 0.0
    max_videos: int | None = None

    def __post_init__(self) -> None:
        if self.max_shots_per_sentence is not None and self.max_shots_per_sentence != "style":
            check_whole("max_shots_per_sentence", self.max_shots_per_sentence, 1, MAX_CLIPS_PER_SENTENCE)
        check_range("min_shot_s", self.min_shot_s, 0, LONGEST_SHOT_S)
        check_range("min_video_s", self.min_video_s, 0, MAX_LENGTH_S)
        if self.max_videos is not None:
            check_whole("max_videos", self.max_videos, 1, MAX_VIDEOS)


def styled_edit(
    pool: Pool,
    lines: Sequence[Line],
    queries: np.ndarray,
    timing: Timing,
    needs: Needs,
    pins: Mapping[tuple[int, int], int],
    *,
    style: Style,
    rules: Rules,
    vision: Vision,
    search: Search | None,
    exact: bool,
) -> Edit:
    """CMVE's edit or, given a `search`, SKALD's under the style's guidance."""
    most = rules.max_shots_per_sentence
    most = max(1, round(style.clips_per_sentence)) if most == "style" else most
    counts = clip_counts(needs, most, exact=exact)
    usable = _usable(pool, lines, rules)
    found = shortlist(
        pool.library,
        np.unique(np.concatenate(list({id(rows): rows for rows in usable}.values()))),
        lines,
        queries,
        vision,
        max_videos=rules.max_videos,
        wanted_shots=2 * sum(counts),
        wanted_s=2 * sum(needs.durations_s),
        pinned=pins.values(),
    )
    least_s = 0.0 if exact else (1 - PACE_TOLERANCE) * needs.shot_length_s
    if needs.shots_per_sentence:  # which comes before the pace
        least_s = min(least_s, SHORTEST_CLIP_S)
    clips_s = np.maximum(least_s, np.subtract(needs.durations_s, needs.slack_s) / counts)
    ranker = _Ranker(pool, found, style, lines, queries, usable, clips_s, guided=search is not None)
    sentences = range(len(lines))
    try:
        openings = [ranker.openings(sentence) for sentence in sentences]
        leads = [own[0] for own in Casting(pool, openings, replace(needs, shots_per_sentence=1), pins).rows]
        rankings = [ranker.followers(sentence, leads[sentence]) for sentence in sentences]
        fixed = {**pins, **{(sentence, 0): lead for sentence, lead in enumerate(leads)}}
        casting = _PacedCasting(pool, rankings, needs, fixed, counts, most)
        if search is not None:
            casting.pins = pins  # the search may open on another shot that suits as well
            search.improve(casting)
    except LibraryError as error:
        if rules == Rules(rules.max_shots_per_sentence):
            raise
        raise LibraryError(
            f"Only {len(found.clips.rows):,} shots meet max_videos, min_video_s and min_shot_s, too few for "
            "this script. Loosen them, shorten the script, or pass allow_repeats=True (--allow-repeats)."
        ) from error

    rows = casting.rows
    if not exact:  # a sentence waits for its pictures, so that short sentences do not hurry a slow style
        longest_s = (1 + PACE_TOLERANCE) * needs.shot_length_s
        paced_s = [min(least_s * len(own), np.minimum(pool.lengths_s[own], longest_s).sum()) for own in rows]
        timing = replace(timing, durations_s=tuple(np.maximum(timing.durations_s, paced_s).tolist()))
    if (lacking := sum(counts) - sum(map(len, rows))) > sum(counts) / 4:
        warn(
            f"The style's pace calls for {lacking:,} more shots than the footage offers, so the edit cuts "
            "more slowly. Add footage, or pass allow_repeats=True (--allow-repeats)."
        )
    rankings = [ranker.followers(sentence, rows[sentence][0], also=rows[sentence]) for sentence in sentences]
    edit = build_edit(pool, lines, queries, rankings, rows, timing, exact=True)
    flagged = (replace(own, weak_match=ranker.is_weak(at, rows[at])) for at, own in enumerate(edit.sentences))
    return replace(edit, sentences=tuple(flagged))


def clip_counts(needs: Needs, most: int | None, *, exact: bool) -> list[int]:
    """How many clips each sentence needs for the pace. Where times are exact, rounding evens out."""
    counts, owed = [], 0.0
    for duration_s in needs.durations_s:
        ideal = duration_s / needs.shot_length_s
        count = round(ideal + owed) if exact else max(round(ideal), math.ceil(ideal / (1 + PACE_TOLERANCE)))
        counts.append(needs.shots_per_sentence or max(1, min(count, most or count)))
        owed = float(np.clip(owed + ideal - counts[-1], -1, 1))
    return counts


def _usable(pool: Pool, lines: Sequence[Line], rules: Rules) -> list[np.ndarray]:
    """The rows open to each sentence. Sentences with the same rows share one array."""
    contents = pool.contents
    ends_s = np.zeros(len(contents.sources))
    np.maximum.at(ends_s, contents.source_of, contents.columns["end_s"])
    long_enough = (ends_s[contents.source_of] >= rules.min_video_s) & (pool.lengths_s >= rules.min_shot_s)
    offered = [pool.usable(line.query) for line in lines]
    kept = {key: rows[long_enough[rows]] for key, rows in {id(rows): rows for rows in offered}.items()}
    if not all(map(len, kept.values())):
        raise LibraryError(
            f"{pool.library.path.name} holds no usable shot of {rules.min_shot_s:g} s or more in a video "
            f"of {rules.min_video_s:g} s or more. Lower min_shot_s and min_video_s, or add footage."
        )
    return [kept[id(rows)] for rows in offered]


class _Ranker:
    """Step 6: which clip opens a sentence, and which follow it."""

    def __init__(
        self,
        pool: Pool,
        found: Shortlist,
        style: Style,
        lines: Sequence[Line],
        queries: np.ndarray,
        usable: Sequence[np.ndarray],
        clips_s: np.ndarray,
        *,
        guided: bool,
    ) -> None:
        self.found, self.style, self.usable, self.guided = found, style, usable, guided
        self.rows = rows = found.clips.rows
        self.similarity = queries @ pool.contents.embeddings[rows].T  # [sentences, clips]
        self.shortfall = np.maximum(0, 1 - pool.lengths_s[rows] / clips_s[:, None])  # [sentences, clips]
        self.copies = is_copy(pool, rows, among=2048)
        best = [pool.contents.embeddings[rows[np.argsort(-own)[:BEST_FEW]]] for own in self.similarity]
        texts, among = [line.query for line in lines], list(map(len, usable))
        self.weak_below = weak_similarities(pool.library, texts, queries, best, among)

    def openings(self, sentence: int) -> Ranking:
        """The highest entity score comes first, and CLIP's similarity breaks ties."""
        return self._ranking(sentence, self._suitability(sentence), {})

    def followers(self, sentence: int, lead: int, also: Sequence[int] = ()) -> Ranking:
        """The clips by their four scores against the one that opens the sentence."""
        scores = self.found.scores(sentence, lead, self.style)
        total, is_lead = scores @ self.style.s_w, self.rows == lead
        if self.guided:  # being like itself is no merit of the opening shot
            merit = np.minimum(total, total[~is_lead].max(initial=0))
            fit = self._suitability(sentence) + STYLE * (merit - self.shortfall[sentence] * ~is_lead)
        else:
            fit = total - self.shortfall[sentence]
            fit[is_lead] = fit.max() + 1
        columns = {**dict(zip(SCORES, scores.T, strict=True)), "style_score": total}
        return self._ranking(sentence, fit, columns, also)

    def is_weak(self, sentence: int, rows: Sequence[int]) -> bool:
        """Whether a sentence lacks the people whom it names, or else anything that shows it."""
        own = np.isin(self.rows, rows)
        if self.found.named(sentence):
            return not self.found.shows_named(sentence)[own].any()
        shown = self.similarity[sentence, own].max() >= self.weak_below[sentence]
        return not (shown or self.found.described[sentence, own].max() >= DESCRIBED)

    def _suitability(self, sentence: int) -> np.ndarray:
        found, similarity = self.found, self.similarity[sentence]
        if self.guided:
            similarity = (similarity + UNRELATED_PICTURE + PICTURE_SCALE * found.described[sentence]) / 2
        people = ENTITY * found.entity(sentence, self.style) + NAMED * found.shows_named(sentence)
        faults = TOO_SHORT * self.shortfall[sentence] + DOUBTFUL * found.doubtful(sentence)
        return (1 if self.guided else _OUTRIGHT) * people + similarity / SPREAD - faults

    def _ranking(
        self, sentence: int, fit: np.ndarray, scores: Mapping[str, np.ndarray], also: Sequence[int] = ()
    ) -> Ranking:
        offered = np.isin(self.rows, self.usable[sentence]) & ~self.copies | np.isin(self.rows, also)
        order = np.flatnonzero(offered)[np.argsort(-fit[offered], kind="stable")]
        return Ranking(self.rows[order], fit[order], {name: values[order] for name, values in scores.items()})


class _PacedCasting(Casting):
    """Step 7: clips are taken in their order, as many as the pace calls for, passing over any that jump."""

    def __init__(
        self,
        pool: Pool,
        rankings: Sequence[Ranking],
        needs: Needs,
        pins: Mapping[tuple[int, int], int],
        counts: Sequence[int],
        most: int | None,
    ) -> None:
        self._counts, self._most = counts, most or math.inf
        super().__init__(pool, rankings, needs, pins)

    def _is_short(self, sentence: int) -> bool:
        count = len(self.rows[sentence])
        return count < max(self._most, self._least[sentence]) and super()._is_short(sentence)

    def _wants_pace(self, sentence: int) -> bool:
        return len(self.rows[sentence]) < self._counts[sentence]

    def _next_needed(self, sentence: int) -> tuple[float, int]:
        return self._next_for_pace(sentence) or super()._next_needed(sentence)

    def _next_for_pace(self, sentence: int) -> tuple[float, int] | None:
        """Where shots are scarce, the sentences with the fewest choose first, and of those the best fit."""
        ranking, own = self.rankings[sentence], self.rows[sentence]
        places = self.free_places(sentence, most=64)
        cuts = cut_kinds(self.pool, np.array(own[-1:]), ranking.rows[places])
        for place in places[~cuts.jump[0] & ~cuts.runs_on[0]][:1]:
            return float(ranking.fit[place]) - _OUTRIGHT * len(own), int(ranking.rows[place])
        return None
