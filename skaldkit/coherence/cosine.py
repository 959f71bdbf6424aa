"""The scorers that need no training: cosine similarity, raw or whitened."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skaldkit.coherence.abilities import Array, as_tensor
from skaldkit.coherence.whitening import Whitening

FLOOR = 0.03
DECAY = 0.7


class NeighbourCosine:
    """The mean cosine across a sequence's cuts."""

    reach = 2

    def encode(self, shots: Tensor) -> Tensor:
        return F.normalize(shots, dim=-1)

    def next_scores(self, context: Tensor, columns: Tensor, candidates: Tensor) -> Tensor:
        gaps = torch.arange(len(context), 0, -1)
        cosines = (context @ candidates.T)[torch.arange(len(context)), columns]  # [prefixes, shots, k]
        return (cosines * DECAY ** (gaps[:, None] - 1)).sum(dim=1)

    def __call__(self, sequences: Array) -> Tensor:
        shots = self.encode(as_tensor(sequences))
        length = shots.shape[1]
        total = torch.zeros(len(shots))
        for gap in range(1, min(length, self.reach)):
            total += DECAY ** (gap - 1) * (shots[:, gap:] * shots[:, :-gap]).sum(dim=(1, 2))
        return total / max(1, length - 1)


class WhitenedCosine(NeighbourCosine):
    """The whitened cosines of all pairs of shots, each weighted 0.7^(gap - 1), over the number of cuts."""

    reach = 12

    def __init__(self, prior: Whitening, library: Whitening | None = None) -> None:
        self.prior, self.library = prior, library or prior

    def adapted_to(self, embeddings: Array) -> WhitenedCosine:
        return WhitenedCosine(self.prior, self.prior.toward(embeddings))

    def encode(self, shots: Tensor) -> Tensor:
        return self.library.apply(F.normalize(shots, dim=-1), FLOOR)[..., 0, :]
