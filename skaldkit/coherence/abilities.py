"""What can be asked of any scorer, be it one of ours or a plain function.

A scorer is a callable from `[batch, shots, dim]` to `[batch]`, higher meaning more coherent. It may also have
`reach`, `encoder`, `adapted_to`, `cut_scores` and `rating`; the functions here stand in for those it lacks.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skaldkit.devices import device_turn
from skaldkit.errors import OptionError

ScoreFunction = Callable[[Tensor], Any]
Array = Tensor | np.ndarray

DEFAULT_REACH = 50
SHOTS_PER_CALL = 16_384


def as_tensor(values: Any, dtype: torch.dtype = torch.float32) -> Tensor:
    """`values` on the CPU. Arrays are copied, since they may be read-only or run backwards."""
    if isinstance(values, Tensor):
        return values.detach().to("cpu", dtype)
    return torch.from_numpy(np.array(values)).to(dtype)


def check_shots(name: str, shots: Tensor, *axes: str) -> None:
    """Refuse `shots` unless it is finite and has these axes, none of them empty."""
    if shots.ndim != len(axes) or 0 in shots.shape:
        raise OptionError(
            f"{name} has shape {list(shots.shape)}, but must be [{', '.join(axes)}] with no empty axis."
        )
    if not shots.sum().isfinite():
        raise OptionError(f"{name} holds NaN or infinity. Pass finite embeddings.")


def encoder_of(scorer: ScoreFunction) -> str | None:
    """The encoder whose embeddings `scorer` was trained on, or None if it takes any."""
    name = getattr(scorer, "encoder", None)
    return name if isinstance(name, str) else None


def reach_of(scorer: ScoreFunction) -> int:
    """The most shots that `scorer` looks at together."""
    return getattr(scorer, "reach", DEFAULT_REACH)


@contextmanager
def inference(scorer: ScoreFunction) -> Iterator[None]:
    """No gradients and no dropout, if `scorer` is a module or a method of one. It is left as it was."""
    owner = getattr(scorer, "__self__", scorer)
    training = [part for part in owner.modules() if part.training] if isinstance(owner, nn.Module) else []
    try:
        for part in training:
            part.training = False
        with torch.no_grad(), device_turn():
            yield
    finally:
        for part in training:
            part.training = True


def adapt(scorer: ScoreFunction, embeddings: Array) -> ScoreFunction:
    """A copy of `scorer` fitted to a library's `[shots, dim]` embeddings, or itself if it cannot adapt."""
    if not hasattr(scorer, "adapted_to"):
        return scorer
    with inference(scorer), torch.enable_grad():  # adapting may be learning
        return scorer.adapted_to(torch.as_tensor(embeddings))


def score(scorer: ScoreFunction, sequences: Array) -> Tensor:
    """`scorer(sequences)` in pieces that fit in memory, checked to be one finite number a sequence."""
    sequences = as_tensor(sequences)
    check_shots("sequences", sequences, "batch", "shots", "dim")
    scores = []
    for piece in sequences.split(max(1, SHOTS_PER_CALL // sequences.shape[1])):
        with inference(scorer):
            scores.append(as_tensor(scorer(piece)))
        if scores[-1].shape != (len(piece),):
            raise OptionError(
                f"The scorer returned shape {list(scores[-1].shape)} for sequences of shape "
                f"{list(piece.shape)}. It must return one score a sequence: [{len(piece)}]."
            )
        if not scores[-1].isfinite().all():
            raise OptionError(
                f"The scorer returned NaN or infinity for sequences of {piece.shape[1]} shots. "
                "It must return finite scores."
            )
    return torch.cat(scores)


def cut_scores(scorer: ScoreFunction, sequence: Array) -> Tensor:
    """How well each cut of a `[shots, dim]` sequence works, as `[shots - 1]`. The lowest is the weakest.

    A scorer with no opinion on single cuts is shown the two shots on either side of each.
    """
    sequence = as_tensor(sequence)
    check_shots("sequence", sequence, "shots", "dim")
    if len(sequence) == 1:
        return torch.zeros(0)
    if hasattr(scorer, "cut_scores"):
        with inference(scorer):
            return as_tensor(scorer.cut_scores(sequence))
    return score(scorer, torch.stack([sequence[:-1], sequence[1:]], dim=1))


def rating(scorer: ScoreFunction, sequence: Array) -> float | None:
    """A `[shots, dim]` sequence's coherence from 1 to 5; None with no cut, or if the scorer has no scale."""
    sequence = as_tensor(sequence)
    check_shots("sequence", sequence, "shots", "dim")
    if len(sequence) == 1 or not hasattr(scorer, "rating"):
        return None
    with inference(scorer):
        ratings = scorer.rating(sequence[None])
        return None if ratings is None else float(ratings[0])
