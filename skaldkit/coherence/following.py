"""Training by a `Recipe`."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from skaldkit.coherence.corpus import Corpus
from skaldkit.coherence.fitting import Fitting, Stage, seeded, seeding
from skaldkit.coherence.recipe import Recipe, RecipeScorer
from skaldkit.coherence.scale import Rated, fit_scale, pseudo_labelled
from skaldkit.errors import OptionError


class Following(Stage):
    """Minimises `loss(network, **batch)`: one number, or of named terms the one named "loss", or else their sum."""

    def __init__(self, network: nn.Module, loss: Callable[..., Any], learning_rate: float, seed: int) -> None:
        super().__init__(learning_rate)
        if not any(weight.requires_grad for weight in network.parameters()):
            raise OptionError("This network has no weights to train. Pass it to evaluate as it is.")
        self.network, self.loss, self.seed = network, loss, seed

    def losses(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        with seeding(seeded(self.seed, self.global_step, "dropout").initial_seed()):
            given = self.loss(self.network, **batch)
        terms = given if isinstance(given, dict) else {"loss": given}
        if not all(isinstance(term, Tensor) and term.ndim == 0 for term in terms.values()):
            raise OptionError(
                "loss must return a Tensor of one number, or a dict of those. End it in .mean()."
            )
        if terms.keys() & {"step", "stage"}:
            raise OptionError('"step" and "stage" are columns of the history. Give the term another name.')
        return {"loss": torch.stack(list(terms.values())).sum(), **terms}


def train_recipe(
    scorer: RecipeScorer, corpus: Corpus, recipe: Recipe, fitting: Fitting, rated: Rated | None = None
) -> None:
    """Train `scorer` in place, and fit its scale to `rated` sequences, or else to pseudo-labels."""
    module = Following(scorer.network, recipe.loss, recipe.learning_rate, recipe.seed)
    with torch.no_grad():  # a network of the wrong shape is refused now, and not after all the steps
        scorer.eval()(corpus.embeddings[corpus.equal_runs(2, seeded(recipe.seed))])
    fitting.fit(
        "training", module, lambda step: recipe.batch(corpus, seeded(recipe.seed, step)), recipe.steps
    )
    rated = rated or pseudo_labelled(corpus, recipe.labelled_runs, recipe.negative, seeded(recipe.seed))
    fit_scale(scorer.eval(), rated, fitting, steps=recipe.regression_steps, seed=recipe.seed)
