"""Making decoys exchangeable with the truth, so that nothing about a shot on its own gives it away.

Three things would. Shots at the edges of a video are in few runs, so they are seldom true. Where one video
fills most of a cluster, its shots are the usual truth there while only the stragglers can be decoys. And
captions retrieve *hubs*, bland shots that match many of them, far more often than those are true.
"""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from skaldkit.coherence.corpus import Corpus

MOST_OF_A_CLUSTER = (
    0.5  # past this share, no weighting makes a video's shots decoys as often as they are true
)
PRICING_ROUNDS = 60
CHANCE = 0.3  # of a caption's retrieval, in standard deviations of its cosines; it lets a price act gradually
SHORTLIST = 128  # the shots that a caption may retrieve at the present prices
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


def retrieved(
    corpus: Corpus, captions: Tensor, runs: Tensor, count: int, generator: Generator
) -> tuple[Tensor, Tensor]:
    """`[runs, longest, count]` shots of other videos that match each caption, and which runs have enough.

    Each shot has a price, which is taken off its matches. It rises until the shot is retrieved only `count`
    times for each time that it is true, which is how often a shot would be if nothing gave it away.
    """
    shots, videos = corpus.embeddings, corpus.videos
    rows, place = runs.clamp(min=0).unique(return_inverse=True)
    wanted = count * runs[runs >= 0].bincount(minlength=len(shots))
    matches = captions[rows] @ shots.T
    matches = (matches - matches.mean(dim=1, keepdim=True)) / matches.std(dim=1, keepdim=True).clamp(min=1e-9)
    matches[(videos[rows, None] == videos) | (wanted == 0)] = -torch.inf
    prices = torch.zeros(len(shots))
    for turn in range(PRICING_ROUNDS):
        offers, offered = (matches - prices).topk(min(max(SHORTLIST, count * runs.shape[1]), len(shots)))
        decoys, fit = (
            torch.zeros(*runs.shape, count, dtype=torch.long),
            torch.ones(len(runs), dtype=torch.bool),
        )
        taken = torch.zeros(len(runs), len(shots), dtype=torch.bool)  # no decoy stands twice in a task
        for position in range(runs.shape[1]):
            live = (runs[:, position] >= 0).nonzero()[:, 0]
            own = offered[place[live, position]]
            bids = offers[place[live, position]] + CHANCE * torch.randn(own.shape, generator=generator)
            best = F.pad(
                bids.masked_fill(taken[live[:, None], own], -torch.inf), (0, count), value=-torch.inf
            ).topk(count)
            decoys[live, position] = F.pad(own, (0, count)).gather(1, best.indices)
            taken[live[:, None], decoys[live, position]] = True
            fit[live] &= best.values.isfinite().all(dim=1)
        used = decoys[fit][runs[fit] >= 0].flatten().bincount(minlength=len(shots))
        prices += 0.3 * (1 - turn / PRICING_ROUNDS) * ((used + 1) / (wanted + 1)).log()
    return decoys, fit
