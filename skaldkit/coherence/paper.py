"""The paper's recipe: contrastive pretraining of the LCA encoder, then regression."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from skaldkit.coherence.configs import LCAConfig
from skaldkit.coherence.corpus import Corpus, jittered
from skaldkit.coherence.fitting import Fitting, Stage, seeded
from skaldkit.coherence.lca import LCAScorer
from skaldkit.coherence.losses import length_covariance, nce
from skaldkit.coherence.migration import upgrade_checkpoint
from skaldkit.coherence.scale import Rated, fit_scale, pseudo_labelled


def contrastive_batch(corpus: Corpus, config: LCAConfig, generator: Generator) -> dict[str, Tensor]:
    """Runs, each with its positive and its negatives, as `Contrastive` takes them."""
    runs = corpus.runs(config.batch_size, generator)
    originals = corpus.embeddings[runs]
    if corpus.augmented is None:
        positives = jittered(originals, config.noise, generator)
    else:
        views = torch.randint(corpus.augmented.shape[1], runs.shape, generator=generator)
        positives = corpus.augmented[runs, views].float()
    negatives = [
        corpus.embeddings[corpus.corrupt(runs, config.replacement, config.negative, generator)]
        for _ in range(config.negatives)
    ]
    sequences = torch.stack([originals, positives, *negatives], dim=1)  # [batch, 2 + negatives, shots, dim]
    return {"sequences": sequences, "lengths": (runs >= 0).sum(dim=1)}


class Contrastive(Stage):
    """Stage 1: NCE and length decorrelation. End to end, the error on a batch's rated sequences is added."""

    def __init__(self, scorer: LCAScorer, config: LCAConfig) -> None:
        super().__init__(config.learning_rate)
        self.scorer, self.config = scorer, config
        scorer.head.requires_grad_(config.scheme == "end-to-end")

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        sequences, lengths = batch["sequences"], batch["lengths"]
        versions = sequences.shape[1]
        embedded = self.scorer.features(sequences.flatten(0, 1), lengths.repeat_interleave(versions))
        embedded = embedded.unflatten(0, (-1, versions))  # [batch, 2 + negatives, output]
        anchors, positives, negatives = embedded[:, 0], embedded[:, 1], embedded[:, 2:]
        losses = {
            "nce": nce(anchors, positives, negatives, self.config.temperature),
            "length": length_covariance(self._whole_batch(anchors), self._whole_batch(lengths)),
        }
        loss = losses["nce"] + self.config.decorrelation * losses["length"]
        if self.config.scheme == "end-to-end":
            losses["mse"] = F.mse_loss(self.scorer(batch["rated"], batch["rated_lengths"]), batch["ratings"])
            loss = loss + self.config.regression_weight * losses["mse"]
        return {"loss": loss, **losses}

    def _whole_batch(self, rows: Tensor) -> Tensor:
        """Every process's rows, gradients included, since a covariance does not split over processes."""
        return torch.as_tensor(self.all_gather(rows, sync_grads=True)).reshape(-1, *rows.shape[1:])

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if checkpoint["skaldkit"][0] == 1:
            upgrade_checkpoint(checkpoint, [name for name, w in self.named_parameters() if w.requires_grad])


def train_lca(
    scorer: LCAScorer, corpus: Corpus, config: LCAConfig, fitting: Fitting, rated: Rated | None = None
) -> None:
    """Train `scorer` in place, on `rated` sequences if there are any and else on pseudo-labels."""
    rated = rated or pseudo_labelled(corpus, config.labelled_runs, config.negative, seeded(config.seed))
    two_stage = config.scheme == "two-stage"

    def batch(step: int) -> dict[str, Tensor]:
        runs = contrastive_batch(corpus, config, seeded(config.seed, step))
        if two_stage:
            return runs
        rows = torch.randint(len(rated.ratings), (config.batch_size,), generator=seeded(config.seed, step, 1))
        sequences, lengths = rated.sequences(rows)
        return runs | {"rated": sequences, "rated_lengths": lengths, "ratings": rated.ratings[rows]}

    stage, epoch = "contrastive" if two_stage else "end-to-end", config.steps_per_epoch
    fitting.fit(stage, Contrastive(scorer, config), batch, config.epochs * epoch, every=epoch)
    if two_stage:
        fit_scale(scorer, rated, fitting, steps=config.regression_steps, seed=config.seed)
    else:
        scorer.scale = rated.scale
