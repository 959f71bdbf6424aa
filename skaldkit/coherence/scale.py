"""Fitting any of our scorers to the 1 to 5 scale, from ratings or from pseudo-labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from skaldkit.coherence.abilities import Array, as_tensor, check_shots
from skaldkit.coherence.base import Scorer, check_dim
from skaldkit.coherence.corpus import LONGEST_RUN, Corpus
from skaldkit.coherence.fitting import Fitting, Stage, seeded
from skaldkit.coherence.losses import pseudo_labels
from skaldkit.coherence.negatives import Negative
from skaldkit.devices import best_device, device_turn
from skaldkit.errors import OptionError, check_range

BATCH_SIZE = 1024


@dataclass(frozen=True, eq=False)
class Rated:
    """Sequences with a rating each."""

    embeddings: Tensor  # [shots, dim]
    runs: Tensor  # [sequences, longest], rows of `embeddings` padded with -1
    ratings: Tensor  # [sequences]
    scale: str

    @classmethod
    def of(cls, sequences: Sequence[Array], ratings: Sequence[float] | Array) -> Rated:
        """From `[shots, dim]` sequences of any lengths, and what people gave them from 1 to 5."""
        shots, values = [as_tensor(sequence) for sequence in sequences], as_tensor(ratings)
        if values.shape != (len(shots),) or len(shots) < 2:
            raise OptionError(
                f"There are {len(shots)} sequences and {values.numel()} ratings. "
                "Pass at least two sequences, and one rating for each."
            )
        for number, (sequence, value) in enumerate(zip(shots, values.tolist(), strict=True)):
            check_shots(f"Sequence {number}", sequence, "shots", "dim")
            check_dim(sequence.shape[1], shots[0].shape[1])
            check_range(f"The rating of sequence {number}", value, 1, 5)
        rows = torch.arange(sum(map(len, shots))).split([len(sequence) for sequence in shots])
        return cls(torch.cat(shots), pad_sequence(list(rows), True, -1), values, "ratings")

    def sequences(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The padded sequences at `rows`, and their lengths."""
        return self.embeddings[self.runs[rows]], (self.runs[rows] >= 0).sum(dim=1)


def pseudo_labelled(
    corpus: Corpus, count: int, negative: Negative, generator: Generator, longest: int = LONGEST_RUN
) -> Rated:
    """Runs with about 0, 20, 40, 60 or 80% of their shots replaced, labelled by the share that was."""
    runs = corpus.runs(count, generator, longest=longest)
    shares = torch.randint(5, (count,), generator=generator) / 5
    pieces = zip(runs.split(BATCH_SIZE), shares.split(BATCH_SIZE), strict=True)
    corrupted = torch.cat([corpus.corrupt(*piece, negative, generator) for piece in pieces])
    labels = pseudo_labels((corrupted != runs).sum(dim=1) / (runs >= 0).sum(dim=1))
    return Rated(corpus.embeddings, corrupted, labels, "pseudo-label")


class Regression(Stage):
    """Stage 2: a linear layer from a frozen scorer's features to the 1 to 5 scale, by MSE.

    The features are given once, and a batch is the rows to learn from. The layer is learned on their
    principal axes, scaled alike, where gradient descent converges in a few hundred steps.
    """

    def __init__(self, features: Tensor, ratings: Tensor, *, learning_rate: float = 0.02) -> None:
        super().__init__(learning_rate)
        self.mean = features.mean(dim=0)
        centred = features - self.mean
        variances, axes = torch.linalg.eigh(centred.T @ centred / len(features))
        ridge = variances.mean() * features.shape[1] / len(features) + 1e-9  # fewer ratings, fewer axes
        self.basis = axes * (variances.clamp(min=0) + ridge).rsqrt()
        self.features = nn.Buffer(centred @ self.basis, persistent=False)
        self.ratings = nn.Buffer(ratings, persistent=False)
        self.weight = nn.Parameter(torch.zeros(features.shape[1]))
        self.bias = nn.Parameter(ratings.mean())
        self.shrinkage = nn.Buffer(ridge * self.basis.square().sum(dim=0), persistent=False)

    def losses(self, batch: Tensor) -> dict[str, Tensor]:
        error = F.mse_loss(self.features[batch] @ self.weight + self.bias, self.ratings[batch])
        return {"loss": error + self.shrinkage @ self.weight.square(), "mse": error}

    @torch.no_grad()
    def write_to(self, head: nn.Linear) -> None:
        """Make `head` the fitted layer, in terms of the features as they were given."""
        weight = self.basis @ self.weight
        head.weight.copy_(weight[None])
        head.bias.copy_(self.bias - self.mean @ weight)


def fit_scale(scorer: Scorer, rated: Rated, fitting: Fitting, *, steps: int, seed: int) -> None:
    """Fit `scorer.head` in place, and leave the rest of `scorer` as it is."""
    if fitting.stopped:
        return
    count = len(rated.ratings)
    with torch.no_grad(), device_turn():
        scorer.to(best_device())
        features = [scorer.features(*rated.sequences(rows)).cpu() for rows in torch.arange(count).split(256)]
        scorer.cpu()
    module = Regression(torch.cat(features), rated.ratings)

    def batch(step: int) -> Tensor:
        return torch.randint(count, (BATCH_SIZE,), generator=seeded(seed, step))

    fitting.fit("regression", module, batch, steps, every=steps)
    module.write_to(scorer.head)
    scorer.scale = rated.scale
