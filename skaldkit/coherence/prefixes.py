"""What search asks of a scorer: the coherence of each sequence so far, with each candidate added to it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from skaldkit.coherence.abilities import inference, reach_of, score

SEQUENCES_PER_CALL = 4_096


class Rescoring:
    """For any callable: each sequence is scored anew. Past its reach, the score is a mean over windows."""

    def __init__(self, scorer: Any, candidates: Tensor) -> None:
        self.scorer, self.shots, self.reach = scorer, candidates, reach_of(scorer)

    def terms(self, position: int) -> int:
        """How many scores make up the mean for a sequence that ends at `position`."""
        return max(1, position + 2 - self.reach)

    def newest(self, recent: np.ndarray, position: int) -> np.ndarray:
        """`[prefixes, k]`: the last of those terms, given each prefix's `[prefixes, shots]` recent columns."""
        k = self.shots.shape[1]
        if position == 0:  # one shot has no cut to judge
            return np.zeros((len(recent), k))
        pieces = torch.from_numpy(recent).split(max(1, SEQUENCES_PER_CALL // k))
        with inference(self.scorer):
            return torch.cat([self._scores(piece, position).cpu() for piece in pieces]).double().numpy()

    def _scores(self, recent: Tensor, position: int) -> Tensor:
        k = self.shots.shape[1]
        # [prefixes, shots, dim]
        context = self.shots[torch.arange(position - recent.shape[1], position), recent]
        added = self.shots[position].repeat(len(recent), 1)[:, None]  # [prefixes * k, 1, dim]
        return score(self.scorer, torch.cat([context.repeat_interleave(k, dim=0), added], dim=1)).view(-1, k)


class Extending(Rescoring):
    """For a scorer with `next_scores`, whose score is a mean over cuts: only the newest cut is scored."""

    def __init__(self, scorer: Any, candidates: Tensor) -> None:
        with inference(scorer):
            super().__init__(scorer, scorer.encode(candidates))

    def terms(self, position: int) -> int:
        return max(1, position)

    def _scores(self, recent: Tensor, position: int) -> Tensor:
        context = self.shots[position - recent.shape[1] : position]
        return self.scorer.next_scores(context, recent, self.shots[position])
