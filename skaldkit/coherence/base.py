"""What our trained scorers share: a file format, an encoder's name and a 1 to 5 scale."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from skaldkit.coherence.abilities import Array, as_tensor, check_shots
from skaldkit.coherence.migration import to_version_1
from skaldkit.coherence.tensorfile import tensor_bytes
from skaldkit.data import CLIP
from skaldkit.errors import OptionError
from skaldkit.files import PathLike, as_path, replacing

FORMAT_VERSION = 3  # which added recipes


def drawn(spread: float, *shape: int) -> nn.Parameter:
    """Random weights. None are drawn on the meta device, where that imports PyTorch's compiler, for a second."""
    weights = torch.empty(shape)
    return nn.Parameter(weights if weights.is_meta else weights.normal_(std=spread))


class Scorer(nn.Module):
    """Scores `[batch, shots, dim]`. Where sequences are padded at the end, `lengths` has their true sizes."""

    kind: str
    version = 2  # the oldest format that holds this kind
    hinges: Sequence[tuple[int, float, float]] = ()
    head: nn.Linear  # from `features` to the 1 to 5 scale

    def __init__(self, shape: Any, dim: int, encoder: str = CLIP) -> None:
        super().__init__()
        self.shape, self.dim, self.encoder = shape, dim, encoder
        self.scale: str | None = None  # what `head` was fitted to: "pseudo-label" or "ratings"
        self.trained_on: str | None = None

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def features(self, sequences: Array, lengths: Array | None = None) -> Tensor:
        """What the regression stage reads, as `[batch, features]`."""
        raise NotImplementedError

    @torch.no_grad()
    def rating(self, sequences: Array, lengths: Array | None = None) -> Tensor | None:
        """Coherence from 1 to 5 on the scale named by `.scale`, or None before any was fitted."""
        if self.scale is None:
            return None
        return self.head(self.features(sequences, lengths))[:, 0].clamp(1, 5)

    def save(self, path: PathLike) -> Path:
        """Write a safetensors file that `load_scorer` opens. It holds nothing of a library adapted to."""
        with replacing(path) as draft:
            draft.write_bytes(self._file(self.version, self.state_dict(), hinges=self.hinges))
        return as_path(path)

    def to_bytes(self) -> bytes:
        """What checkpoints know a scorer by. It is always a version 1 file, so that older runs resume."""
        weights = self.state_dict()
        return self._file(1, to_version_1(weights) if self.kind == "lca" else weights)

    def _file(self, version: int, weights: dict[str, Tensor], **more: Any) -> bytes:
        about = {name: getattr(self, name) for name in ["kind", "dim", "encoder", "scale", "trained_on"]}
        return tensor_bytes("scorer", version, about | self.described() | more, weights)

    def described(self) -> dict[str, Any]:
        """What builds this network again, as plain values."""
        return {"shape": asdict(self.shape)}

    def checked(self, sequences: Array, lengths: Array | None) -> tuple[Tensor, Tensor]:
        """Sequences and their lengths, on this scorer's device."""
        shots = sequences.float() if isinstance(sequences, Tensor) else as_tensor(sequences)
        check_shots("sequences", shots, "batch", "shots", "dim")
        batch, longest, dim = shots.shape
        check_dim(dim, self.dim)
        sizes = torch.full((batch,), longest) if lengths is None else as_tensor(lengths, torch.long)
        if sizes.shape != (batch,) or sizes.min() < 1 or sizes.max() > longest:
            raise OptionError(f"lengths must hold {batch} numbers between 1 and {longest}, one a sequence.")
        return shots.to(self.device), sizes.to(self.device)

    def __repr__(self) -> str:
        about = f"trained_on={self.trained_on!r}, encoder={self.encoder!r}, scale={self.scale!r}"
        return f"{type(self).__name__}({self.shape}, {about})"


def check_dim(given: int, wanted: int) -> None:
    """Refuse embeddings of another width than a scorer's."""
    if given != wanted:
        raise OptionError(
            f"These embeddings have {given} dimensions, but the scorer takes {wanted}. "
            "Use the encoder that it was trained on, or train a scorer on this one."
        )
