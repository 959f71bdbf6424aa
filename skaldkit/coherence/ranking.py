"""Training the relational scorer: the editor's run must outrank the rivals that search would prefer."""

from dataclasses import dataclass
from itertools import permutations
from typing import Any

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from skaldkit.coherence.configs import RelationalConfig
from skaldkit.coherence.corpus import SHORTEST_RUN, Corpus, jittered
from skaldkit.coherence.fitting import Fitting, Stage, seeded
from skaldkit.coherence.losses import listwise
from skaldkit.coherence.relational import LOG_ODDS, REAL_CUT, SCORE, RelationalScorer, compare
from skaldkit.coherence.scale import Rated, fit_scale, pseudo_labelled

DECOYS = 5
RANDOM_RIVALS = 12
LONGEST_LABELLED = 50


@dataclass(frozen=True, eq=False)
class _Library:
    """A part of the corpus, playing the footage of some future user."""

    corpus: Corpus
    scorer: RelationalScorer  # adapted to it
    views: Tensor

    @classmethod
    def drawn(
        cls, corpus: Corpus, scorer: RelationalScorer, config: RelationalConfig, number: int
    ) -> "_Library":
        """Libraries come in four sizes. In every third, the scorer adapts to a sample, as in a huge one."""
        generator = seeded(config.seed, "library", number)
        size = config.library_size // 2 ** (number % 4)
        videos = int(corpus.videos.max()) + 1
        # Neighbouring videos are of one series, so this gives mixed libraries and narrow ones.
        place = (torch.arange(videos) / videos + torch.rand(1, generator=generator)) % 1
        order = (place * (number % 2) * 4 + torch.rand(videos, generator=generator)).argsort()
        sizes = corpus.videos.bincount(minlength=videos)[order]
        part = corpus.keeping(torch.isin(corpus.videos, order[sizes.cumsum(dim=0) - sizes < size]))
        part = part if part.remaining.max() >= SHORTEST_RUN else corpus
        known = torch.randperm(len(part.videos), generator=generator)
        adapted = scorer.adapted_to(part.embeddings[known[:: 20 if number % 3 == 2 else 1]])
        return cls(
            part, adapted, torch.cat([adapted.encode(each).half() for each in part.embeddings.split(4096)])
        )

    def runs(self, count: int, generator: Generator) -> Tensor:
        """`[count, length]` runs of one random length."""
        length = int((self.corpus.runs(1, generator) >= 0).sum())
        return self.corpus.runs(count, generator, length, length)

    def choices(self, count: int, kind: str, generator: Generator) -> dict[str, Tensor]:
        """Runs hidden among decoys, the truth in column 0, and some random ways to choose wrongly."""
        runs = self.runs(count, generator)
        rows = torch.cat([runs[..., None], self.corpus.decoys.draw(runs, DECOYS, kind, generator)[0]], dim=2)
        views = self.views[rows.flatten(1)].float()
        shape = (count, RANDOM_RIVALS, runs.shape[1])
        replaced = torch.rand(shape, generator=generator) < 0.6 * torch.rand(
            *shape[:2], 1, generator=generator
        )
        return {
            "cosines": compare(views, views).unflatten(2, rows.shape[1:]).unflatten(1, rows.shape[1:]),
            "wrong": rows != runs[..., None],
            "rivals": replaced * torch.randint(1, DECOYS + 1, shape, generator=generator),
        }

    def orders(self, count: int, generator: Generator) -> Tensor:
        """`[count, 6, 3, views, dim]`: three shots in every order, the true one first."""
        return self.views[self.corpus.runs(count, generator, 3, 3)[:, list(permutations(range(3)))]].float()

    def jump_cuts(self, count: int, generator: Generator) -> Tensor:
        """`[count, 2, shots, views, dim]`: runs, and the same with a near copy of the last shot but one last."""
        runs = self.runs(count, generator)
        runs = runs[:, : int(torch.randint(2, runs.shape[1] + 1, (), generator=generator))]
        shots = self.corpus.embeddings[runs[:, -2]]
        change = jittered(shots, 0.3, generator) - shots
        if self.corpus.halves is not None:  # where a shot was seen to change, it changes that way
            seen = self.corpus.halves[runs[:, -2]].float().diff(dim=1)[:, 0]
            change = torch.where(seen.any(dim=1, keepdim=True), seen, change)
        change *= 1.2 * torch.rand(count, 1, generator=generator).sqrt()
        earlier = shots - change * torch.randint(2, (count, 1), generator=generator) / 2
        jump = torch.cat(
            [self.views[runs[:, :-2]], self.scorer.encode(torch.stack([earlier, earlier + change], 1))], 1
        )
        return torch.stack([torch.cat([jump[:, :-1], self.views[runs[:, -1:]]], dim=1), jump], dim=1)


