"""Seeing a shot against its library: what all of its shots share says nothing about any two of them."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from skaldkit.coherence.abilities import Array, as_tensor, check_shots
from skaldkit.coherence.base import check_dim
from skaldkit.errors import OptionError

PRIOR_SHOTS = 500  # the training corpus counts as this many of a library's shots
MAX_SAMPLE = 8192


def sample(embeddings: Array, most: int) -> Tensor:
    """At most `most` evenly spaced rows of `[shots, dim]`, as unit rows. The rest is never read."""
    if not hasattr(embeddings, "shape") or len(embeddings.shape) != 2:
        raise OptionError(
            "A scorer adapts to a [shots, dim] array of embeddings, such as library.embeddings."
        )
    shots = as_tensor(embeddings[:: max(1, -(-len(embeddings) // most))])
    check_shots("embeddings", shots, "shots", "dim")
    return F.normalize(shots, dim=1)


@dataclass(frozen=True, eq=False)
class Whitening:
    """The mean and covariance of a collection of shots."""

    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, shots: Tensor) -> Whitening:
        centred = shots - (mean := shots.mean(dim=0))
        return cls(mean, centred.T @ centred / len(shots))

    def toward(self, embeddings: Array) -> Whitening:
        """A library's statistics, shrunk toward these the more, the fewer shots it has."""
        shots = sample(embeddings, MAX_SAMPLE)
        check_dim(shots.shape[1], len(self.mean))
        own, share = Whitening.of(shots), len(embeddings) / (len(embeddings) + PRIOR_SHOTS)
        apart = share * (1 - share) * torch.outer(own.mean - self.mean, own.mean - self.mean)
        return Whitening(self.mean.lerp(own.mean, share), self.covariance.lerp(own.covariance, share) + apart)

    @cached_property
    def _spectrum(self) -> tuple[Tensor, Tensor]:
        variances, axes = torch.linalg.eigh(self.covariance)
        return variances.clamp(min=1e-12), axes

    def apply(self, shots: Tensor, *floors: float, dtype: torch.dtype = torch.float32) -> Tensor:
        """`[..., floors, dim]` unit rows, with each axis divided by the root of its variance plus a floor.

        A floor is a share of the mean variance: a low one whitens fully, a high one only centres.
        """
        check_dim(shots.shape[-1], len(self.mean))
        variances, axes = self._spectrum
        scales = (variances + torch.tensor(floors)[:, None] * variances.mean()).rsqrt()
        rotated = (shots - self.mean).to(dtype) @ axes.to(dtype)
        return F.normalize(rotated[..., None, :] * scales.to(dtype), dim=-1)
