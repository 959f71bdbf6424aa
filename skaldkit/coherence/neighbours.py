"""A shot's company: the library's shots most like it, which often show the same scene from other angles."""

import torch
import torch.nn.functional as F
from torch import Tensor

ITSELF = 0.98  # a library shot this similar is the shot itself
OWN_SIMILARITY = 0.15  # a shot joins its own company as if this similar, so one with no neighbours is itself
SHOTS_PER_CALL = 256


def company(shots: Tensor, library: Tensor, count: int, temperatures: tuple[float, ...]) -> Tensor:
    """`[shots, temperatures, dim]`: the mean direction of `count` neighbours, by a softmax of their similarity."""
    sharpness, means = 1 / torch.tensor(temperatures)[:, None], []
    for piece in shots.split(SHOTS_PER_CALL):
        nearest = (piece.to(library.dtype) @ library.T).topk(count + 1, sorted=False).indices
        found = library[nearest].float()  # [shots, count + 1, dim]
        similarities = piece[:, None] @ found.mT  # [shots, 1, count + 1]
        weights = (similarities * sharpness).exp()
        # The last neighbour weighs nothing, so that it does not matter which of two equals was last.
        weights = (weights - weights.amin(dim=2, keepdim=True)) * (similarities < ITSELF)
        means.append(weights @ found + (OWN_SIMILARITY * sharpness).exp() * piece[:, None])
    return F.normalize(torch.cat(means), dim=-1)
