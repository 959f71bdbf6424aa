"""A shot's company: the library's shots most like it, which often show the same scene from other angles."""

import torch
import torch.nn.functional as F
from torch import Tensor

BLOCK = 32
ITSELF = 0.98  # a library shot this similar is the shot itself
OWN_SIMILARITY = (
    0.15  # the shot joins its own company at this weight, so that one with no neighbours is itself
)
SIMILARITIES_PER_CALL = 8_000_000


class Neighbours:
    """An exact nearest-neighbour search over unit rows."""

    def __init__(self, rows: Tensor, count: int) -> None:
        self.count = count
        blocks = max(count + 1, -(-len(rows) // BLOCK))
        self.rows = F.pad(rows, (0, 0, 0, blocks * BLOCK - len(rows)))  # rows of zeros add nothing

    def nearest(self, shots: Tensor) -> Tensor:
        """The `[shots, count + 1]` most similar rows. They lie in the blocks with the highest maxima."""
        similarities = (shots.to(self.rows.dtype) @ self.rows.T).unflatten(1, (BLOCK, -1))
        blocks = similarities.amax(dim=1).float().topk(self.count + 1, sorted=False).indices
        shortlist = similarities.gather(2, blocks[:, None].expand(-1, BLOCK, -1)).flatten(1)
        best = shortlist.float().topk(self.count + 1, sorted=False).indices
        return best // (self.count + 1) * similarities.shape[2] + blocks.gather(1, best % (self.count + 1))

    def company(self, shots: Tensor, *temperatures: float) -> Tensor:
        """`[shots, temperatures, dim]`: the neighbours' mean direction, by a softmax of their similarity."""
        means = []
        for piece in shots.split(min(256, max(1, SIMILARITIES_PER_CALL // len(self.rows)))):
            found = self.rows[self.nearest(piece)].float()  # [shots, count + 1, dim]
            similarities = piece[:, None] @ found.mT  # [shots, 1, count + 1]
            sharpness = 1 / torch.tensor(temperatures)[:, None]
            weights = (similarities * sharpness).exp()
            # The last neighbour weighs nothing, so that it does not matter which of two equals was last.
            weights = (weights - weights.amin(dim=2, keepdim=True)) * (similarities < ITSELF)
            means.append(weights @ found + (OWN_SIMILARITY * sharpness).exp() * piece[:, None])
        return F.normalize(torch.cat(means), dim=-1)
