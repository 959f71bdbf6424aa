"""Where in the footage each sentence is, if the script tells things in the order in which they were shot.

This is a hidden Markov model. The hidden state of a sentence is its shot; what is seen is how well its words
fit each shot; and from one sentence to the next, time mostly moves forward.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skaldkit.editing.clock import Clock, clocks
from skaldkit.editing.pool import Pool
from skaldkit.editing.rules import (
    BACKTRACK,
    COMMON,
    CROWDING,
    LEAPS,
    NO_ORDER,
    SHARPNESS,
    SURE_FIT,
    VAGUE,
    WHOLE,
)

_FAR = 1e4  # in shots: the gap between files that have no order, which no step crosses
_NEVER = 1e6  # a cost beyond any log-chance


@dataclass(frozen=True)
class Story:
    rows: np.ndarray  # the shots, in the clock's order
    chances: np.ndarray  # [sentences, shots]: that a sentence is at a shot
    openings: np.ndarray  # for each sentence, a place in `rows`
    linked: np.ndarray  # whether it shares a clock with the sentence before it or the one after


@dataclass(frozen=True)
class Telling:
    """One way to go through footage: a step forward of a typical length, and now and then a leap to anywhere."""

    places: np.ndarray  # of the shots on the clock
    step: float
    leap: float
    whole: bool  # it starts near the first shot, and ends near the last

    def forward(self, chances: np.ndarray) -> np.ndarray:
        """From where one sentence is to where the next may be."""
        return (1 - self.leap) * self._steps(chances, self.places) + chances @ self._leaps / len(chances)

    def backward(self, later: np.ndarray) -> np.ndarray:
        """From how well each shot explains what follows, to how well the shot before it would."""
        return (1 - self.leap) * self._steps(later[::-1], -self.places[::-1])[
            ::-1
        ] + self._leaps * later.mean()

    def posterior(self, likelihoods: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-likelihood of the script, and the `[sentences, shots]` chances: the forward-backward algorithm."""
        edge = np.exp(-np.arange(len(self.places)) / self.step)
        edge = 0.2 + 0.8 * edge / edge.mean() if self.whole else np.ones_like(edge)
        chances, total, ahead = np.empty_like(likelihoods), 0.0, edge / len(edge)
        for sentence, likelihood in enumerate(likelihoods):
            chances[sentence] = ahead * likelihood / (ahead @ likelihood)
            total += np.log(ahead @ likelihood)
            ahead = self.forward(chances[sentence])
        later = edge[::-1] / (0.1 + edge[0] / 2 if self.whole else 1)
        total += np.log(chances[-1] @ later)
        for sentence in reversed(range(len(likelihoods))):
            chances[sentence] *= later / (chances[sentence] @ later)
            later = self.backward(likelihoods[sentence] * later / later.max())
        return total, chances

    def _steps(self, chances: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Each shot's share of all before it, which falls off exponentially with the distance."""
        sums = np.logaddexp.accumulate(np.log(chances + 1e-300) + places / self.step)
        return np.append(0, -np.expm1(-1 / self.step) * np.exp(sums[:-1] - (places[1:] - 1) / self.step))

    @cached_property
    def _leaps(self) -> np.ndarray:
        """The chance of a leap from each shot. A step off the end of a file is one, if any file could follow."""
        ends = np.flatnonzero(np.diff(self.places, append=np.inf) > 1)
        left = ends[np.searchsorted(ends, np.arange(len(self.places)))] - np.arange(len(self.places))
        return self.leap + (1 - self.leap) * np.exp(-left / self.step) * (len(ends) > 1)


def follow(
    pool: Pool,
    rows: np.ndarray,
    fits: np.ndarray,
    vague: np.ndarray,
    durations_s: Sequence[float],
    least: int,
    *,
    insist: bool,
) -> Story | None:
    """From the `[sentences, shots]` fits of `rows`. None if the script does not bear any order out.

    Each sentence needs room for its duration, and for at `least` so many shots.
    """
    likelihoods, story = _likelihoods(fits, vague), None
    sources = np.unique(pool.contents.source_of[rows])
    # With no order, the likelihood is 1.
    to_beat = -np.inf if insist else np.log(NO_ORDER * len(sources) ** 0.5)
    for clock in (options := clocks(pool.contents, sources, insist=insist)):
        order, places = _on_the_clock(pool, rows, clock)
        ordered, evidence, chances = likelihoods[:, order], -np.inf, np.zeros(())
        # The tellings are averaged, each by how well it explains the script.
        for prior, telling in _tellings(places, len(fits)):
            total, own = telling.posterior(ordered)
            total += np.log(prior / len(options))
            evidence = np.logaddexp(evidence, total)
            chances = chances + np.exp(total - evidence) * (own - chances)
        if evidence > to_beat:
            runs = np.cumsum(np.diff(places, prepend=0) > 1)
            chances = _beside_neighbours(chances, runs, vague)
            openings = _path(chances, pool.lengths_s[rows[order]], durations_s, least, insist)
            steps = np.pad(np.diff(runs[openings]) == 0, 1)
            if insist or steps.any():
                to_beat, story = evidence, Story(rows[order], chances, openings, steps[:-1] | steps[1:])
    return story


def _likelihoods(fits: np.ndarray, vague: np.ndarray) -> np.ndarray:
    """How much likelier each sentence is at each shot than at an average one."""
    fits = fits - fits.mean(axis=1, keepdims=True)
    own = fits - COMMON * (fits.sum(axis=0) - fits) / (len(fits) + 2)
    scores = SHARPNESS * (own / (own.std(axis=1, keepdims=True) + 1e-3) + np.maximum(0, fits - SURE_FIT))
    scores[vague] *= VAGUE
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -60), dtype=float)
    return odds / odds.mean(axis=1, keepdims=True)


