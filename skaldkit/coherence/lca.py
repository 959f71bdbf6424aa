"""The paper's scorer: the Learned Clip Assembly (LCA) encoder, a transformer over a sequence's shots."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skaldkit.coherence.abilities import Array
from skaldkit.coherence.base import Scorer, drawn
from skaldkit.coherence.speedups import unpadded_transformer
from skaldkit.data import CLIP
from skaldkit.devices import fast_dtype
from skaldkit.errors import OptionError, check_range, check_whole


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


class LCAScorer(Scorer):
    """A CLS token and the shots go through a transformer; a linear layer on its output is the score."""

    kind = "lca"
    fast = True  # False runs the layers plainly, in fp32

    def __init__(self, shape: LCAShape | None = None, dim: int = 512, encoder: str = CLIP) -> None:
        shape = shape or LCAShape()
        super().__init__(shape, dim, encoder)
        self.reach = shape.reach
        narrow = nn.Identity() if dim == shape.width else nn.Linear(dim, shape.width)
        self.entry = nn.Sequential(nn.LayerNorm(dim), narrow)
        self.cls = drawn(0.02, shape.width)
        self.positions = drawn(0.02, shape.reach, shape.width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                shape.width, shape.heads, shape.feed_forward, dropout=0, batch_first=True, norm_first=True
            )
            for _ in range(shape.layers)
        )
        self.projection = nn.Sequential(
            nn.LayerNorm(shape.width),
            nn.Linear(shape.width, shape.width),
            nn.GELU(),
            nn.Linear(shape.width, shape.output),
        )
        self.head = nn.Linear(shape.output, 1)
        nn.init.constant_(self.head.bias, 3)  # the middle of the 1 to 5 scale

    def embed(self, shots: Tensor, lengths: Tensor) -> Tensor:
        """`[batch, output]` unit rows, for `[batch, shots, dim]` sequences within the reach."""
        half = self.fast and fast_dtype(self.device) == torch.bfloat16
        with torch.autocast(self.device.type, torch.bfloat16, enabled=half):
            tokens = self.entry(shots) + self.positions[: shots.shape[1]]  # [batch, shots, width]
            tokens = torch.cat([self.cls.expand(len(shots), 1, -1), tokens], 1)  # [batch, 1 + shots, width]
            padding = torch.arange(tokens.shape[1], device=self.device) > lengths[:, None]
            if self.fast:
                tokens = unpadded_transformer(self.layers, tokens, padding)  # the same, but CLS alone
            else:
                for layer in self.layers:
                    tokens = layer(tokens, src_key_padding_mask=padding)
        return F.normalize(self.projection(tokens[:, 0]), dim=-1)  # CLS stands for the whole sequence

    def forward(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        return self.head(self.features(sequences, lengths))[:, 0]

    def features(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        """The sequence embeddings, as unit rows. Past the reach, their mean over a sliding window."""
        shots, sizes = self.checked(sequences, lengths)
        if shots.shape[1] <= self.reach:
            return self.embed(shots, sizes)
        means = []
        for sequence, size in zip(shots, sizes.tolist(), strict=True):
            windows = sequence[:size].unfold(0, min(size, self.reach), 1).mT
            means.append(torch.cat([self.features(piece) for piece in windows.split(256)]).mean(dim=0))
        return torch.stack(means)
