"""The paper's scorer: the Learned Clip Assembly (LCA) encoder, a transformer over a sequence's shots."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skaldkit.coherence.abilities import Array
from skaldkit.coherence.base import Scorer
from skaldkit.data import DEFAULT_ENCODER
from skaldkit.errors import OptionError, check_range, check_whole
from skaldkit.models import fast_dtype


@dataclass(frozen=True)
class LCAShape:
    """The defaults are the paper's."""

    layers: int = 4
    heads: int = 8
    width: int = 512
    feed_forward: int = 2048
    output: int = 768
    reach: int = 50

    def __post_init__(self) -> None:
        limits = {"layers": 48, "heads": 64, "width": 4096, "feed_forward": 16_384, "output": 8192}
        for name, limit in limits.items():
            check_whole(name, getattr(self, name), 1, limit)
        check_range("reach", self.reach, 2, 1024)
        if self.width % self.heads:
            raise OptionError(f"width is {self.width}, but must be a multiple of heads ({self.heads}).")


class Layer(nn.Module):
    """A pre-norm transformer layer on packed tokens, so that padding costs nothing outside attention."""

    def __init__(self, shape: LCAShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.mix = nn.Linear(shape.width, shape.width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(shape.width),
            nn.Linear(shape.width, shape.feed_forward),
            nn.ReLU(inplace=True),
            nn.Linear(shape.feed_forward, shape.width),
        )

    def forward(self, tokens: Tensor, groups: list[tuple[int, int]], *, only_cls: bool) -> Tensor:
        """`tokens` is `[tokens, width]`: for each group, its `(sequences, length)` one after another."""

        def grouped(packed: Tensor) -> list[Tensor]:
            pieces = packed.split([count * length for count, length in groups])
            return [piece.unflatten(0, group) for piece, group in zip(pieces, groups, strict=True)]

        def by_head(values: Tensor) -> Tensor:
            return values.unflatten(2, (self.heads, -1)).transpose(1, 2)  # [sequences, heads, length, dim]

        normed = self.norm(tokens)
        keys_values = grouped(self.key_value(normed))
        if only_cls:
            tokens = torch.cat([group[:, 0] for group in grouped(tokens)])
            queries = self.query(self.norm(tokens))[:, None].split([count for count, _ in groups])
        else:
            queries = grouped(self.query(normed))
        attended = []
        for query, key_value in zip(queries, keys_values, strict=True):
            key, value = map(by_head, key_value.chunk(2, dim=2))
            seen = F.scaled_dot_product_attention(by_head(query), key, value)
            attended.append(seen.transpose(1, 2).reshape(-1, tokens.shape[1]))
        tokens = tokens + self.mix(torch.cat(attended))
        return tokens + self.feed_forward(tokens)


class LCAScorer(Scorer):
    """A CLS token and the shots go through a transformer; a linear layer on its output is the score."""

    kind = "lca"

    def __init__(self, shape: LCAShape | None = None, dim: int = 512, encoder: str = DEFAULT_ENCODER) -> None:
        shape = shape or LCAShape()
        super().__init__(shape, dim, encoder)
        self.reach = shape.reach
        narrow = nn.Identity() if dim == shape.width else nn.Linear(dim, shape.width)
        self.entry = nn.Sequential(nn.LayerNorm(dim), narrow)
        self.cls = nn.Parameter(0.02 * torch.randn(shape.width))
        self.positions = nn.Parameter(0.02 * torch.randn(shape.reach, shape.width))
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.projection = nn.Sequential(
            nn.LayerNorm(shape.width),
            nn.Linear(shape.width, shape.width),
            nn.GELU(),
            nn.Linear(shape.width, shape.output),
        )
        self.head = nn.Linear(shape.output, 1)
        nn.init.constant_(self.head.bias, 3)

    def forward(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        return self.head(self.features(sequences, lengths))[:, 0]

    def features(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        """The sequence embeddings, as unit rows. Past the reach, their mean over a sliding window."""
        shots, sizes = self.checked(sequences, lengths)
        if shots.shape[1] <= self.reach:
            return self._embed(shots, sizes)
        means = []
        for sequence, size in zip(shots, sizes.tolist(), strict=True):
            windows = sequence[:size].unfold(0, min(size, self.reach), 1).mT
            means.append(torch.cat([self.features(piece) for piece in windows.split(256)]).mean(dim=0))
        return torch.stack(means)

    def _embed(self, shots: Tensor, sizes: Tensor) -> Tensor:
        order = sizes.argsort(stable=True)
        lengths, counts = sizes.unique(return_counts=True)
        groups = list(zip(counts.tolist(), (lengths + 1).tolist(), strict=True))
        present = torch.arange(shots.shape[1] + 1, device=self.device) <= sizes[order, None]
        dtype = fast_dtype(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            tokens = self.entry(shots[order]) + self.positions[: shots.shape[1]]  # [batch, shots, width]
            tokens = torch.cat([self.cls.expand(len(tokens), 1, -1), tokens], dim=1)[present]
            for depth, layer in enumerate(self.layers, 1):
                tokens = layer(tokens, groups, only_cls=depth == len(self.layers))
        return F.normalize(self.projection(tokens[order.argsort()]), dim=-1)