class Ranking(Stage):
    """A listwise loss for each kind of rival, a logistic one for single cuts, and one against length bias."""

    def __init__(self, scorer: RelationalScorer, config: RelationalConfig) -> None:
        super().__init__(config.learning_rate)
        self.scorer, self.config = scorer, config
        scorer.head.requires_grad_(False)

    def losses(self, batch: dict[str, Any]) -> dict[str, Tensor]:
        losses = self._among_decoys(**batch["stock"])
        losses["stock"], losses["own"] = losses.pop("rank"), self._among_decoys(**batch["own"])["rank"]
        last = self.scorer.encoded_cuts(batch["copy"].flatten(0, 1))[:, -1].view(-1, 2, 2).mT.flatten(0, 1)
        losses["copy"] = listwise(last, torch.ones_like(last), self.config.margin)
        orders = self.scorer.encoded_cuts(batch["order"].flatten(0, 1))[..., SCORE].sum(dim=1).view(-1, 6)
        losses["order"] = listwise(orders, torch.ones_like(orders))
        weighted = (getattr(self.config, f"{name}_weight") * loss for name, loss in losses.items())
        return {"loss": torch.stack(list(weighted)).sum(), **losses}

    def _among_decoys(self, cosines: Tensor, wrong: Tensor, rivals: Tensor) -> dict[str, Tensor]:
        """`cosines` is `[batch, earlier position, column, later position, column, compared]`."""
        tables = []  # for each cut: the states [batch, gap, earlier column, column, width], and its cosines
        for position in range(1, wrong.shape[1]):
            gaps = torch.arange(1, min(position + 1, self.scorer.reach), device=self.device)
            pairs = cosines[:, :, :, position][:, position - gaps]
            tables.append((self.scorer.pair_states(pairs, gaps[:, None, None]), pairs[:, 0]))
        mined = [self._strongest(tables, wrong)] if self.config.mined_rivals else []
        paths = torch.cat([torch.zeros_like(rivals[:, :1]), rivals, *mined], dim=1)  # [batch, paths, shots]
        verdicts = torch.stack(
            [self._cut(*table, paths[..., : at + 2]) for at, table in enumerate(tables)], 2
        )
        scores, log_odds = verdicts[..., SCORE], verdicts[:, : 1 + RANDOM_RIVALS, :, LOG_ODDS]
        errors = wrong.gather(2, paths.mT).mT
        real = ~(errors[..., 1:] | errors[..., :-1])[:, : 1 + RANDOM_RIVALS]
        return {
            "rank": listwise(scores.sum(dim=2), errors.sum(dim=2), self.config.margin),
            "cut": F.binary_cross_entropy_with_logits(log_odds, real.float()),
            "length": (scores[:, 0].mean(dim=0) - REAL_CUT).square().mean(),  # early cuts and late alike
        }

    def _cut(self, states: Tensor, across: Tensor, paths: Tensor) -> Tensor:
        """The verdicts on the last cut of each of `[batch, paths, shots]`."""
        batch, depth, k, _, width = states.shape
        tasks, gaps = (
            torch.arange(batch, device=self.device)[:, None],
            torch.arange(depth, device=self.device),
        )
        rows = ((tasks[..., None] * depth + gaps) * k + paths[..., -2 - gaps]) * k + paths[..., -1:]
        chosen = states.reshape(-1, width).index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return self.scorer.verdicts(chosen, across[tasks, paths[..., -2], paths[..., -1]])

    @torch.no_grad()
    def _strongest(self, tables: list[tuple[Tensor, Tensor]], wrong: Tensor) -> Tensor:
        """For the whole batch at once, the sequences that the scorer now likes most despite their errors."""
        batch, _, k = wrong.shape
        tasks, columns = torch.arange(batch, device=self.device)[:, None], torch.arange(k, device=self.device)
        paths, totals = columns[:, None].expand(batch, k, 1), self.config.margin * wrong[:, 0]
        for position, table in enumerate(tables, 1):
            newest = columns.repeat(paths.shape[1])
            paths = torch.cat([paths.repeat_interleave(k, dim=1), newest.expand(batch, -1)[..., None]], dim=2)
            gains = self._cut(*table, paths)[..., SCORE] + self.config.margin * wrong[:, position, newest]
            width = k * k if position == 1 else self.config.mined_rivals
            totals, kept = (totals.repeat_interleave(k, dim=1) + gains).topk(min(width, paths.shape[1]))
            paths = paths[tasks, kept]
        return paths


def train_relational(
    scorer: RelationalScorer,
    corpus: Corpus,
    config: RelationalConfig,
    fitting: Fitting,
    rated: Rated | None = None,
) -> None:
    """Train `scorer` in place, and fit its scale to `rated` sequences, or else to pseudo-labels."""
    libraries = [_Library.drawn(corpus, scorer, config, number) for number in range(config.libraries)]

    def batch(step: int) -> dict[str, Any]:
        generator = seeded(config.seed, step)
        stock, own, copy = (libraries[at] for at in torch.randint(len(libraries), (3,), generator=generator))
        return {
            "stock": stock.choices(config.batch_size, "stock", generator),
            "own": own.choices(config.batch_size // 2, "own", generator),
            "copy": copy.jump_cuts(config.batch_size, generator),
            "order": own.orders(config.batch_size // 2, generator),
        }

    fitting.fit("ranking", Ranking(scorer, config), batch, config.steps)
    rated = rated or pseudo_labelled(
        libraries[0].corpus, config.labelled_runs, "stock", seeded(config.seed), LONGEST_LABELLED
    )
    adapted = scorer.adapted_to(rated.embeddings)
    fit_scale(adapted, rated, fitting, steps=config.regression_steps, seed=config.seed)
    scorer.head, scorer.scale = adapted.head, adapted.scale
