"""Cosine similarity after whitening on the library."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skaldkit.coherence.abilities import DEFAULT_ENCODER, Array, as_tensor


class WhitenedCosine(nn.Module):
    """The whitened cosine of each shot with those before it, the nearest weighing most."""

    reach = 12
    encoder = DEFAULT_ENCODER

    def __init__(self, mean: Tensor | None = None, basis: Tensor | None = None) -> None:
        super().__init__()
        self.mean, self.basis = mean, basis

    def adapted_to(self, embeddings: Array) -> "WhitenedCosine":
        shots = as_tensor(embeddings[:: len(embeddings) // 8192 + 1])
        count, dim = shots.shape
        share = count / (count + 500)
        centred = shots - shots.mean(0)
        covariance = share * centred.T @ centred / count + (1.03 - share) * 0.4 / dim * torch.eye(dim)
        values, vectors = torch.linalg.eigh(covariance)
        return WhitenedCosine(shots.mean(0) * count / (count + 2), vectors * values.rsqrt())

    def encode(self, shots: Tensor) -> Tensor:
        return F.normalize(shots if self.basis is None else (shots - self.mean) @ self.basis, dim=-1)

    def next_scores(self, context: Tensor, columns: Tensor, candidates: Tensor) -> Tensor:
        weights = 0.7 ** torch.arange(len(context)).flip(0)
        cosines = (context @ candidates.T)[torch.arange(len(context)), columns]
        return 10 * (cosines * weights[:, None]).sum(1) / weights.sum()

    def forward(self, sequences: Tensor) -> Tensor:
        shots = self.encode(as_tensor(sequences))
        gaps = torch.arange(shots.shape[1])[:, None] - torch.arange(shots.shape[1])
        weights = F.normalize(0.7 ** gaps.abs() * ((gaps > 0) & (gaps < self.reach)), p=1, dim=1)
        return 10 * (shots @ shots.mT * weights).sum((1, 2)) / max(1, shots.shape[1] - 1)
