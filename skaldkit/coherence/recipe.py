"""A scorer of your own: a network, its loss and its negatives, in one dataclass of settings."""

import copy
from collections import UserDict
from collections.abc import MutableMapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from skaldkit.coherence.abilities import Array, adapt, reach_of
from skaldkit.coherence.base import FORMAT_VERSION, Scorer
from skaldkit.coherence.configs import Config
from skaldkit.coherence.corpus import Corpus
from skaldkit.coherence.negatives import Negative, check_negative
from skaldkit.data import CLIP
from skaldkit.errors import OptionError, check_range, check_whole

# No plain dict, which a sweep would take for a constant of the code.
DEFINED: MutableMapping[str, type[Recipe]] = UserDict()  # by name, which is all that a saved scorer holds


@dataclass(frozen=True)
class Recipe(Config):
    """Subclass it as a frozen dataclass and write `network`. Override `loss` or `batch` if you like.

    Every field, yours too, is a setting that `but` changes and `sweep` varies.
    """

    steps: int = 300
    batch_size: int = 64
    learning_rate: float = 3e-3
    negative: Negative = "random"
    replacement: float = 0.4  # the share of a spoiled run's shots that are replaced
    labelled_runs: int = 1024
    regression_steps: int = 150

    def network(self, dim: int) -> nn.Module:
        """A new module from `[batch, shots, dim]` to `[batch]` scores. It never sees padding."""
        raise OptionError(f"{type(self).__name__} has no network. Give it a method network(self, dim).")

    def batch(self, corpus: Corpus, generator: Generator) -> dict[str, Tensor]:
        """What `loss` is given, by name: runs of one random length, and the same runs spoiled."""
        runs = corpus.equal_runs(self.batch_size, generator)
        spoiled = corpus.corrupt(runs, self.replacement, self.negative, generator)
        return {"real": corpus.embeddings[runs], "spoiled": corpus.embeddings[spoiled]}

    def loss(self, network: nn.Module, real: Tensor, spoiled: Tensor) -> Tensor | dict[str, Tensor]:
        """One number, or named terms, which are logged, and summed unless one is named "loss"."""
        return F.softplus(network(spoiled) - network(real)).mean()

    def __init_subclass__(cls) -> None:
        DEFINED[cls.__name__] = cls

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("steps", self.steps, 1, 10_000_000)
        check_whole("batch_size", self.batch_size, 1, 16_384)
        check_range("learning_rate", self.learning_rate, 1e-9, 1)
        check_range("replacement", self.replacement, 1e-9, 1)
        check_negative(self.negative)


class RecipeScorer(Scorer):
    """A recipe's network, with what all our scorers have: a file, a 1 to 5 scale, and padded batches."""

    kind, version = "recipe", FORMAT_VERSION

    def __init__(self, shape: Recipe, dim: int = 512, encoder: str = CLIP) -> None:
        super().__init__(shape, dim, encoder)
        self.network: Any = shape.network(dim)
        if not isinstance(self.network, nn.Module):
            raise OptionError(f"{type(shape).__name__}.network must return a torch.nn.Module.")
        self.reach, self.head = reach_of(self.network), nn.Linear(1, 1)

    def adapted_to(self, embeddings: Array) -> Self:
        if not hasattr(self.network, "adapted_to"):
            return self
        adapted = copy.deepcopy(self)
        adapted.network = adapt(adapted.network, embeddings)
        return adapted

    def forward(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        shots, sizes = self.checked(sequences, lengths)
        scores = shots.new_zeros(len(shots))
        for size in sizes.unique().tolist():
            rows = shots[sizes == size, :size]
            if (own := self.network(rows)).shape != (len(rows),):
                raise OptionError(
                    f"The network of {type(self.shape).__name__} returned shape {list(own.shape)} for "
                    f"sequences of shape {list(rows.shape)}. It must return one score a sequence."
                )
            scores[sizes == size] = own.float()
        return scores

    def features(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        return self(sequences, lengths)[:, None]

    def described(self) -> dict[str, Any]:
        settings = vars(self.shape)
        plain = {name: value for name, value in settings.items() if _is_plain(value)}
        about = {"shape": plain, "recipe": type(self.shape).__name__, "named": named_settings(self.shape)}
        return about | {"answer": self.answer()}

    @torch.no_grad()
    def answer(self) -> float:
        """Its score of one fixed sequence. A file keeps it, to tell whether the code still does the same."""
        shots = F.normalize(torch.randn(1, 3, self.dim, generator=Generator().manual_seed(0)), dim=-1)
        return float(copy.deepcopy(self).cpu().eval()(shots))


def named_settings(recipe: Recipe) -> dict[str, str]:
    """The settings that a file can only name, such as a class. Scoring has no use for the negative."""
    return {
        name: getattr(value, "__name__", type(value).__name__)
        for name, value in vars(recipe).items()
        if name != "negative" and not _is_plain(value)
    }


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | float | Integral)
