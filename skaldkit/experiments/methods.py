"""Ways to answer a task: a scorer with its search settings, and the baselines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from skaldkit.coherence import NeighbourCosine, ScoreFunction, WhitenedCosine, beam_search
from skaldkit.coherence.search import MAX_BEAM_SIZE
from skaldkit.coherence.whitening import Whitening, sample
from skaldkit.errors import OptionError, check_choice, check_range, check_whole
from skaldkit.experiments.data.dataset import Dataset
from skaldkit.experiments.tasks import ONE_CAPTION_STARTS, TEXTS, Task, Tasks
from skaldkit.footage.calibration import calibration_of

CONTROL = "context-free control"


@dataclass(frozen=True)
class Method:
    """A scorer and how to search with it. The text counts only in tasks that have captions.

    With `text_rule="mean"` a caption's similarity is standardised over the library and averaged over the
    shots. `"newest"` is the paper's rule: the raw similarity of the latest shot alone.

    `data` is for a scorer of another Feature than the tasks': the same shots as that Feature sees them.
    """

    scorer: ScoreFunction | None = None
    beam_size: int = 20
    text_weight: float = 4.0
    text_rule: Literal["mean", "newest"] = "mean"
    exhaustive_start: int = 3
    bonuses: Callable[[Tasks], Sequence[Tensor]] | None = (
        None  # [shots, k] for each task, in place of the text
    )
    data: Dataset | None = None

    def __post_init__(self) -> None:
        if not (self.scorer is None or callable(self.scorer)):
            raise OptionError(
                f"The scorer is {self.scorer!r}, but must be callable. Open files with load_scorer."
            )
        check_whole("beam_size", self.beam_size, 1, MAX_BEAM_SIZE)
        check_range("text_weight", self.text_weight, 0, 1e6)
        check_choice("text_rule", self.text_rule, ["mean", "newest"])

    @classmethod
    def skald_text(cls, scorer: ScoreFunction, text_weight: float = 0.5) -> Method:
        """The paper's SKALD-text. Its weight suits its own scorer: `tuned` finds one for yours."""
        return cls(scorer, text_weight=text_weight, text_rule="newest")

    def answers(self, tasks: Tasks) -> Iterator[Tensor]:
        """For each task the beam, best first, as `[sequences, shots]` rows. The scorer is used as it is."""
        bonuses = self.bonuses(tasks) if self.bonuses else [None] * len(tasks)
        return map(
            partial(self._answer, tasks, self.seen(tasks.data).embeddings), tasks, bonuses, strict=True
        )

    def seen(self, data: Dataset) -> Dataset:
        """The shots of `data` as the scorer takes them."""
        return data if self.data is None else self.data.matching(data)

    def _answer(self, tasks: Tasks, seen: Tensor, task: Task, bonus: Tensor | None) -> Tensor:
        rows = task.candidates
        if bonus is None and tasks.kind in TEXTS:
            texts = tasks.texts(task)
            bonus = self.text_weight * (tasks.data.embeddings[rows] * texts[:, None]).sum(dim=2)
            if self.text_rule == "mean":
                spread = calibration_of(tasks.data.encoder).spread_of(
                    texts.numpy(), tasks.data.embeddings.numpy()
                )
                bonus /= torch.from_numpy(spread)[:, None]
        mask = torch.ones_like(rows, dtype=torch.bool)
        if tasks.kind == "one-caption":
            mask[0, ONE_CAPTION_STARTS:] = False
        beam = beam_search(
            self.scorer or _Indifferent(),
            seen[rows],
            beam_size=self.beam_size,
            bonus=bonus,
            shot_ids=rows,
            mask=mask,
            bonus_rule=self.text_rule,
            exhaustive_start=self.exhaustive_start,
        ).beam
        return rows[torch.arange(len(rows)), beam]


def baselines(tasks: Tasks) -> dict[str, Method]:
    """Every baseline that applies to `tasks`, by name."""
    found = {
        "random": Method(bonuses=_random),
        CONTROL: Method(bonuses=_context_free),
        "neighbour cosine": Method(NeighbourCosine(), text_weight=0),
        "whitened cosine": Method(whitened_cosine(tasks.data), text_weight=0),
    }
    if tasks.kind in TEXTS:
        if "middle" in tasks.data.extras:
            found["CLIP, middle frame"] = Method(bonuses=_middle_frame)
        found["CLIP, mean-pooled"] = Method()
        # Each shot in turn, by its cosine with the caption plus that with the shot just chosen.
        found["greedy retrieval"] = Method(_Previous(), 1, 1.0, "newest", exhaustive_start=1)
    return found


def whitened_cosine(data: Dataset) -> WhitenedCosine:
    """The best scorer that needs no training.

    Where shots are few it leans toward equal variance on every axis, which favours no encoder.
    """
    own = Whitening.of(sample(data.embeddings, 8192))
    return WhitenedCosine(Whitening(own.mean, own.covariance.diag().mean() * torch.eye(len(own.mean))))


class _Indifferent(NeighbourCosine):
    def encode(self, shots: Tensor) -> Tensor:
        return torch.zeros_like(shots[..., :1])


class _Previous:
    """Pictures resemble each other about four times as variably as they do a text, hence the quarter."""

    def __call__(self, sequences: Tensor) -> Tensor:
        return F.cosine_similarity(sequences[:, -1], sequences[:, -min(2, sequences.shape[1])]) / 4


def _random(tasks: Tasks) -> list[Tensor]:
    generator = Generator().manual_seed(1)
    return [torch.rand(task.candidates.shape, generator=generator) for task in tasks]


def _middle_frame(tasks: Tasks) -> list[Tensor]:
    middle = tasks.data.extras["middle"]
    return [(middle[task.candidates] * tasks.texts(task)[:, None]).sum(dim=2) for task in tasks]


def _context_free(tasks: Tasks) -> list[Tensor]:
    """How true each candidate looks with no regard to the other positions. It should be at chance.

    A logistic regression, fitted on the other half of the tasks, sees how typical a shot is of the library
    and how crowded its neighbourhood is: what gives decoys away when they are hubs.
    """
    shots = tasks.data.embeddings
    others = sample(shots, 2048)
    nearest = torch.cat([(each @ others.T).topk(min(33, len(others))).values for each in shots.split(2048)])
    typical = torch.stack(
        [shots @ others.mean(dim=0), nearest[:, :5].mean(dim=1), nearest.mean(dim=1)], dim=1
    )

    seen = [typical[task.candidates] for task in tasks]
    seen = [F.pad(20 * (each - each.mean(dim=1, keepdim=True)), (0, 1), value=1) for each in seen]
    true = [torch.isin(task.candidates, task.truth) for task in tasks]
    weights = [_logistic(seen[1 - half :: 2], true[1 - half :: 2]) for half in range(2)]
    return [
        each @ weights[at % 2] + 1e-4 * tie
        for at, (each, tie) in enumerate(zip(seen, _random(tasks), strict=True))
    ]


def _logistic(features: list[Tensor], labels: list[Tensor]) -> Tensor:
    """Newton's method, with a unit ridge."""
    x = torch.cat([torch.zeros(0, 4), *(each.flatten(0, 1) for each in features)])
    y = torch.cat([torch.zeros(0), *(each.flatten() for each in labels)])
    weights = torch.zeros(4)
    for _ in range(10):
        chance = (x @ weights).sigmoid()
        hessian = x.T * (chance * (1 - chance)) @ x + torch.eye(4)
        weights -= torch.linalg.solve(hessian, x.T @ (chance - y) + weights)
    return weights
