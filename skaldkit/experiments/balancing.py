"""Making decoys exchangeable with the truth, so that nothing about a shot on its own gives it away.

Two things would. Shots at the edges of a video are in few runs, so they are seldom true. And where one video
fills most of a cluster, its shots are the usual truth there while only the stragglers can be decoys.
"""

from dataclasses import replace

import torch
from torch import Tensor

from skaldkit.coherence.corpus import Corpus

MOST_OF_A_CLUSTER = (
    0.5  # past this share, no weighting makes a video's shots decoys as often as they are true
)
LEAST_KEPT = 0.2  # of the shots; in a small library almost every cluster is one video's


def coverage(corpus: Corpus, shortest: int, longest: int) -> Tensor:
    """How often each shot is in a random run, in proportion."""
    total = torch.zeros(len(corpus.videos), dtype=torch.float64)
    for length in range(shortest, min(longest, int(corpus.remaining.max())) + 1):
        starts = (corpus.remaining >= length).double()
        for offset in range(length):
            total += starts.roll(offset) / starts.sum() / length
    return total


def balanced(corpus: Corpus, kind: str, shortest: int, longest: int) -> tuple[Corpus, Tensor]:
    """The corpus to draw runs from, and a weight for each shot that makes it a decoy as often as it is true."""
    true = coverage(corpus, shortest, longest)
    if kind != "stock":
        return corpus, true
    clusters = corpus.decoys.clusters
    cells = (clusters * len(clusters) + corpus.videos).unique(return_inverse=True)[1]  # a video in a cluster

    def within(groups: Tensor, values: Tensor) -> Tensor:
        return groups.bincount(values)[groups]

    fair = within(cells, true) <= MOST_OF_A_CLUSTER * within(clusters, true)
    narrowed = replace(corpus, follows=corpus.follows & fair & fair.roll(1))
    if (narrowed.remaining >= shortest).float().mean() >= LEAST_KEPT:
        corpus, true = narrowed, coverage(narrowed, shortest, longest)
    weights = true
    for _ in range(20):
        demand = true / (within(clusters, weights) - within(cells, weights)).clamp(min=1e-12)
        asked = (within(clusters, demand) - within(cells, demand)).clamp(min=1e-12)
        weights = (weights * true / asked).sqrt().minimum(20 * true)
    return corpus, weights
