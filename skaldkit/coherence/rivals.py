"""Training the relational scorer: the editor's run must outrank the rivals that search would prefer."""

from itertools import permutations
from typing import Any

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from skaldkit.coherence.configs import RelationalConfig
from skaldkit.coherence.corpus import SHORTEST_RUN, Corpus, jittered
from skaldkit.coherence.fitting import Fitting, Stage, seeded
from skaldkit.coherence.losses import listwise
from skaldkit.coherence.relational import LOG_ODDS, SCORE, RelationalScorer, compare_all
from skaldkit.coherence.scale import Rated, fit_scale, pseudo_labelled

DECOYS = 5  # beside the true shot at each position
NEAR_COPY = 0.25  # how far one lies from its shot at most: a cosine of 0.97
RANDOM_RIVALS = 12
REAL_CUT = 1.0  # what training makes the mean score of an editor's cuts
LONGEST_LABELLED = 50


def numbered(shots: int) -> Tensor:
    """`[shots, 1 + DECOYS]`: a number for each candidate of a task. Column 0 is the editor's choice."""
    return torch.arange(shots * (1 + DECOYS)).view(shots, -1)


class PracticeLibrary:
    """A part of the corpus that plays the footage of some future user. Batches are drawn from it."""

    def __init__(self, corpus: Corpus, scorer: RelationalScorer, config: RelationalConfig, number: int):
        """Libraries come in four sizes. In every third, the scorer adapts to a sample, as in a huge one."""
        generator = seeded(config.seed, "library", number)
        size = config.library_size // 2 ** (number % 4)
        videos = int(corpus.videos.max()) + 1
        # Neighbouring videos are of one series, so this gives mixed libraries and narrow ones.
        place = (torch.arange(videos) / videos + torch.rand(1, generator=generator)) % 1
        order = (place * (number % 2) * 4 + torch.rand(videos, generator=generator)).argsort()
        sizes = corpus.videos.bincount(minlength=videos)[order]
        part = corpus.keeping(torch.isin(corpus.videos, order[sizes.cumsum(dim=0) - sizes < size]))
        self.corpus = part if part.remaining.max() >= SHORTEST_RUN else corpus
        shots = self.corpus.embeddings
        known = torch.randperm(len(shots), generator=generator)[:: 20 if number % 3 == 2 else 1]
        self.scorer = scorer.adapted_to(shots[known])
        self.views = torch.cat([self.scorer.encode(piece).half() for piece in shots.split(4096)])

    def tasks(self, count: int, kind: str, generator: Generator) -> dict[str, Tensor]:
        """Runs hidden among decoys. A path through a task is a `numbered` candidate for each position."""
        runs = self.corpus.equal_runs(count, generator)
        shots = runs.shape[1]
        decoys, _ = self.corpus.decoys.draw(runs, DECOYS, kind, generator)
        candidates = torch.cat([runs[..., None], decoys], dim=2)  # [count, shots, 1 + DECOYS]
        views = self.views[candidates.flatten(1)].float()
        # A random rival has a decoy in place of up to 60% of the run's shots.
        draws = torch.rand(count, RANDOM_RIVALS, shots, generator=generator)
        replaced = draws < 0.6 * torch.rand(count, RANDOM_RIVALS, 1, generator=generator)
        columns = replaced * torch.randint(1, DECOYS + 1, replaced.shape, generator=generator)
        columns = F.pad(columns, (0, 0, 1, 0))  # the editor's own path comes first
        return {
            "cosines": compare_all(views, views),  # [count, candidates, candidates, compared]
            "wrong": (candidates != runs[..., None]).flatten(1),  # [count, candidates]
            "paths": numbered(shots)[torch.arange(shots), columns],  # [count, 1 + RANDOM_RIVALS, shots]
        }

    def orders(self, count: int, generator: Generator) -> Tensor:
        """`[count, 6, 3, views, dim]`: three shots in every order, the true one first."""
        return self.views[self.corpus.runs(count, generator, 3, 3)[:, list(permutations(range(3)))]].float()

    def near_copies(self, count: int, generator: Generator) -> Tensor:
        """`[count, 2, shots, views, dim]`: a run, and a rival whose last cut is between near copies."""
        runs = self.corpus.equal_runs(count, generator)
        runs = runs[:, : int(torch.randint(2, runs.shape[1] + 1, (), generator=generator))]
        shots = self.corpus.embeddings[runs[:, -2]]
        change = jittered(shots, 1.0, generator) - shots
        if self.corpus.halves is not None:  # where a shot was seen to change, it changes that way
            seen = self.corpus.halves[runs[:, -2]].float().diff(dim=1)[:, 0]
            change = torch.where(seen.any(dim=1, keepdim=True), seen, change)
        change = F.normalize(change, dim=1) * NEAR_COPY * torch.rand(count, 1, generator=generator).sqrt()
        earlier = shots - change * torch.randint(2, (count, 1), generator=generator) / 2
        copies = self.scorer.encode(torch.stack([earlier, earlier + change], dim=1))
        rival = torch.cat([self.views[runs[:, :-2]], copies], dim=1)
        truth = torch.cat([rival[:, :-1], self.views[runs[:, -1:]]], dim=1)
        return torch.stack([truth, rival], dim=1)