def _on_the_clock(pool: Pool, rows: np.ndarray, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """The order of `rows`, and then each one's place: one further, or _FAR further where a new run starts."""
    runs = {source: (run, at) for run, sources in enumerate(clock) for at, source in enumerate(sources)}
    run, at = np.array([runs[source] for source in pool.contents.source_of[rows].tolist()]).T
    order = np.lexsort((rows, at, run))
    return order, np.arange(len(rows)) + _FAR * run[order]


def _tellings(places: np.ndarray, sentences: int) -> Iterator[tuple[float, Telling]]:
    """Each with its chance beforehand. A script about just some of the footage takes shorter steps."""
    step = len(places) / (sentences + 1)
    shorter = step * 0.4 ** np.arange(1, max(2, np.log(step) / np.log(2.5)))
    for leap in LEAPS:
        yield WHOLE / len(LEAPS), Telling(places, max(0.5, step - 0.5), leap, True)
        for own in shorter:
            yield (1 - WHOLE) / len(LEAPS) / len(shorter), Telling(places, max(0.5, own - 0.5), leap, False)


def _beside_neighbours(chances: np.ndarray, runs: np.ndarray, vague: np.ndarray) -> np.ndarray:
    """A sentence that describes no picture has no reason to leap to footage that its neighbours are not in."""
    concrete = np.flatnonzero(~vague)
    for at in np.flatnonzero(vague) if len(concrete) else ():
        after = np.searchsorted(concrete, at)
        theirs = runs[chances[concrete[max(0, after - 1) : after + 1]].argmax(axis=1)]
        chances[at] *= np.where(np.isin(runs, theirs), 1, 1e-4)
    return chances


def _path(
    chances: np.ndarray, lengths_s: np.ndarray, durations_s: Sequence[float], least: int, insist: bool
) -> np.ndarray:
    """A likely shot for each sentence, such that they seldom go back or crowd each other, by dynamic programming."""
    backtrack, crowding, room = (_NEVER, _NEVER / 1e3, 0.9) if insist else (BACKTRACK, CROWDING, 0.75)
    shots, starts_s = np.arange(len(lengths_s)), lengths_s.cumsum() - lengths_s
    totals, sources = np.log(chances[0] + 1e-30), []
    for own, duration_s in zip(chances[1:], durations_s, strict=False):
        best_up_to = np.maximum.accumulate(np.where(totals == np.maximum.accumulate(totals), shots, 0))
        roomy = (np.searchsorted(starts_s, starts_s - room * duration_s, "right") - 1).clip(-1, shots - least)
        first, second = np.resize(np.argsort(-totals, kind="stable"), 2)
        before = np.stack(
            [best_up_to[roomy.clip(min=0)], best_up_to[shots - 1], np.where(shots == first, second, first)]
        )
        costs = np.stack(
            [np.where(roomy < 0, np.inf, 0), np.where(shots, crowding, np.inf), 0 * shots + backtrack]
        )
        way = (totals[before] - costs).argmax(axis=0)
        sources.append(before[way, shots])
        totals = totals[sources[-1]] - costs[way, shots] + np.log(own + 1e-30)
    cramped = (lengths_s.sum() - starts_s < room * durations_s[-1]) | (shots > len(shots) - least)
    path = [(totals - crowding * cramped).argmax()]
    for source in reversed(sources):
        path.append(source[path[-1]])
    return np.array(path[::-1])
