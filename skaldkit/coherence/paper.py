"""The paper's recipe: contrastive pretraining of the LCA encoder, then regression."""

import torch
from torch import Generator, Tensor

from skaldkit.coherence.configs import LCAConfig
from skaldkit.coherence.corpus import Corpus, jittered
from skaldkit.coherence.fitting import Fitting, seeded
from skaldkit.coherence.lca import LCAScorer
from skaldkit.coherence.modules import Contrastive, EndToEnd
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
        corpus.embeddings[corpus.decoys.corrupt(runs, config.replacement, config.negative, generator)]
        for _ in range(config.negatives)
    ]
    return {
        "sequences": torch.stack([originals, positives, *negatives], dim=1),
        "lengths": (runs >= 0).sum(1),
    }


def train_lca(
    scorer: LCAScorer, corpus: Corpus, config: LCAConfig, fitting: Fitting, rated: Rated | None = None
) -> None:
    """Train `scorer` in place, on `rated` sequences if there are any and else on pseudo-labels."""
    rated = rated or pseudo_labelled(corpus, config.labelled_runs, config.negative, seeded(config.seed))
    settings = {name: getattr(config, name) for name in ["temperature", "decorrelation", "learning_rate"]}
    steps, every = config.epochs * config.steps_per_epoch, config.steps_per_epoch

    def batch(step: int) -> dict[str, Tensor]:
        return contrastive_batch(corpus, config, seeded(config.seed, step))

    def rated_batch(step: int) -> dict[str, Tensor]:
        rows = torch.randint(len(rated.ratings), (config.batch_size,), generator=seeded(config.seed, step, 1))
        sequences, lengths = rated.sequences(rows)
        return batch(step) | {"rated": sequences, "rated_lengths": lengths, "ratings": rated.ratings[rows]}

    if config.scheme == "two-stage":
        fitting.fit("contrastive", Contrastive(scorer, **settings), batch, steps, every=every)
        fit_scale(scorer, rated, fitting, steps=config.regression_steps, seed=config.seed)
    else:
        module = EndToEnd(scorer, regression_weight=config.regression_weight, **settings)
        fitting.fit("end-to-end", module, rated_batch, steps, every=every)
        scorer.scale = rated.scale