class AgainstRivals(Stage):
    """A listwise loss for each kind of rival, a logistic one for single cuts, and one against length bias."""

    def __init__(self, scorer: RelationalScorer, config: RelationalConfig) -> None:
        super().__init__(config.learning_rate)
        self.scorer, self.config = scorer, config
        scorer.head.requires_grad_(False)

    def losses(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        stock, cut, length = self.among_decoys(**batch["stock"])
        own, _, _ = self.among_decoys(**batch["own"])
        last_cuts = self.scorer.verdicts(batch["copy"])[:, :, -1]  # [batch, truth and rival, 2]
        last_cuts = torch.cat([last_cuts[..., SCORE], last_cuts[..., LOG_ODDS]])  # it must win on both
        copy = listwise(last_cuts, torch.ones_like(last_cuts), self.config.margin)
        orders = self.scorer.verdicts(batch["order"])[..., SCORE].sum(dim=2)  # [batch, 6]
        order = listwise(orders, torch.ones_like(orders))
        losses = {"cut": cut, "length": length, "stock": stock, "own": own, "copy": copy, "order": order}
        weighted = [getattr(self.config, f"{name}_weight") * loss for name, loss in losses.items()]
        return {"loss": torch.stack(weighted).sum(), **losses}

    def among_decoys(self, cosines: Tensor, wrong: Tensor, paths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The listwise loss, the loss on single cuts and the length loss, of `PracticeLibrary.tasks`."""
        _, given, shots = paths.shape
        if self.config.mined_rivals:
            paths = torch.cat([paths, self.mined(cosines, wrong, shots)], dim=1)
        cuts = [self.last_cut(cosines, paths[..., :end]) for end in range(2, shots + 1)]
        scores, log_odds = torch.stack(cuts, dim=2).unbind(dim=3)  # each [batch, paths, cuts]
        errors = wrong[:, None].take_along_dim(paths, dim=2)  # [batch, paths, shots]
        real = ~(errors[..., :-1] | errors[..., 1:])  # a real cut has the true shot on both sides
        return (
            listwise(scores.sum(dim=2), errors.sum(dim=2), self.config.margin),
            F.binary_cross_entropy_with_logits(log_odds[:, :given], real[:, :given].float()),
            (scores[:, 0].mean(dim=0) - REAL_CUT).square().mean(),  # early cuts and late alike
        )

    def last_cut(self, cosines: Tensor, paths: Tensor) -> Tensor:
        """`[batch, paths, 2]` verdicts on the last cut of `[batch, paths, shots]`."""
        task = torch.arange(len(paths), device=self.device)[:, None, None]
        earlier, newest = paths[..., -self.scorer.reach : -1].flip(2), paths[..., -1:]
        pairs = cosines[task, earlier, newest]  # [batch, paths, earlier shots, compared], nearest first
        relations = self.scorer.relation(pairs, torch.arange(1, pairs.shape[2] + 1))
        return self.scorer.verdict(relations, pairs[:, :, 0])

    @torch.no_grad()
    def mined(self, cosines: Tensor, wrong: Tensor, shots: int) -> Tensor:
        """A beam search in every task at once, for the paths that the scorer likes most despite their errors."""
        candidates, bonus = numbered(shots).to(self.device), self.config.margin * wrong
        paths = candidates[0, :, None].expand(len(wrong), -1, 1)  # [batch, paths, shots so far]
        totals = bonus[:, candidates[0]]  # [batch, paths]
        for position in range(1, shots):
            kept = torch.arange(paths.shape[1], device=self.device)
            parent, newest = torch.cartesian_prod(kept, candidates[position]).T  # every path, every candidate
            paths = torch.cat([paths[:, parent], newest.expand(len(wrong), -1)[..., None]], dim=2)
            totals = totals[:, parent] + (self.last_cut(cosines, paths)[..., SCORE] + bonus[:, newest])
            beam = len(parent) if position == 1 else min(len(parent), self.config.mined_rivals)
            totals, best = totals.topk(beam)  # as in search, all opening pairs are kept
            paths = paths.take_along_dim(best[..., None], dim=1)
        return paths


def train_relational(
    scorer: RelationalScorer,
    corpus: Corpus,
    config: RelationalConfig,
    fitting: Fitting,
    rated: Rated | None = None,
) -> None:
    """Train `scorer` in place, and fit its scale to `rated` sequences, or else to pseudo-labels."""
    libraries = [PracticeLibrary(corpus, scorer, config, number) for number in range(config.libraries)]

    def batch(step: int) -> dict[str, Any]:
        generator = seeded(config.seed, step)
        stock, own, copy = (libraries[at] for at in torch.randint(len(libraries), (3,), generator=generator))
        return {
            "stock": stock.tasks(config.batch_size, "stock", generator),
            "own": own.tasks(config.batch_size // 2, "own", generator),
            "copy": copy.near_copies(config.batch_size, generator),
            "order": own.orders(config.batch_size // 2, generator),
        }

    fitting.fit("ranking", AgainstRivals(scorer, config), batch, config.steps)
    rated = rated or pseudo_labelled(
        libraries[0].corpus, config.labelled_runs, "stock", seeded(config.seed), LONGEST_LABELLED
    )
    adapted = scorer.adapted_to(rated.embeddings)
    fit_scale(adapted, rated, fitting, steps=config.regression_steps, seed=config.seed)
    scorer.head, scorer.scale = adapted.head, adapted.scale
