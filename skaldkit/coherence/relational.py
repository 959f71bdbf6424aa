"""The default scorer. It sees how shots relate and never what they show, so it carries over to new footage.

Read the `views` of a shot, the `relation` of a pair, the `verdict` on a cut, and then the score in `forward`.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skaldkit.coherence.abilities import Array
from skaldkit.coherence.base import Scorer, drawn
from skaldkit.coherence.neighbours import company
from skaldkit.coherence.speedups import distinct_shots
from skaldkit.coherence.whitening import Whitening, sample
from skaldkit.data import CLIP
from skaldkit.devices import fast_dtype
from skaldkit.errors import check_choice, check_range, check_whole

# A shot has six views: as it is, whitened at three floors, and its company at two temperatures.
FLOORS = (0.03, 0.3, 10.0)
TEMPERATURES = (0.05, 0.2)
RAW, SEARCHED, NEAR, WIDE = 0, 2, 4, 5  # neighbours are sought in the SEARCHED view
CROSSED = [(SEARCHED, NEAR), (NEAR, SEARCHED), (SEARCHED, WIDE), (WIDE, SEARCHED)]
COMPARED = [(view, view) for view in range(6)] + CROSSED  # the ten cosines of a pair of shots
SCORE, LOG_ODDS = 0, 1  # the two verdicts on a cut: its part in the score, and whether an editor made it
MAX_LIBRARY = 32_768  # shots searched for neighbours; a larger library is sampled
SHOTS_PER_CALL = 4096


@dataclass(frozen=True)
class RelationalShape:
    width: int = 32
    reach: int = 8  # a shot and the seven before it
    neighbours: int = 24  # 0 leaves out a shot's company
    whitening: str = "library"  # or "corpus", which ignores the library's statistics
    jump_penalty: float = 1.0  # scales the fixed penalty for a cut between near copies

    def __post_init__(self) -> None:
        check_whole("width", self.width, 1, 1024)
        check_whole("reach", self.reach, 2, 64)
        check_whole("neighbours", self.neighbours, 0, 256)
        check_choice("whitening", self.whitening, ["library", "corpus"])
        check_range("jump_penalty", self.jump_penalty, 0, 10_000)


class RelationalScorer(Scorer):
    """Judges each cut by the new shot's similarities to the shots before it. The score is the mean."""

    kind = "relational"
    # The fixed penalty for a near copy, as (view, cosine past which it rises, slope). Whether a cut between
    # shots that are merely alike jumps is for `editing.cuts` to say, which knows their takes and layouts.
    hinges: Sequence[tuple[int, float, float]] = ((RAW, 0.95, 100.0),)

    def __init__(self, shape: RelationalShape | None = None, dim: int = 512, encoder: str = CLIP) -> None:
        shape = shape or RelationalShape()
        super().__init__(shape, dim, encoder)
        self.reach, width = shape.reach, shape.width
        self.corpus_mean: Tensor = nn.Buffer(torch.zeros(dim))
        self.corpus_covariance: Tensor = nn.Buffer(torch.zeros(dim, dim).fill_diagonal_(1 / dim))
        self.entry = nn.Linear(len(COMPARED), width)
        self.gap = drawn(0.1, self.reach - 1, width)
        self.relate = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.attention = drawn(0.1, self.reach - 1, width)
        self.depth = drawn(0.1, self.reach - 1, 2 * width)
        self.judge = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 2))
        self.offset = nn.Parameter(torch.zeros(self.reach - 1, 2))
        self.head = nn.Linear(1, 1)
        self._whitening: Whitening | None = None
        self._library: Tensor | None = None  # [shots, dim], in the SEARCHED view

    @property
    def prior(self) -> Whitening:
        """The training corpus's statistics."""
        return Whitening(self.corpus_mean.cpu(), self.corpus_covariance.cpu())

    def adapted_to(self, embeddings: Array) -> Self:
        """A copy that sees shots against this library's `[shots, dim]` embeddings. It needs no labels."""
        adapted = copy.deepcopy(self, {id(self._whitening): None, id(self._library): None})
        whitening = self.prior.toward(embeddings)
        adapted._whitening = whitening = whitening if self.shape.whitening == "library" else self.prior
        if self.shape.neighbours:
            shots, dtype = sample(embeddings, MAX_LIBRARY), fast_dtype(torch.device("cpu"))
            rows = [whitening.apply(piece, FLOORS[SEARCHED - 1], dtype=dtype) for piece in shots.split(1024)]
            # Rows of zeros add nothing. They stand in where there are too few neighbours, and they round the
            # size up to a multiple of 32, which makes the matrix product a quarter faster.
            size = 32 * math.ceil((len(shots) + self.shape.neighbours + 1) / 32)
            adapted._library = F.pad(torch.cat(rows)[:, 0], (0, 0, 0, size - len(shots)))
        return adapted

    def views(self, shots: Tensor) -> Tensor:
        """The `[shots, views, dim]` unit views of `[shots, dim]`."""
        raw = F.normalize(shots, dim=1)
        self._whitening = self._whitening or self.prior
        views = torch.cat([raw[:, None], self._whitening.apply(raw, *FLOORS)], dim=1)
        around = views[:, [SEARCHED] * len(TEMPERATURES)]  # with no library, a shot is its own company
        if self._library is not None:
            around = company(views[:, SEARCHED], self._library, self.shape.neighbours, TEMPERATURES)
        return torch.cat([views, around], dim=1)

    def relation(self, cosines: Tensor, gaps: Tensor) -> Tensor:
        """`[..., width]`: what the `[..., compared]` cosines of two shots say, `gaps` shots apart."""
        raw = 1.6 * (cosines[..., :1] - 0.7)  # raw cosines crowd around 0.7; this spreads them like the rest
        return self.relate(self.entry(5 * torch.cat([raw, cosines[..., 1:]], dim=-1)) + self.gap[gaps - 1])

    def verdict(self, relations: Tensor, across: Tensor) -> Tensor:
        """`[..., 2]` from `[..., earlier shots, width]` relations, nearest first, and the cosines `across` a cut."""
        earlier = relations.shape[-2]
        weights = (3 * self.attention[:earlier]).softmax(dim=0)  # how much each gap counts
        pooled = torch.cat([(relations * weights).sum(dim=-2), relations.amax(dim=-2)], dim=-1)
        # `depth` and `offset` allow for how many shots came before, so that early cuts score like late ones.
        judged = self.judge(pooled + self.depth[earlier - 1]) + self.offset[earlier - 1]
        if self.training:  # the network would learn to cancel the penalty, since real cuts join similar shots
            return judged
        penalty = sum(slope * F.relu(across[..., [view]] - cosine) for view, cosine, slope in self.hinges)
        return judged - self.shape.jump_penalty * penalty

    def verdicts(self, views: Tensor) -> Tensor:
        """`[..., shots - 1, 2]` on the cuts of `[..., shots, views, dim]` sequences."""
        sequences, views = views.shape[:-3], views.flatten(0, -4)
        most = min(self.reach, views.shape[1]) - 1  # earlier shots in reach; the first cuts have fewer
        cosines = torch.zeros(*views.shape[:2], most, len(COMPARED), device=self.device)
        for gap in range(1, most + 1):
            cosines[:, gap:, gap - 1] = compare(views[:, :-gap], views[:, gap:])
        relations = self.relation(cosines, torch.arange(1, most + 1))  # [batch, shots, earlier shots, width]
        first = [self.verdict(relations[:, [shot], :shot], cosines[:, [shot], 0]) for shot in range(1, most)]
        rest = self.verdict(relations[:, most:], cosines[:, most:, 0])
        return torch.cat([*first, rest], dim=1).unflatten(0, sequences)

    def forward(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        verdicts, shares = self._cuts(sequences, lengths)
        return (verdicts[..., SCORE] * shares).sum(dim=1)

    def features(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        """The expected share of cuts that an editor made, which means the same at any length."""
        verdicts, shares = self._cuts(sequences, lengths)
        return (verdicts[..., LOG_ODDS].sigmoid() * shares).sum(dim=1, keepdim=True)

    def cut_scores(self, sequence: Tensor) -> Tensor:
        """For each cut of `[shots, dim]`, the log-odds that an editor made it."""
        return self._cuts(sequence[None], None)[0][0, :, LOG_ODDS]

    def _cuts(self, sequences: Array, lengths: Array | None) -> tuple[Tensor, Tensor]:
        """`[batch, shots - 1, 2]` verdicts on the cuts, and each one's share in its sequence's mean."""
        shots, sizes = self.checked(sequences, lengths)
        present = torch.arange(1, shots.shape[1], device=self.device) < sizes[:, None]
        shares = present / (sizes[:, None] - 1).clamp(min=1)
        if shots.shape[1] == 1:
            return shares[..., None].expand(-1, -1, 2), shares
        distinct, rows = distinct_shots(shots)
        views, pieces = self.views(distinct), rows.split(max(1, SHOTS_PER_CALL // shots.shape[1]))
        return torch.cat([self.verdicts(views[piece]) for piece in pieces]), shares

    # The last two methods only make search faster.

    def encode(self, shots: Tensor) -> Tensor:
        """The `[..., views, dim]` views of `[..., dim]`, worked out once for a shot that recurs."""
        distinct, rows = distinct_shots(shots)
        return self.views(distinct)[rows]

    def next_scores(self, context: Tensor, columns: Tensor, candidates: Tensor) -> Tensor:
        """`[prefixes, k]` scores of cutting to each encoded candidate, after `context[shot, columns]`."""
        # Prefixes share most of their shots, so the shots in use are numbered, and each is related once.
        shots, used = torch.arange(len(context)), torch.zeros(context.shape[:2], dtype=torch.bool)
        used[shots, columns] = True
        shot, column = used.nonzero(as_tuple=True)
        cosines = compare_all(context[shot, column], candidates).to(self.device)  # [used, k, compared]
        relations = self.relation(cosines, len(context) - shot[:, None])  # [used, k, width]
        numbers = used.long().masked_scatter(used, torch.arange(len(shot)))
        earlier = numbers[shots, columns].flip(1)  # [prefixes, shots], nearest first
        return self.verdict(relations[earlier].transpose(1, 2), cosines[earlier[:, 0]])[..., SCORE]


def compare(earlier: Tensor, later: Tensor) -> Tensor:
    """The `[..., compared]` cosines of pairs of shots, each given as `[..., views, dim]`."""
    return torch.stack([(earlier[..., one, :] * later[..., other, :]).sum(-1) for one, other in COMPARED], -1)


def compare_all(earlier: Tensor, later: Tensor) -> Tensor:
    """`[..., a, b, compared]`, for each of `[..., a, views, dim]` with each of `[..., b, views, dim]`."""
    return torch.stack([earlier[..., one, :] @ later[..., other, :].mT for one, other in COMPARED], dim=-1)
