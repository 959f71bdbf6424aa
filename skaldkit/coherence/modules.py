"""The paper's training stages as Lightning modules. They only wire up the functions in `losses`."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skaldkit.coherence.fitting import Stage
from skaldkit.coherence.lca import LCAScorer
from skaldkit.coherence.losses import length_covariance, nce


class Contrastive(Stage):
    """Stage 1: NCE and length decorrelation.

    A batch has "sequences", `[batch, 2 + negatives, shots, dim]` with the original and its positive first,
    and "lengths", `[batch]`.
    """

    def __init__(
        self, scorer: LCAScorer, *, temperature: float, decorrelation: float, learning_rate: float
    ) -> None:
        super().__init__(learning_rate)
        self.scorer, self.temperature, self.decorrelation = scorer, temperature, decorrelation
        scorer.head.requires_grad_(False)

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        sequences, lengths = batch["sequences"], batch["lengths"]
        versions = sequences.shape[1]
        embedded = self.scorer.features(sequences.flatten(0, 1), lengths.repeat_interleave(versions))
        embedded = embedded.unflatten(0, (-1, versions))
        contrast = nce(embedded[:, 0], embedded[:, 1], embedded[:, 2:], self.temperature)
        # Covariance does not split over processes, so each gathers the whole batch, gradients included.
        anchors = torch.as_tensor(self.all_gather(embedded[:, 0], sync_grads=True)).flatten(0, -2)
        covariance = length_covariance(anchors, torch.as_tensor(self.all_gather(lengths)).flatten())
        return {"loss": contrast + self.decorrelation * covariance, "nce": contrast, "length": covariance}


class EndToEnd(Contrastive):
    """Both stages at once. A batch also has "rated" sequences, "rated_lengths" and their "ratings"."""

    def __init__(self, scorer: LCAScorer, *, regression_weight: float, **contrastive: float) -> None:
        super().__init__(scorer, **contrastive)
        self.regression_weight = regression_weight
        scorer.head.requires_grad_(True)

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        losses = super().losses(batch)
        error = F.mse_loss(self.scorer(batch["rated"], batch["rated_lengths"]), batch["ratings"])
        return losses | {"loss": losses["loss"] + self.regression_weight * error, "mse": error}


class Regression(Stage):
    """Stage 2: a linear layer from a frozen scorer's features to the 1 to 5 scale, by MSE.

    The features are given once, and a batch is the rows to learn from. The layer is learned on their
    principal axes, scaled alike, where gradient descent converges in a few hundred steps.
    """

    features: Tensor
    ratings: Tensor

    def __init__(self, features: Tensor, ratings: Tensor, *, learning_rate: float = 0.02) -> None:
        super().__init__(learning_rate)
        self.mean = features.mean(dim=0)
        centred = features - self.mean
        variances, axes = torch.linalg.eigh(centred.T @ centred / len(features))
        ridge = variances.mean() * features.shape[1] / len(features) + 1e-9  # fewer ratings, fewer axes
        self.basis = axes * (variances.clamp(min=0) + ridge).rsqrt()
        self.register_buffer("features", centred @ self.basis, persistent=False)
        self.register_buffer("ratings", ratings, persistent=False)
        self.weight = nn.Parameter(torch.zeros(features.shape[1]))
        self.bias = nn.Parameter(ratings.mean())
        self.shrinkage: Tensor
        self.register_buffer("shrinkage", ridge * self.basis.square().sum(dim=0), persistent=False)

    def losses(self, batch: Tensor) -> dict[str, Tensor]:
        error = F.mse_loss(self.features[batch] @ self.weight + self.bias, self.ratings[batch])
        return {"loss": error + self.shrinkage @ self.weight.square(), "mse": error}

    @torch.no_grad()
    def write_to(self, head: nn.Linear) -> None:
        """Make `head` the fitted layer, in terms of the features as they were given."""
        weight = self.basis @ self.weight
        head.weight.copy_(weight[None])
        head.bias.copy_(self.bias - self.mean @ weight)
