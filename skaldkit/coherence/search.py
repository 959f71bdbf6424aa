"""Beam search for the most coherent of the k^n ways to fill n positions from k candidates each."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from skaldkit.coherence.abilities import Array, ScoreFunction, as_tensor, check_shots
from skaldkit.coherence.assignment import assign
from skaldkit.coherence.prefixes import Extending, Rescoring
from skaldkit.errors import OptionError, check_choice, check_range, check_whole

MAX_POSITIONS = 100_000
MAX_CANDIDATES = 1_000
MAX_BEAM_SIZE = 10_000
MAX_TRIPLETS = 131_072  # every opening triplet is scored up to k = 50; past that, those of the best pairs


@dataclass(frozen=True)
class SearchResult:
    """The sequences that survived, best first."""

    beam: Tensor  # [sequences, positions], a column of the candidates at each position
    scores: Tensor  # [sequences], coherence plus bonuses
    history: tuple[SearchResult, ...] = ()  # the beam after each position, if asked for
    considered: int = 0  # how many sequences competed for this beam

    @property
    def choices(self) -> Tensor:
        """The best sequence's column at each position."""
        return self.beam[0]


def beam_search(
    scorer: ScoreFunction,
    candidates: Array,
    *,
    beam_size: int = 20,
    bonus: Array | None = None,
    shot_ids: Array | None = None,
    mask: Array | None = None,
    cut_bonus: Array | None = None,
    faults: Array | None = None,
    cut_faults: Array | None = None,
    bonus_rule: Literal["mean", "newest"] = "mean",
    exhaustive_start: int = 3,
    history: bool = False,
) -> SearchResult:
    """Choose one of `candidates[position, column]` at every position, so that `scorer` is highest.

    Every way to fill the first `exhaustive_start` positions is scored; from then on the best `beam_size`
    sequences are extended a position at a time. Ties go to the earlier column.

    bonus: `[positions, k]`, averaged over the chosen shots and added to the score. With
        `bonus_rule="newest"` only the latest shot's counts, as in the paper's SKALD-text.
    shot_ids: `[positions, k]` whole numbers. No id is chosen twice.
    mask: `[positions, k]`, True where a candidate may be chosen.
    cut_bonus: `[positions - 1, k, k]`, for going from column i to column j of the next position. It is
        summed and divided by the number of shots, like `bonus`. Minus infinity forbids a cut.
    faults, cut_faults: whole numbers, shaped like the two bonuses. The sequence whose sum is lower wins
        whatever the scores, so a rule holds against a scorer of any scale.
    history: keep the beam after every position in `.history`.
    """
    candidates = as_tensor(candidates)
    check_shots("candidates", candidates, "positions", "k", "dim")
    positions, k, _ = candidates.shape
    check_range("The number of positions", positions, 1, MAX_POSITIONS)
    check_range("The number of candidates at a position", k, 1, MAX_CANDIDATES)
    check_whole("beam_size", beam_size, 1, MAX_BEAM_SIZE)
    check_whole("exhaustive_start", exhaustive_start, 1, 3)
    check_choice("bonus_rule", bonus_rule, ["mean", "newest"])
    if not callable(scorer):
        raise OptionError(f"The scorer is {scorer!r}, which cannot be called. Open files with load_scorer.")

    shots, cuts = (positions, k), (positions - 1, k, k)
    gains = _shaped("bonus", bonus, shots, torch.float64)
    problem = _Problem(
        coherence=(Extending if hasattr(scorer, "next_scores") else Rescoring)(scorer, candidates),
        allowed=np.isfinite(gains) & _shaped("mask", mask, shots, torch.bool, default=True),
        ids=_contested(
            _shaped("shot_ids", shot_ids, shots, torch.long, default=np.arange(positions)[:, None])
        ),
        bonus=gains,
        cut_bonus=_shaped("cut_bonus", cut_bonus, cuts, torch.float32),
        faults=_shaped("faults", faults, shots, torch.long),
        cut_faults=_shaped("cut_faults", cut_faults, cuts, torch.long),
    )
    if len(empty := np.flatnonzero(~problem.allowed.any(axis=1))):
        raise OptionError(f"No candidate is allowed at position {empty[0]}. Allow at least one everywhere.")
    # Nothing is pruned at the start, as far as memory allows: one shot alone has no score to prune by.
    widths = np.full(positions, beam_size)
    unpruned = min(exhaustive_start, positions) - 1
    widths[:unpruned] = np.maximum(beam_size, [k, MAX_TRIPLETS // k])[:unpruned]
    settings = (widths, bonus_rule == "newest", history)
    result = _search(problem.without_pinned(), *settings) or _search(problem.with_reservations(), *settings)
    if result is None:
        raise OptionError("cut_bonus forbids every way forward. Use a finite penalty, or a wider beam.")
    return result


def _search(problem: _Problem, widths: np.ndarray, forgets: bool, history: bool) -> SearchResult | None:
    """The final beam, or None if every sequence met a dead end."""
    # The beam has a row for each prefix, and starts with one that is empty. A prefix's coherence is a mean
    # of `terms` scores, whose sum it carries along, so that adding a shot costs one more score and not all.
    recent = np.zeros((1, 0), int)  # [prefixes, shots]: the columns chosen, as far back as the scorer looks
    used = np.zeros((1, problem.ids.max() + 1), bool)  # [prefixes, ids]
    coherence_sum, bonus_sum, fault_sum = np.zeros((1, 1)), np.zeros((1, 1)), np.zeros((1, 1), int)
    steps: list[tuple[np.ndarray, np.ndarray]] = []
    beams = []
    for position, width in enumerate(widths):
        # 1. Add each candidate to each prefix, and score them all: [prefixes, k].
        terms, newest = problem.coherence.terms(position), problem.bonus[position]
        coherence = problem.coherence.newest(recent, position) + (coherence_sum if terms > 1 else 0)
        bonus = bonus_sum + (np.zeros_like(newest) if forgets else newest)
        faults = fault_sum + problem.faults[position]
        if position:
            bonus += problem.cut_bonus[position - 1, recent[:, -1]]
            faults += problem.cut_faults[position - 1, recent[:, -1]]
        totals = coherence / terms + bonus / (position + 1) + (newest if forgets else 0)

        # 2. Leave out what is forbidden, or takes a shot twice.
        ids = problem.ids[position]
        prefix, column = np.nonzero(problem.allowed[position] & np.isfinite(totals) & ~used[:, ids])
        if not (considered := len(prefix)):
            return None

        # 3. Keep the best: the fewest faults first, then the highest total.
        best = np.lexsort((-totals[prefix, column], faults[prefix, column]))[:width]
        prefix, column = prefix[best], column[best]
        coherence_sum, bonus_sum, fault_sum = (
            sums[prefix, column, None] for sums in (coherence, bonus, faults)
        )
        recent = np.column_stack([recent[prefix], column])[:, min(-1, 1 - problem.coherence.reach) :]
        used = used[prefix]
        used[np.arange(len(used)), ids[column]] = ids[column] > 0
        steps.append((prefix, column))
        if history or position == len(widths) - 1:
            beams.append(
                SearchResult(_trace(steps), as_tensor(totals[prefix, column]), considered=considered)
            )
    return replace(beams[-1], history=tuple(beams) if history else ())


def _trace(steps: list[tuple[np.ndarray, np.ndarray]]) -> Tensor:
    """The beam's sequences, read backwards from each step's prefixes and columns."""
    rows = np.arange(len(steps[-1][0]))
    columns = []
    for prefix, column in reversed(steps):
        columns.append(column[rows])
        rows = prefix[rows]
    return torch.from_numpy(np.stack(columns[::-1], axis=1))


@dataclass(frozen=True)
class _Problem:
    """The arguments of `beam_search`, checked, and filled in where they were left out."""

    coherence: Rescoring
    allowed: np.ndarray
    ids: np.ndarray  # from 1 for the shots that stand at several positions; 0 for all others
    bonus: np.ndarray
    cut_bonus: np.ndarray
    faults: np.ndarray
    cut_faults: np.ndarray

    def without_pinned(self) -> _Problem:
        """A shot that is one position's only choice is offered nowhere else."""
        pinned = self.allowed & (self.allowed.sum(axis=1, keepdims=True) == 1)
        wanted = np.isin(self.ids, self.ids[pinned]) & (self.ids > 0)
        return replace(self, allowed=self.allowed & (pinned | ~wanted))

    def with_reservations(self) -> _Problem:
        """Set a different shot aside for each position, so that earlier ones cannot use up all it may take."""
        positions = np.arange(len(self.ids))[:, None]
        ids = np.where(self.ids > 0, self.ids, self.ids.max() + 1 + positions)
        offers = [[values[at, self.allowed[at]] for at in positions.flat] for values in (ids, -self.bonus)]
        if (reserved := assign(*offers)) is None:
            raise OptionError(
                f"These candidates cannot fill {len(ids)} positions without repeating a shot. "
                "Offer more candidates, or allow repeats."
            )
        needed_at = np.full(ids.max() + 1, -1)
        needed_at[reserved] = positions.flat
        return replace(self, allowed=self.allowed & (needed_at[ids] <= positions))


def _contested(ids: np.ndarray) -> np.ndarray:
    """Shots that stand at several positions, numbered from 1. No other can be chosen twice, so they are all 0."""
    _, first, which = np.unique(ids, return_index=True, return_inverse=True)
    which, positions = which.reshape(ids.shape), np.arange(len(ids))[:, None]
    contested = np.bincount(which[first[which] // ids.shape[1] != positions], minlength=len(first)) > 0
    return (contested.cumsum() * contested)[which]


def _shaped(
    name: str, values: Array | None, shape: tuple[int, ...], dtype: torch.dtype, default: Any = 0
) -> Any:
    if values is None:
        return np.broadcast_to(default, shape)
    array = as_tensor(values, dtype).numpy()
    if array.shape != shape:
        raise OptionError(f"{name} has shape {list(array.shape)}, but the candidates need {list(shape)}.")
    if not (as_tensor(values, torch.float64) < np.inf).all():
        raise OptionError(f"{name} holds NaN or plus infinity. Pass finite numbers.")
    return array
