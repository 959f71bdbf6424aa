"""Beam search for the most coherent of the k^n ways to fill n positions from k candidates each."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from skaldkit.coherence.abilities import (
    Array,
    ScoreFunction,
    as_tensor,
    check_shots,
    inference,
    reach_of,
    score,
)
from skaldkit.errors import OptionError, check_choice, check_range, check_whole

MAX_POSITIONS = 100_000
MAX_CANDIDATES = 1_000
MAX_BEAM_SIZE = 10_000
MAX_TRIPLETS = 131_072  # every opening triplet is scored up to k = 50; past that, those of the best pairs
SEQUENCES_PER_CALL = 4_096


@dataclass(frozen=True)
class SearchResult:
    """The sequences that survived, best first."""

    beam: Tensor  # [sequences, positions], a column of the candidates at each position
    scores: Tensor  # [sequences], coherence plus bonuses
    history: tuple["SearchResult", ...] = ()  # the beam after each position, if asked for
    considered: int = 0  # how many sequences competed for this beam

    @property
    def choices(self) -> Tensor:
        """The best sequence's column at each position."""
        return self.beam[0]


@torch.no_grad()
def beam_search(
    scorer: ScoreFunction,
    candidates: Array,
    *,
    beam_size: int = 20,
    bonus: Array | None = None,
    shot_ids: Array | None = None,
    mask: Array | None = None,
    cut_bonus: Array | None = None,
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

    gains = torch.zeros(positions, k) if bonus is None else _shaped("bonus", bonus, (positions, k))
    allowed = gains > -math.inf
    if mask is not None:
        allowed &= _shaped("mask", mask, (positions, k), torch.bool)
    if not allowed.any(dim=1).all():
        empty = int((~allowed.any(dim=1)).nonzero()[0])
        raise OptionError(f"No candidate is allowed at position {empty}. Allow at least one everywhere.")
    ids = None
    if shot_ids is not None:
        ids = _shaped("shot_ids", shot_ids, (positions, k), torch.long).unique(return_inverse=True)[1]
        pinned = allowed.sum(dim=1, keepdim=True) == 1
        allowed &= pinned | ~torch.isin(ids, ids[allowed & pinned])
    search = _Search(
        coherence=(_Extending if hasattr(scorer, "next_scores") else _Rescoring)(scorer, candidates),
        bonus=gains,
        cut_bonus=None if cut_bonus is None else _shaped("cut_bonus", cut_bonus, (positions - 1, k, k)),
        ids=ids,
        beam_size=int(beam_size),
        forgets=bonus_rule == "newest",
        exhaustive_start=exhaustive_start,
        history=history,
    )
    result = search.run(allowed)
    if result is None and ids is not None:
        result = search.run(_with_reservations(allowed, ids, gains))
    if result is None:
        raise OptionError("cut_bonus forbids every way forward. Use a finite penalty, or a wider beam.")
    return result


def _shaped(name: str, values: Array, shape: tuple[int, ...], dtype: torch.dtype = torch.float32) -> Tensor:
    tensor = as_tensor(values, dtype)
    if tensor.shape != shape:
        raise OptionError(f"{name} has shape {list(tensor.shape)}, but the candidates need {list(shape)}.")
    if (tensor.isnan() | tensor.isposinf()).any():
        raise OptionError(f"{name} holds NaN or plus infinity. Pass finite numbers.")
    return tensor


def _with_reservations(allowed: Tensor, ids: Tensor, bonus: Tensor) -> Tensor:
    """Set a different shot aside for each position, so that earlier ones cannot use up all it may take."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    positions = len(ids)
    rows = torch.arange(positions)[:, None].expand_as(ids)
    costs = 1 + bonus.max() - bonus[allowed]
    shape = (positions, max(positions, int(ids.max()) + 1))
    try:
        _, reserved = min_weight_full_bipartite_matching(
            csr_array((costs.numpy(), (rows[allowed].int().numpy(), ids[allowed].int().numpy())), shape=shape)
        )
    except ValueError as error:
        raise OptionError(
            f"These candidates cannot fill {positions} positions without repeating a shot. "
            "Offer more candidates, or allow repeats."
        ) from error
    needed_at = torch.full((shape[1],), -1)
    needed_at[as_tensor(reserved, torch.long)] = torch.arange(positions)
    return allowed & (needed_at[ids] <= rows)


class _Rescoring:
    """Coherence from any callable: each sequence is scored anew, past its reach as a mean over windows."""

    def __init__(self, scorer: Any, candidates: Tensor) -> None:
        self.scorer, self.shots, self.reach = scorer, candidates, reach_of(scorer)

    def terms(self, position: int) -> int:
        """How many scores make up the mean for a sequence that ends at `position`."""
        return max(1, position + 2 - self.reach)

    def extend(self, recent: Tensor, position: int) -> Tensor:
        """The newest term for each `[prefixes, shots]` of recent columns and each candidate that follows."""
        context = self.shots[torch.arange(position - recent.shape[1], position), recent]
        k = self.shots.shape[1]
        newest = self.shots[position].repeat(len(recent), 1)[:, None]
        return score(self.scorer, torch.cat([context.repeat_interleave(k, dim=0), newest], 1)).view(-1, k)


class _Extending(_Rescoring):
    """Coherence from a causal scorer, whose score is a mean over cuts: only the newest cut is scored."""

    def __init__(self, scorer: Any, candidates: Tensor) -> None:
        with inference(scorer):
            super().__init__(scorer, scorer.encode(candidates))

    def terms(self, position: int) -> int:
        return max(1, position)

    def extend(self, recent: Tensor, position: int) -> Tensor:
        context = self.shots[position - recent.shape[1] : position]
        with inference(self.scorer):
            return self.scorer.next_scores(context, recent, self.shots[position]).cpu()


@dataclass(frozen=True)
class _Search:
    coherence: _Rescoring
    bonus: Tensor
    cut_bonus: Tensor | None
    ids: Tensor | None
    beam_size: int
    forgets: bool
    exhaustive_start: int
    history: bool

    def run(self, allowed: Tensor) -> SearchResult | None:
        """The final beam, or None if every sequence met a dead end."""
        positions, k = allowed.shape
        recent = torch.zeros(1, 0, dtype=torch.long)  # [prefixes, shots in reach], as columns
        coherence_sum, bonus_sum = torch.zeros(2, 1, dtype=torch.float64)
        used = torch.zeros(1, 1 if self.ids is None else int(self.ids.max()) // 64 + 1, dtype=torch.long)
        steps: list[tuple[np.ndarray, np.ndarray]] = []
        history = []
        for position in range(positions):
            # Everything below is [prefixes, k].
            terms = self.coherence.terms(position)
            coherence = torch.zeros(len(recent), k, dtype=torch.float64)
            if position:
                pieces = recent.split(max(1, SEQUENCES_PER_CALL // k))
                coherence += torch.cat([self.coherence.extend(piece, position) for piece in pieces])
            if terms > 1:
                coherence += coherence_sum[:, None]
            newest = self.bonus[position].expand_as(coherence)
            bonus = bonus_sum[:, None] + (torch.zeros_like(newest) if self.forgets else newest)
            if position and self.cut_bonus is not None:
                bonus += self.cut_bonus[position - 1, steps[-1][1]]
            totals = coherence / terms + bonus / (position + 1) + (newest if self.forgets else 0)
            possible = allowed[position] & totals.isfinite()
            if self.ids is not None:  # `used` holds a bit for each id
                word, bit = self.ids[position] // 64, 1 << self.ids[position] % 64
                possible &= used[:, word] & bit == 0
            if not (considered := int(possible.sum())):
                return None

            width = self.beam_size
            if position + 1 < min(self.exhaustive_start, positions):
                width = max(width, MAX_TRIPLETS // k if position else k)  # one shot has no score to prune by
            ranked = totals.masked_fill(~possible, -math.inf).flatten().sort(descending=True, stable=True)
            kept = ranked.indices[: min(width, considered)]
            scores, parent, column = ranked.values[: len(kept)].float(), kept // k, kept % k
            coherence_sum, bonus_sum = coherence[parent, column], bonus[parent, column]
            recent = torch.cat([recent[parent], column[:, None]], dim=1)[:, 1 - self.coherence.reach :]
            if self.ids is not None:
                used = used[parent]
                used[torch.arange(len(kept)), word[column]] |= bit[column]
            steps.append((parent.numpy(), column.numpy()))
            if self.history:
                history.append(SearchResult(_trace(steps), scores, considered=considered))
        return SearchResult(_trace(steps), scores, tuple(history), considered)


def _trace(steps: list[tuple[np.ndarray, np.ndarray]]) -> Tensor:
    """The beam's sequences, read backwards from each step's parents and columns."""
    rows = np.arange(len(steps[-1][0]))
    columns = []
    for parent, column in reversed(steps):
        columns.append(column[rows])
        rows = parent[rows]
    return torch.from_numpy(np.stack(columns[::-1], axis=1))
