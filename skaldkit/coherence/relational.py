"""The default scorer. It sees how shots relate and never what they show, so it carries over to new footage."""

import copy
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skaldkit.coherence.abilities import Array
from skaldkit.coherence.base import Scorer
from skaldkit.coherence.neighbours import Neighbours
from skaldkit.coherence.whitening import Whitening, sample
from skaldkit.data import DEFAULT_ENCODER
from skaldkit.errors import check_choice, check_range, check_whole
from skaldkit.models import fast_dtype

# A shot has six views: as it is, whitened at three floors, and its company at two temperatures.
FLOORS = (0.03, 0.3, 10.0)
TEMPERATURES = (0.05, 0.2)
RAW, SEARCHED, NEAR, WIDE = 0, 2, 4, 5
SCORE, LOG_ODDS = 0, 1  # the two verdicts on a cut: its part in the score, and whether an editor made it
CROSSED = [(SEARCHED, NEAR), (NEAR, SEARCHED), (SEARCHED, WIDE), (WIDE, SEARCHED)]
COMPARED = [(view, view) for view in range(6)] + CROSSED
MAX_LIBRARY = 32_768  # shots searched for neighbours; a larger library is sampled
REAL_CUT = 1.0  # what training makes the mean score of an editor's cuts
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
    corpus_mean: Tensor
    corpus_covariance: Tensor

    def __init__(
        self, shape: RelationalShape | None = None, dim: int = 512, encoder: str = DEFAULT_ENCODER
    ) -> None:
        shape = shape or RelationalShape()
        super().__init__(shape, dim, encoder)
        self.reach, width = shape.reach, shape.width
        self.register_buffer("corpus_mean", torch.zeros(dim))
        self.register_buffer("corpus_covariance", torch.eye(dim) / dim)
        self.entry = nn.Linear(len(COMPARED), width)
        self.gap = nn.Parameter(0.1 * torch.randn(self.reach - 1, width))
        self.relate = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.attention = nn.Parameter(0.1 * torch.randn(self.reach - 1, width))
        self.depth = nn.Parameter(0.1 * torch.randn(self.reach - 1, 2 * width))
        self.judge = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 2))
        self.offset = nn.Parameter(torch.zeros(self.reach - 1, 2))
        self.head = nn.Linear(1, 1)
        self._whitening: Whitening | None = None
        self._neighbours: Neighbours | None = None

    @property
    def prior(self) -> Whitening:
        """The training corpus's statistics."""
        return Whitening(self.corpus_mean.cpu(), self.corpus_covariance.cpu())

    def adapted_to(self, embeddings: Array) -> Self:
        """A copy that sees shots against this library's `[shots, dim]` embeddings. It needs no labels."""
        adapted = copy.deepcopy(self, {id(self._whitening): None, id(self._neighbours): None})
        whitening = self.prior.toward(embeddings)
        adapted._whitening = whitening = whitening if self.shape.whitening == "library" else self.prior
        if self.shape.neighbours:
            shots, dtype = sample(embeddings, MAX_LIBRARY), fast_dtype(torch.device("cpu"))
            rows = [whitening.apply(piece, FLOORS[SEARCHED - 1], dtype=dtype) for piece in shots.split(1024)]
            adapted._neighbours = Neighbours(torch.cat(rows)[:, 0], self.shape.neighbours)
        return adapted

    def encode(self, shots: Tensor) -> Tensor:
        """The `[..., views, dim]` views of `[..., dim]` shots."""
        views, rows = self._distinct_views(shots)
        return views[rows]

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

    def next_scores(self, context: Tensor, columns: Tensor, candidates: Tensor) -> Tensor:
        """`[prefixes, k]` scores of cutting to each encoded candidate, after `context[shot, columns]`."""
        shots, k = context.shape[:2]
        needed, place = (columns + k * torch.arange(shots)).flip(1).unique(return_inverse=True)
        cosines = compare(context.flatten(0, 1)[needed], candidates).to(self.device)  # [needed, k, compared]
        states = self.pair_states(cosines, (shots - needed // k)[:, None])
        return self.verdicts(states[place].transpose(1, 2), cosines[place[:, 0]])[..., SCORE]

    def pair_states(self, cosines: Tensor, gaps: Tensor | int) -> Tensor:
        """`[..., width]`: what the `[..., compared]` cosines of two shots say, `gaps` shots apart."""
        scaled = 5 * torch.cat(
            [1.6 * (cosines[..., :1] - 0.7), cosines[..., 1:]], dim=-1
        )  # all of about one size
        return self.relate(self.entry(scaled) + self.gap[gaps - 1])

    def verdicts(self, states: Tensor, across: Tensor) -> Tensor:
        """`[..., 2]` from `[..., earlier shots, width]` states, nearest first, and the cosines `across` the cut."""
        depth = states.shape[-2]
        mean = (states * (3 * self.attention[:depth]).softmax(dim=0)).sum(dim=-2)
        judged = self.judge(torch.cat([mean, states.amax(dim=-2)], dim=-1) + self.depth[depth - 1])
        judged = judged + self.offset[depth - 1]
        if self.training:  # the network would learn to cancel the penalty, since real cuts join similar shots
            return judged
        return judged - self.shape.jump_penalty * _jump(across)[..., None]

    def _distinct_views(self, shots: Tensor) -> tuple[Tensor, Tensor]:
        """The views of each different shot, and which of them each of `shots` is."""
        flat = shots.detach().cpu().reshape(-1, shots.shape[-1]).contiguous()
        seen: dict[bytes, int] = {}
        first = torch.tensor([seen.setdefault(row.tobytes(), at) for at, row in enumerate(flat.numpy())])
        distinct, rows = first.unique(return_inverse=True)
        raw = F.normalize(flat[distinct], dim=1)
        self._whitening = self._whitening or self.prior
        views = torch.cat([raw[:, None], self._whitening.apply(raw, *FLOORS)], dim=1)
        company = views[:, [SEARCHED] * len(TEMPERATURES)]
        if self._neighbours:
            company = self._neighbours.company(views[:, SEARCHED], *TEMPERATURES)
        return torch.cat([views, company], dim=1), rows.view(shots.shape[:-1])

    def _cuts(self, sequences: Array, lengths: Array | None) -> tuple[Tensor, Tensor]:
        """`[batch, shots - 1, 2]` verdicts on the cuts, and each one's share in its sequence's mean."""
        shots, sizes = self.checked(sequences, lengths)
        present = torch.arange(1, shots.shape[1], device=self.device) < sizes[:, None]
        shares = present / (sizes[:, None] - 1).clamp(min=1)
        if shots.shape[1] == 1:
            return shares[..., None].expand(-1, -1, 2), shares
        views, rows = self._distinct_views(shots)
        pieces = rows.split(max(1, SHOTS_PER_CALL // rows.shape[1]))
        return torch.cat([self.encoded_cuts(views[piece]) for piece in pieces]), shares

    def encoded_cuts(self, views: Tensor) -> Tensor:
        """`[batch, shots - 1, 2]` verdicts on the cuts of encoded `[batch, shots, views, dim]` sequences."""
        depth = min(self.reach, views.shape[1]) - 1
        cosines = [_aligned(views[:, :-gap], views[:, gap:]).to(self.device) for gap in range(1, depth + 1)]
        states = [F.pad(self.pair_states(each, gap + 1), (0, 0, gap, 0)) for gap, each in enumerate(cosines)]
        by_cut = torch.stack(states, dim=2)  # [batch, cuts, earlier shots, width]
        early = [self.verdicts(by_cut[:, [cut], : cut + 1], cosines[0][:, [cut]]) for cut in range(depth - 1)]
        return torch.cat([*early, self.verdicts(by_cut[:, depth - 1 :], cosines[0][:, depth - 1 :])], dim=1)


def compare(earlier: Tensor, later: Tensor) -> Tensor:
    """The `[..., a, b, compared]` cosines of encoded `[..., a, views, dim]` and `[..., b, views, dim]`."""
    return torch.stack([earlier[..., one, :] @ later[..., other, :].mT for one, other in COMPARED], dim=-1)


def _jump(across: Tensor) -> Tensor:
    """The penalty for a jump cut. It sets in near a cosine of 0.9 and keeps rising, so the less alike cut wins."""
    raw, whitened = across[..., RAW], across[..., SEARCHED]
    return (300 * (raw - 0.895)).clamp(0, 2.5) + 60 * F.relu(raw - 0.9) + 8 * F.relu(whitened - 0.55)


def _aligned(earlier: Tensor, later: Tensor) -> Tensor:
    """As `compare`, but of each shot with the one in the same place."""
    return torch.stack([(earlier[..., one, :] * later[..., other, :]).sum(-1) for one, other in COMPARED], -1)
