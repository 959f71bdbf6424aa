"""Training a scorer on a data set, from scratch or from another."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from skaldkit.coherence.abilities import Array
from skaldkit.coherence.base import Scorer, check_dim
from skaldkit.coherence.configs import Config, LCAConfig, RelationalConfig
from skaldkit.coherence.fitting import Fitting, ProgressCallback, seeding
from skaldkit.coherence.following import train_recipe
from skaldkit.coherence.lca import LCAScorer, LCAShape
from skaldkit.coherence.paper import train_lca
from skaldkit.coherence.recipe import Recipe, RecipeScorer
from skaldkit.coherence.relational import RelationalScorer, RelationalShape
from skaldkit.coherence.rivals import train_relational
from skaldkit.coherence.scale import Rated, fit_scale
from skaldkit.coherence.storage import RUN_FILE, load_scorer
from skaldkit.coherence.whitening import Whitening, sample
from skaldkit.errors import OptionError, check_whole
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.digests import digest, settings_of
from skaldkit.files import PathLike, as_path, check_target

Ratings = tuple[Sequence[Array], Sequence[float] | Array]

_FAMILIES: dict[type, tuple[type, Any]] = {
    LCAConfig: (LCAScorer, train_lca),
    RelationalConfig: (RelationalScorer, train_relational),
    Recipe: (RecipeScorer, train_recipe),
}


@dataclass(frozen=True, eq=False)
class Run:
    """What training gave."""

    scorer: Scorer
    history: pd.DataFrame  # a row a step: stage, step, loss, and each term of the loss
    stopped: bool  # by the progress callback, before the end
    saved: Path | None = None  # the scorer's file, if this process wrote one

    def __repr__(self) -> str:
        return f"Run({len(self.history):,} steps{', stopped' if self.stopped else ''}: {self.scorer})"


def train(
    config: Config,
    data: Dataset,
    *,
    ratings: Ratings | None = None,
    start_from: Scorer | None = None,
    folder: PathLike | None = None,
    progress: ProgressCallback | None = None,
    devices: int = 1,
) -> Run:
    """Train the scorer that `config` describes on the train split of `data`.

    ratings: `(sequences, values)` for the 1 to 5 scale, in place of pseudo-labels.
    start_from: a scorer to go on from, whose shape replaces the one in `config`. It is not changed.
    folder: gets CSV logs, checkpoints and the finished scorer. The same call resumes from it.
    progress: is called with a `Progress` after every step, and returns True to stop.
    devices: more than one starts Lightning's DDP, which works from the command line and not in a notebook.
    """
    if not isinstance(config, LCAConfig | RelationalConfig | Recipe):
        raise OptionError(
            f"config is {config!r}, but must be an LCAConfig(), a RelationalConfig() or a Recipe()."
        )
    kind, fit = next(each for family, each in _FAMILIES.items() if isinstance(config, family))
    check_whole("devices", devices, 1, 64)
    if devices > 1 and config.batch_size % (2 * devices):
        raise OptionError(f"batch_size is {config.batch_size}, but must be a multiple of {2 * devices} here.")
    if folder:
        check_target(as_path(folder) / RUN_FILE)
    data = data.split("train")
    rated = Rated.of(*ratings) if ratings else None
    scorer = _new(config, data) if start_from is None else _continued(start_from, kind, data)
    given = [rated.embeddings, rated.runs, rated.ratings] if rated else []
    identity = digest(
        settings_of(config), data.fingerprint, *given, *([scorer.to_bytes()] if start_from else [])
    )
    fitting = Fitting(identity, as_path(folder) if folder else None, progress, devices)
    fit(scorer, data.corpus, config, fitting, rated)
    scorer.trained_on = f"{start_from.trained_on}, then {data.name}" if start_from else data.name
    saved = (
        scorer.save(as_path(folder) / RUN_FILE) if folder and fitting.writes and not fitting.stopped else None
    )
    return Run(scorer.requires_grad_(False).eval(), pd.DataFrame(fitting.history), fitting.stopped, saved)


def fine_tune(data: Dataset, scorer: Scorer | None = None, *, steps: int = 200, **options: Any) -> Run:
    """Nudge the default scorer, or a relational one of your own, toward the edits in `data`.

    `options` are those of `train`.
    """
    config = RelationalConfig(steps=steps, learning_rate=1e-3, libraries=2, labelled_runs=512)
    return train(config, data, start_from=scorer or load_scorer(), **options)


def fit_ratings(
    scorer: Scorer,
    sequences: Sequence[Array],
    ratings: Sequence[float] | Array,
    *,
    steps: int = 300,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Run:
    """A copy of `scorer` whose 1 to 5 scale is fitted to people's ratings of `[shots, dim]` sequences.

    Adapt a relational scorer to the sequences' library first, as it will be when it is used.
    """
    if not isinstance(scorer, Scorer):
        raise OptionError("Only a scorer from load_scorer or train has a scale to fit. Pass one of those.")
    check_whole("steps", steps, 1, 1_000_000)
    if isinstance(ratings, pd.Series) and ratings.index.has_duplicates:
        raise OptionError(
            "A video is rated twice, as with several questions. Pass cleaned.means_of(question)."
        )
    fitted, fitting = copy.deepcopy(scorer), Fitting("", None, progress)
    fit_scale(fitted, Rated.of(sequences, ratings), fitting, steps=steps, seed=seed)
    return Run(fitted, pd.DataFrame(fitting.history), fitting.stopped)


def _new(config: Config, data: Dataset) -> Scorer:
    dim = data.embeddings.shape[1]
    with seeding(config.seed):
        if isinstance(config, Recipe):
            return RecipeScorer(config, dim, data.encoder)
        if isinstance(config, LCAConfig):
            return LCAScorer(config.part(LCAShape), dim, data.encoder)
        scorer = RelationalScorer(config.part(RelationalShape), dim, data.encoder)
    prior = Whitening.of(sample(data.embeddings, 100_000))
    scorer.corpus_mean, scorer.corpus_covariance = prior.mean, prior.covariance
    return scorer


def _continued(scorer: Scorer, wanted: type, data: Dataset) -> Scorer:
    if not isinstance(scorer, wanted):
        raise OptionError(f"These settings train a {wanted.__name__}, but start_from is {scorer!r}.")
    if scorer.encoder != data.encoder:
        raise OptionError(
            f"The scorer was trained on {scorer.encoder}, but {data.name} is embedded by {data.encoder}. "
            "Train a new scorer on it."
        )
    check_dim(data.embeddings.shape[1], scorer.dim)
    return copy.deepcopy(scorer).cpu().requires_grad_(True)
