"""Shots that do not belong: decoys for tasks, and substitutes for corrupted sequences.

A run is a row of a `[runs, longest]` tensor of row numbers, padded at the end with -1.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from skaldkit.errors import check_choice

KINDS = ["unrelated", "random", "stock", "own"]
# One of KINDS, or a function of (corpus, runs, generator) that gives a stand-in's row for every shot of `runs`.
Negative = str | Callable[[Any, Tensor, Generator], Tensor]
SHOTS_PER_CLUSTER = 60
MAX_CLUSTERS = 1024
UNRELATED_DRAWS = 10
ATTEMPTS = 40


def check_negative(negative: Negative) -> None:
    if not callable(negative):
        check_choice("negative", negative, KINDS)


def spherical_kmeans(shots: Tensor, clusters: int, generator: Generator, rounds: int = 10) -> Tensor:
    """The cluster of each unit row."""
    centres = shots[torch.randperm(len(shots), generator=generator)[:clusters]]
    for _ in range(rounds):
        nearest = torch.cat([(piece @ centres.T).argmax(dim=1) for piece in shots.split(8192)])
        centres = F.normalize((1e-6 * centres).index_add(0, nearest, shots), dim=1)
    return nearest


class Decoys:
    """Draws stand-ins for shots, of four kinds.

    unrelated: from another video and of low similarity, the least like the shot of ten drawn (the paper's).
    random: from another video.
    stock: a look-alike from another video, out of the shot's own cluster. Unlike a nearest neighbour, it is
        exchangeable with the shot, so only the context can tell them apart.
    own: from elsewhere in the same video.
    """

    def __init__(self, embeddings: Tensor, videos: Tensor, seed: int = 0) -> None:
        self.embeddings, self.videos, self.seed = embeddings, videos, seed

    @cached_property
    def clusters(self) -> Tensor:
        count = min(MAX_CLUSTERS, max(1, len(self.videos) // SHOTS_PER_CLUSTER))
        return spherical_kmeans(self.embeddings, count, Generator().manual_seed(self.seed))

    def draw(
        self, runs: Tensor, count: int, kind: str, generator: Generator, weights: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """`[runs, longest, count]` decoys, and for each run whether all are of the kind and differ.

        For training, shots are equally likely and one may stand at several positions. For tasks they are
        drawn in proportion to `weights`, and none twice: search takes a shot once, which would favour the truth.
        """
        rivals = count if weights is None else count * runs.shape[1]
        check_choice("The kind of negative", kind, KINDS)
        groups = self.clusters if kind == "stock" else self.videos * (kind == "own")
        weights = torch.ones(len(groups)).double() if weights is None else weights
        members, sizes = groups.argsort(stable=True), groups.bincount(weights)
        ends = weights[members].cumsum(dim=0)
        starts = sizes.cumsum(dim=0) - sizes
        truth = runs[..., None].expand(-1, -1, count)
        decoys, unfit = torch.zeros(truth.shape, dtype=torch.long), truth >= 0
        for _ in range(ATTEMPTS):
            rows = truth[unfit]
            draws = torch.rand(len(rows), UNRELATED_DRAWS if kind == "unrelated" else 1, generator=generator)
            places = starts[groups[rows], None] + draws * sizes[groups[rows], None]
            drawn = members[torch.searchsorted(ends, places, right=True).clamp(max=len(ends) - 1)]
            decoys[unfit] = self._least_alike(rows, drawn) if kind == "unrelated" else drawn[:, 0]
            if kind == "own":
                unfit = (decoys[..., None] == runs[:, None, None]).any(dim=-1)
            else:
                unfit = self.videos[decoys] == self.videos[truth]
            ranked = decoys.reshape(-1, rivals).sort(stable=True)
            repeated = F.pad(ranked.values.diff() == 0, (1, 0))
            unfit |= repeated.scatter(1, ranked.indices, repeated).view_as(unfit)
            unfit &= truth >= 0
            if not unfit.any():
                break
        return decoys, ~unfit.flatten(1).any(dim=1)

    def _least_alike(self, rows: Tensor, drawn: Tensor) -> Tensor:
        shots = self.embeddings[rows]
        cosines = torch.stack([(shots * self.embeddings[column]).sum(dim=1) for column in drawn.T], dim=1)
        return drawn[torch.arange(len(rows)), cosines.argmin(dim=1)]
