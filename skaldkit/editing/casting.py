"""Setting shots aside for each sentence: enough to fill its time, and none that another has.

This alone makes an edit that follows the script. The search then trades these shots for others that suit as well.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.matching import SHORTEST_SHOT_S, Pool, Ranking
from skaldkit.errors import LibraryError

LONGEST_CLIP_S = 7.0  # a sentence longer than this gets a second shot even if none suits well
MARGIN = 1.0  # a shot whose fit is within this of the best suits a sentence too


@dataclass(frozen=True)
class Needs:
    """What the script asks of the footage."""

    durations_s: Sequence[float]
    shot_length_s: float
    shots_per_sentence: int | None = None  # None: as many as the time and the pace call for
    slack_s: float = 0.0  # how far a sentence's pictures may fall short of its time
    allow_repeats: bool = False

    @property
    def most_clips(self) -> int:
        """How many shots the script could use up, were they all as short as can be."""
        by_time = sum(self.durations_s) / min(SHORTEST_SHOT_S, self.shot_length_s)
        return len(self.durations_s) * (self.shots_per_sentence or 1) + int(by_time)


class Casting:
    """`rows[sentence]` are its shots in order, as places in library.shots."""

    def __init__(
        self, pool: Pool, rankings: Sequence[Ranking], needs: Needs, pins: Mapping[tuple[int, int], int]
    ) -> None:
        self.pool, self.rankings, self.needs, self.pins = pool, rankings, needs, pins
        self.rows: list[list[int]] = [[] for _ in rankings]
        self._taken = set(pins.values())
        self._least = [needs.shots_per_sentence or 1] * len(rankings)
        for sentence, place in pins:
            self._least[sentence] = max(self._least[sentence], place + 1)
        self._cast_leads()
        self.fill()
        if needs.shots_per_sentence is None:
            self._grow(self._wants_pace, self._next_for_pace)

    def recast(self, rows: Iterable[Sequence[int]]) -> None:
        self.rows = [list(own) for own in rows]
        self._taken = {row for own in self.rows for row in own}

    def is_free(self, row: int, sentence: int) -> bool:
        return row not in (self.rows[sentence] if self.needs.allow_repeats else self._taken)

    def fill(self) -> list[int]:
        """Add shots to the sentences that have too few for their time, and say which those were."""
        short = [sentence for sentence in range(len(self.rows)) if self._is_short(sentence)]
        self._grow(self._is_short, self._next_needed)
        return short

    def _cast_leads(self) -> None:
        """The best opening shots overall. A sentence that nothing shows does not take one from another."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import min_weight_full_bipartite_matching

        leads = {sentence: row for (sentence, place), row in self.pins.items() if place == 0}
        sentences = [sentence for sentence in range(len(self.rows)) if sentence not in leads]
        offers = []
        for sentence in sentences:
            ranking = self.rankings[sentence]
            free = np.flatnonzero(
                ~np.isin(ranking.rows, [] if self.needs.allow_repeats else list(self._taken))
            )
            if not len(free):
                raise self._too_few()
            fit = ranking.fit[free[: len(sentences)]].astype(float)
            worth = np.maximum(fit, ranking.weak_below) + 0.1 * fit
            offers.append((ranking.rows[free[: len(sentences)]], 1 + worth[0] - worth))
        best = [rows[0] for rows, _ in offers]
        if not self.needs.allow_repeats and len(set(best)) < len(best):
            shots, columns = np.unique(np.concatenate([rows for rows, _ in offers]), return_inverse=True)
            starts = np.cumsum([0, *(len(rows) for rows, _ in offers)])
            costs = np.round(
                1e4 * np.concatenate([costs for _, costs in offers])
            )  # it can cycle on fractions
            shape = (len(offers), max(len(offers), len(shots)))
            try:
                graph = csr_array((costs, columns.astype(np.int32), starts.astype(np.int32)), shape=shape)
                best = shots[min_weight_full_bipartite_matching(graph)[1]]
            except ValueError:
                raise self._too_few() from None
        leads |= dict(zip(sentences, map(int, best), strict=True))
        for sentence, row in leads.items():
            self._give(sentence, row)

    def _grow(
        self, wants: Callable[[int], bool], next_for: Callable[[int], tuple[float, int] | None]
    ) -> None:
        """Hand out shots, the best fit first, until no sentence `wants` more or has one to take."""
        queue: list[tuple[float, int, int]] = []

        def offer(sentence: int) -> None:
            while (pinned := self.pins.get((sentence, len(self.rows[sentence])))) is not None:
                self._give(sentence, pinned)
            if wants(sentence) and (found := next_for(sentence)):
                heapq.heappush(queue, (-found[0], sentence, found[1]))

        for sentence in range(len(self.rows)):
            offer(sentence)
        while queue:
            _, sentence, row = heapq.heappop(queue)
            if self.needs.allow_repeats or row not in self._taken:
                self._give(sentence, row)
            offer(sentence)

    def _give(self, sentence: int, row: int) -> None:
        self.rows[sentence].append(row)
        self._taken.add(row)

    def _is_short(self, sentence: int) -> bool:
        rows, needs = self.rows[sentence], self.needs
        if len(rows) < self._least[sentence]:
            return True
        return needs.shots_per_sentence is None and self._lacking_s(sentence) > needs.slack_s + 1e-6

    def _lacking_s(self, sentence: int) -> float:
        return self.needs.durations_s[sentence] - self.pool.lengths_s[self.rows[sentence]].sum()

    def _wants_pace(self, sentence: int) -> bool:
        return len(self.rows[sentence]) < round(self.needs.durations_s[sentence] / self.needs.shot_length_s)

    def _next_needed(self, sentence: int) -> tuple[float, int]:
        ranking, own = self.rankings[sentence], self.rows[sentence]
        places = self.free_places(sentence)
        if not len(places) and self.needs.allow_repeats:
            places = np.array([len(own) % len(ranking.rows)])
        if not len(places):
            raise self._too_few()
        return float(ranking.later_fit[places[0]]), int(ranking.rows[places[0]])

    def _next_for_pace(self, sentence: int) -> tuple[float, int] | None:
        """A further shot is worth having only if it suits the sentence and brings a new picture."""
        ranking, own = self.rankings[sentence], self.rows[sentence]
        places = self.free_places(sentence)
        cuts = cut_kinds(self.pool, np.array(own[-1:]), ranking.rows[places])
        suits = ranking.fit[places] >= ranking.fit[0] - MARGIN
        if self.needs.durations_s[sentence] / len(own) > max(LONGEST_CLIP_S, self.needs.shot_length_s):
            places = places[~cuts.jump[0]]
        else:
            places = places[suits & cuts.fresh[0]]
        return (float(ranking.later_fit[places[0]]), int(ranking.rows[places[0]])) if len(places) else None

    def free_places(self, sentence: int, most: int = 16) -> np.ndarray:
        """Where in its ranking a sentence's best later shots are, of those that nobody has."""
        ranking, places = self.rankings[sentence], []
        for place in ranking.later_order:
            if self.is_free(ranking.rows[place], sentence):
                places.append(place)
                if len(places) == most:
                    break
        return np.array(places, int)

    def _too_few(self) -> LibraryError:
        lengths_s, name = self.pool.lengths_s[self.pool.usable()], self.pool.library.path.name
        if not len(lengths_s):
            return LibraryError(
                f"{name} holds no usable shot, only black frames, title cards and flashes. "
                "Add footage, or ask for them: [a title card] What to say."
            )
        needed = sum(
            max(
                least,
                len(rows) + (0 if self.needs.shots_per_sentence else self._more(sentence, lengths_s.mean())),
            )
            for sentence, (least, rows) in enumerate(zip(self._least, self.rows, strict=True))
        )
        return LibraryError(
            f"{name} holds {len(lengths_s):,} usable shots ({lengths_s.sum():,.0f} s), but this script needs "
            f"{max(needed, len(lengths_s) + 1):,} ({sum(self.needs.durations_s):,.0f} s). "
            "Add footage, shorten the script, or pass allow_repeats=True (--allow-repeats)."
        )

    def _more(self, sentence: int, length_s: float) -> int:
        return max(0, math.ceil((self._lacking_s(sentence) - self.needs.slack_s) / length_s))
