"""Edited footage as tensors, and the runs of consecutive shots in it."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from skaldkit.coherence.negatives import Decoys, Negative
from skaldkit.errors import OptionError

SHORTEST_RUN, LONGEST_RUN = 3, 12


@dataclass(frozen=True, eq=False)
class Corpus:
    """Shots in the order in which they were cut together."""

    embeddings: Tensor  # [shots, dim], unit rows
    videos: Tensor  # [shots], a number for each video
    follows: Tensor  # [shots], True where an editor cut to this shot from the row before
    augmented: Tensor | None = None  # [shots, views, dim], the same pictures slightly cropped and lit
    halves: Tensor | None = None  # [shots, 2, dim], the earlier and the later part of each shot

    @cached_property
    def decoys(self) -> Decoys:
        return Decoys(self.embeddings, self.videos)

    @cached_property
    def remaining(self) -> Tensor:
        """The longest run that can start at each shot."""
        stretches = (~self.follows).cumsum(dim=0)
        return torch.searchsorted(stretches, stretches, right=True) - torch.arange(len(stretches))

    def runs(
        self, count: int, generator: Generator, shortest: int = SHORTEST_RUN, longest: int = LONGEST_RUN
    ) -> Tensor:
        """`[count, longest]` row numbers, padded with -1. Every length that exists is equally likely."""
        longest = min(longest, int(self.remaining.max()))
        if longest < shortest:
            raise OptionError(
                f"This data has no run of {shortest} consecutive shots. Add edited footage, or filter less."
            )
        lengths = torch.randint(shortest, longest + 1, (count,), generator=generator)
        starts = torch.zeros_like(lengths)
        for length in lengths.unique():
            possible, wanted = (self.remaining >= length).nonzero()[:, 0], lengths == length
            starts[wanted] = possible[torch.randint(len(possible), (int(wanted.sum()),), generator=generator)]
        offsets = torch.arange(longest)
        return torch.where(offsets < lengths[:, None], starts[:, None] + offsets, -1)

    def equal_runs(self, count: int, generator: Generator) -> Tensor:
        """`[count, length]` runs of one random length, so with no padding."""
        length = int((self.runs(1, generator) >= 0).sum())
        return self.runs(count, generator, length, length)

    def corrupt(
        self, runs: Tensor, share: float | Tensor, negative: Negative, generator: Generator
    ) -> Tensor:
        """`runs` with `share` of each one's shots replaced: the nearest whole number, and not 0 unless it is."""
        lengths = (runs >= 0).sum(dim=1)
        counts = torch.where(share * lengths > 0, (share * lengths).round().clamp(min=1), 0)
        ranks = (torch.rand(runs.shape, generator=generator) + (runs < 0)).argsort(dim=1).argsort(dim=1)
        return torch.where(ranks < counts[:, None], self._stand_ins(runs, negative, generator), runs)

    def _stand_ins(self, runs: Tensor, negative: Negative, generator: Generator) -> Tensor:
        if isinstance(negative, str):
            return self.decoys.draw(runs, 1, negative, generator)[0][..., 0]
        stand_ins, lengths = runs.clone(), (runs >= 0).sum(dim=1)
        for length in lengths.unique().tolist():  # so that a user's function never sees padding
            own = runs[lengths == length, :length]
            rows = torch.as_tensor(negative(self, own.clone(), generator))
            if (
                rows.shape != own.shape
                or rows.is_floating_point()
                or not 0 <= rows.min() <= rows.max() < len(self.videos)
            ):
                raise OptionError(
                    f"The negative must return a row number from 0 to {len(self.videos) - 1} for each shot "
                    f"of its runs, in their shape {list(own.shape)}."
                )
            stand_ins[lengths == length, :length] = rows.long()
        return stand_ins

    def keeping(self, keep: Tensor) -> Corpus:
        """The shots where `keep` is True. No run crosses a shot that was left out."""
        extras = [None if extra is None else extra[keep] for extra in (self.augmented, self.halves)]
        return Corpus(self.embeddings[keep], self.videos[keep], (self.follows & keep.roll(1))[keep], *extras)


def jittered(shots: Tensor, size: float | Tensor, generator: Generator) -> Tensor:
    """Unit rows moved by `size` in a random direction."""
    noise = F.normalize(torch.randn(shots.shape, generator=generator), dim=-1)
    return F.normalize(shots + size * noise, dim=-1)
