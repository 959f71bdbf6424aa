"""Step 2: give each sentence enough shots for its time, and none that another has.

This alone makes an edit that follows the script.
"""

import heapq
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from skaldkit.cmve.style import MAX_CLIPS_PER_SENTENCE
from skaldkit.coherence.assignment import assign
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.moments import Moments
from skaldkit.editing.needs import Needs
from skaldkit.editing.pool import Pool
from skaldkit.editing.rank import Ranking
from skaldkit.editing.rules import BORROWED_S, BORROWED_SHARE, MARGIN
from skaldkit.errors import LibraryError, OptionError, SkaldError, warn

_PATIENCE = 8  # a sentence that is outbid this often takes what is left, or many would bid for ever


class Allocation:
    """`rows[sentence]` are its shots in order, and `durations_s[sentence]` is how long they are on screen."""

    def __init__(self, pool: Pool, rankings: Sequence[Ranking], needs: Needs) -> None:
        self.pool, self.needs, self.moments, self._unopened = pool, needs, Moments(pool), rankings
        self._least = [needs.shots_per_sentence or 1] * len(rankings)
        for sentence, place in needs.pins:
            self._least[sentence] = max(self._least[sentence], place + 1)
        try:
            self._start(frugal=False)
        except LibraryError:
            self._start(frugal=True)
        self._grow(lambda sentence: len(self.rows[sentence]) < needs.counts[sentence], needed=False)
        if (
            needs.keeps_pace
            and (lacking := sum(needs.counts) - sum(map(len, self.rows))) > sum(needs.counts) / 4
        ):
            warn(
                f"The style's pace calls for {lacking:,} more shots than the footage offers, so the edit cuts "
                "more slowly. Add footage, or pass allow_repeats=True (--allow-repeats)."
            )

    def _start(self, *, frugal: bool) -> None:
        """Where footage is scarce, a `frugal` sentence uses all of the shots that it has before it takes another."""
        self.rankings, self._frugal = list(self._unopened), frugal
        self.rows: list[list[int]] = [[] for _ in self.rankings]
        self.durations_s = np.array(self.needs.durations_s, float)
        self._moved_s = np.zeros(len(self.rows) + 1)  # how far the cut before each sentence is from its words
        self._taken = np.zeros(len(self.pool.lengths_s), bool)
        self._taken[list(self.needs.pins.values())] = True
        self.replace({sentence: [row] for sentence, row in self._openings().items()})
        self.fill()

    def replace(self, rows: Mapping[int, list[int]]) -> None:
        """Give some sentences other shots."""
        self._taken[[row for sentence in rows for row in self.rows[sentence]]] = False
        for sentence, own in rows.items():
            self.rows[sentence], self._taken[own] = own, True
            self.rankings[sentence] = self._unopened[sentence].after(own[0])

    def fill(self) -> list[int]:
        """Find time or shots for the sentences that have too little, and say which of them got a shot."""
        counts = list(map(len, self.rows))
        self._grow(self._is_short, needed=True)
        for sentence, own in enumerate(self.rows if self.needs.risks_flashes else []):
            wanted_s = len(own) * self.needs.shortest_s - self.durations_s[sentence]
            self._borrow(sentence, min(wanted_s, -self._lacking_s(sentence)), longer=True)
        return [sentence for sentence, own in enumerate(self.rows) if len(own) > counts[sentence]]

    def drop_flashes(self) -> None:
        """Take away last shots that would only flash by, where search has found longer ones before them."""
        for sentence, own in enumerate(self.rows if self.needs.risks_flashes else []):
            following = np.array(
                [row for later in self.rows[sentence + 1 : sentence + 2] for row in later[:1]], int
            )
            while (
                len(own) > self._least[sentence]
                and self.pool.lengths_s[own[:-1]].sum() >= self.durations_s[sentence] - 1e-6
                and self.durations_s[sentence] < len(own) * self.needs.shortest_s
                and not cut_kinds(self.pool.contents, np.array(own[-2:-1]), following).jump.any()
            ):
                self._taken[own.pop()] = False

    def free_places(self, sentence: int, most: int) -> np.ndarray:
        """Where in its ranking a sentence's best later shots are, of those that nobody has."""
        order = self.rankings[sentence].later_order
        rows = self.rankings[sentence].rows[order]
        return order[
            ~(np.isin(rows, self.rows[sentence]) if self.needs.allow_repeats else self._taken[rows])
        ][:most]

    def _openings(self) -> dict[int, int]:
        """A first shot for each. If two want the same, it goes to the one with the poorer second choice."""
        openings = {sentence: row for (sentence, place), row in self.needs.pins.items() if place == 0}
        sentences = [sentence for sentence in range(len(self.rows)) if sentence not in openings]
        shots, costs, priorities = [], [], []
        for ranking in (self.rankings[sentence] for sentence in sentences):
            free = np.flatnonzero(self.needs.allow_repeats | ~self._taken[ranking.rows])[: len(sentences)]
            if not len(free):
                raise self._too_few()
            fit = ranking.fit[free] * (0.1 if ranking.weak.all() else 1.0)  # what nothing shows gives way
            shots.append(ranking.rows[free])
            costs.append(-fit)
            priorities.append(ranking.priority[free])
        # A hundredth of priority beats any fit.
        outright = 100 * (1 + max((np.ptp(own) for own in costs), default=0))
        costs = [own - outright * priority for own, priority in zip(costs, priorities, strict=True)]
        chosen = [own[0] for own in shots] if self.needs.allow_repeats or not shots else assign(shots, costs)
        if chosen is None:
            raise self._too_few()
        return openings | dict(zip(sentences, map(int, chosen), strict=True))

    def _grow(self, wants: Callable[[int], bool], *, needed: bool) -> None:
        """Hand out shots, the best fit first, until no sentence `wants` more or has one to take."""
        bids: list[tuple[int, float, float, int, int]] = []
        outbid = [0] * len(self.rows)

        def bid(sentence: int) -> None:
            own, ranking = self.rows[sentence], self.rankings[sentence]
            while (pinned := self.needs.pins.get((sentence, len(own)))) is not None:
                own.append(pinned)
            if wants(sentence) and (place := self._next(sentence, needed)) is not None:
                # To keep a pace where shots are scarce, the sentences with the fewest choose first.
                turn = -1 if outbid[sentence] >= _PATIENCE else len(own) * self.needs.keeps_pace
                claim = (turn, -float(ranking.priority[place]), -float(ranking.later_fit[place]))
                heapq.heappush(bids, (*claim, sentence, int(ranking.rows[place])))

        for sentence in range(len(self.rows)):
            bid(sentence)
        while bids:
            *_, sentence, row = heapq.heappop(bids)
            if self.needs.allow_repeats or not self._taken[row]:
                self.rows[sentence].append(row)
                self._taken[row], outbid[sentence] = True, 0
            else:
                outbid[sentence] += 1
            bid(sentence)

    def _next(self, sentence: int, needed: bool) -> int | None:
        """The place in its ranking of a sentence's next shot. A poor one comes only after all else."""
        ranking, own, needs = self.rankings[sentence], self.rows[sentence], self.needs
        if len(own) == MAX_CLIPS_PER_SENTENCE:
            raise OptionError(
                f"Sentence {sentence} would need more than the limit of {MAX_CLIPS_PER_SENTENCE} clips to last "
                f"{needs.durations_s[sentence]:,.0f} s. Write more sentences, or ask for a shorter edit."
            )
        free = self.free_places(sentence, 64 if needs.keeps_pace else 16)
        if len(own) >= self._least[sentence] or needs.keeps_pace:
            good = self._good(sentence, free[:0] if self._frugal and needed else free, needed)
            if len(good) or not needed:
                return good[0] if len(good) else None
            # Rather than a poor shot: time from a neighbour, and then the spoiled moments of its own shots too.
            for spoiled in (False, True) if len(own) >= self._least[sentence] else ():
                if self._borrow(sentence, self._lacking_s(sentence, spoiled=spoiled)):
                    return None
        if not len(free) and not needs.allow_repeats:
            raise self._too_few()
        return free[0] if len(free) else len(own) % len(ranking.rows)  # all are in use, so go round again

    def _good(self, sentence: int, free: np.ndarray, needed: bool) -> np.ndarray:
        """Those of the places `free` that are worth cutting to."""
        ranking, own, needs = self.rankings[sentence], self.rows[sentence], self.needs
        cuts = cut_kinds(self.pool.contents, np.array(own[-1:]), ranking.rows[free])
        if needs.keeps_pace:
            return free[~cuts.jump[0] & ~cuts.runs_on[0]]
        has_room = not needs.exact or self.durations_s[sentence] >= (len(own) + 1) * needs.shortest_s
        lasts = has_room & (self.pool.lengths_s[ranking.rows[free]] >= needs.shortest_s)
        suits = lasts & (ranking.priority[free] >= ranking.priority[0])
        if needed:
            near = ~ranking.weak[free] | (ranking.later_fit[free] >= ranking.later_fit.max() - MARGIN)
            return free[cuts.runs_on[0] | (suits & near & ~cuts.jump[0])]
        return free[suits & cuts.fresh[0] & (ranking.fit[free] >= ranking.fit[0] - MARGIN)]

    def _borrow(self, sentence: int, seconds: float, *, longer: bool = False) -> bool:
        """Shorten a sentence's pictures by `seconds`, or make them `longer`, if its neighbours can make up for it."""
        wanted_s, moves = seconds, []
        for cut, other in [(sentence + 1, sentence + 1), (sentence, sentence - 1)]:
            if wanted_s > 1e-6 and 0 <= other < len(self.rows) and cut not in self.needs.fixed_cuts:
                direction = (1 if longer else -1) * (other - sentence)  # later, or earlier
                spoken_s = min(self.needs.durations_s[sentence], self.needs.durations_s[other])
                leeway_s = min(BORROWED_S, BORROWED_SHARE * spoken_s) - direction * self._moved_s[cut]
                least_s = len(self.rows[other]) * self.needs.shortest_s
                spare_s = (
                    self.durations_s[other] - least_s
                    if longer
                    else -self._lacking_s(other) - self.needs.slack_s
                )
                moves.append((cut, direction * max(0, min(wanted_s, leeway_s, spare_s))))
                wanted_s -= abs(moves[-1][1])
        if wanted_s > 1e-6 and not longer:  # half a cure for a shortage is none
            return False
        for cut, by_s in moves:
            self._moved_s[cut] += by_s
            self.durations_s[[cut - 1, cut]] += by_s, -by_s
        return True

    def _is_short(self, sentence: int) -> bool:
        count, needs = len(self.rows[sentence]), self.needs
        may_grow = needs.shots_per_sentence is None and count < (needs.most or math.inf)
        return count < self._least[sentence] or (may_grow and self._lacking_s(sentence) > 1e-6)

    def _lacking_s(self, sentence: int, *, spoiled: bool = False) -> float:
        own = self.rows[sentence]
        spoiled |= self._frugal or self.needs.keeps_pace
        footage_s = self.pool.lengths_s[own].sum() if spoiled else sum(map(self.moments.clean_s, own))
        return self.durations_s[sentence] - self.needs.slack_s - footage_s

    def _too_few(self) -> SkaldError:
        pool, needs, name = self.pool, self.needs, self.pool.library.path.name
        repeats = "pass allow_repeats=True (--allow-repeats)"
        if self.rankings[0].offered:
            return OptionError(
                f"These candidates cannot fill {len(self.rows)} positions without repeating a shot. "
                f"Offer more, or {repeats}."
            )
        lengths_s = pool.contents.lengths_s[
            np.unique(np.concatenate([ranking.rows for ranking in self.rankings]))
        ]
        if not len(lengths_s) and pool.directed:
            return LibraryError(
                f"The script's quotes and clips use all of {name}. Add footage, or {repeats}."
            )
        if not len(lengths_s):
            return LibraryError(
                f"{name} holds no usable shot, only black frames, title cards and flashes. "
                f"Add footage, or ask for them: [a title card] What to say.{pool.missing_note}"
            )
        needed = 0
        for sentence, own in enumerate(self.rows):
            more = 0 if needs.shots_per_sentence else math.ceil(self._lacking_s(sentence) / lengths_s.mean())
            needed += max(self._least[sentence], len(own) + max(0, more))
        return LibraryError(
            f"{name} holds {len(lengths_s):,} usable shots ({lengths_s.sum():,.0f} s), but this script needs "
            f"{max(needed, len(lengths_s) + 1):,} ({sum(needs.durations_s):,.0f} s). "
            f"Add footage, shorten the script, or {repeats}.{needs.advice}{pool.missing_note}"
        )
