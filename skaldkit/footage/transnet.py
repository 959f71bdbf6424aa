"""TransNetV2 (Souček and Lokoč, 2020) as a shot detector, from weights that the user names."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from skaldkit.devices import best_device, fast_dtype
from skaldkit.errors import ModelError
from skaldkit.footage.detection import BLEND, CUT, INSIDE, runs
from skaldkit.models import loading

LOOKS_PER_SECOND = 25  # in faster video, a cut is then placed on its frame by the differences in between
_DILATIONS = (1, 2, 4, 8)
_LOOKUP = 101


class TransNetV2:
    """`weights` is a .safetensors or PyTorch file in the authors' layout, or a hub repository that holds one."""

    def __init__(self, weights: str) -> None:
        self._device = best_device()
        self._dtype = fast_dtype(self._device)
        with loading(weights):
            path = _weights_file(weights)
            if path.suffix == ".safetensors":
                from safetensors.torch import load_file

                state = load_file(path)
            else:
                state = torch.load(path, map_location="cpu", weights_only=True)
        try:
            self._cells = [[self._cell(state, f"SDDCNN.{i}.DDCNN.{j}") for j in range(2)] for i in range(3)]
        except KeyError as error:
            raise ModelError(
                f"{weights} is not TransNetV2: it has no {error}. Name the authors' weights."
            ) from error
        self._state = {name: value.to(self._device) for name, value in state.items() if "SDDCNN" not in name}

    def __call__(self, frames: np.ndarray, rate: float) -> np.ndarray:
        step = max(1, round(rate / LOOKS_PER_SECOND))
        looks = np.unique([*range(0, len(frames), step), len(frames) - 1])
        centre, extent = self.chances(
            frames[looks[np.clip(np.arange(-8, len(looks) + 8), 0, len(looks) - 1)]]
        )[:, 8:-8]
        change = np.abs(np.diff(frames.astype(np.int16), axis=0)).mean(axis=(1, 2, 3))
        labels = np.full(len(frames), INSIDE)
        for start, end in runs(np.maximum(centre, extent) > 0.4):
            first, last = looks[start], looks[min(end, len(looks) - 1)]
            if centre[start:end].max() > 0.5 and first < last:
                steps = change[first:last]
                if end - start == 1 or steps.max() > 0.5 * steps.sum():
                    labels[first + 1 + steps.argmax()] = CUT
                else:
                    labels[first + 1 : last] = BLEND
        return labels

    @torch.inference_mode()
    def chances(self, frames: np.ndarray) -> np.ndarray:
        """[2, frames]: that a transition is centred after each frame, and that it covers it."""
        pixels = torch.from_numpy(frames).to(self._device)
        # [frames, channels, height, width], channels last
        x = (pixels.permute(0, 3, 1, 2) / 255).to(self._dtype)
        summaries = []
        for first, second in self._cells:
            shortcut = _through(first, x).relu_()
            x = F.avg_pool2d(_through(second, shortcut).relu_().add_(shortcut), 2)
            summaries.append(x.float().mean(dim=(2, 3)))
        bins = ((pixels.long() >> 5) * pixels.new_tensor([64, 8, 1])).sum(dim=-1).flatten(1)
        histograms = torch.zeros(len(bins), 512, device=self._device).scatter_add_(
            1, bins, torch.ones_like(bins).float()
        )
        learned = self._linear("frame_sim_layer.projection", torch.cat(summaries, dim=1))
        features = [
            self._linear("color_hist_layer.fc", _similarities(histograms)).relu(),
            self._linear("frame_sim_layer.fc", _similarities(learned)).relu(),
            x.permute(0, 2, 3, 1).flatten(1).float(),
        ]
        hidden = self._linear("fc1", torch.cat(features, dim=1)).relu()
        heads = [self._linear(head, hidden)[:, 0] for head in ("cls_layer1", "cls_layer2")]
        return torch.stack(heads).sigmoid().cpu().numpy()

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self._state[f"{name}.weight"], self._state[f"{name}.bias"])

    def _cell(self, state: dict[str, Tensor], name: str) -> list[tuple[Tensor, ...]]:
        """Each branch as a convolution over space, one over time, and the batch norm folded into the second."""
        scale = state[f"{name}.bn.weight"] / (state[f"{name}.bn.running_var"] + 1e-3).sqrt()
        shift = state[f"{name}.bn.bias"] - scale * state[f"{name}.bn.running_mean"]
        branches = []
        for dilation, gain, bias in zip(_DILATIONS, scale.chunk(4), shift.chunk(4), strict=True):
            space, time = (state[f"{name}.Conv3D_{dilation}.layers.{layer}.weight"] for layer in range(2))
            parts = (space[:, :, 0], time[..., 0] * gain[:, None, None, None], bias)
            branches.append(tuple(part.to(self._device, self._dtype) for part in parts))
        return branches


def _through(cell: list[tuple[Tensor, ...]], x: Tensor) -> Tensor:
    count, _, height, width = x.shape
    branches = []
    for dilation, (space, time, bias) in zip(_DILATIONS, cell, strict=True):
        seen = F.conv2d(x, space, padding=1).permute(0, 2, 3, 1).reshape(1, count, height * width, -1)
        mixed = F.conv2d(seen.permute(0, 3, 1, 2), time, bias, padding=(dilation, 0), dilation=(dilation, 1))
        branches.append(mixed.permute(0, 2, 3, 1))
    return torch.cat(branches, dim=-1).reshape(count, height, width, -1).permute(0, 3, 1, 2)


def _similarities(rows: Tensor) -> Tensor:
    """[frames, 101]: each frame's cosine with the 50 before it, itself and the 50 after."""
    rows = F.normalize(rows, dim=1)
    return F.pad(rows @ rows.T, (_LOOKUP // 2, _LOOKUP // 2)).unfold(1, _LOOKUP, 1).diagonal().T


def _weights_file(weights: str) -> Path:
    if Path(weights).is_file():
        return Path(weights)
    if Path(weights).suffix in {".pth", ".pt", ".safetensors"}:
        raise ModelError(f"There is no weights file {weights}. Check the path.")
    from huggingface_hub import snapshot_download

    patterns = ["*.safetensors", "*.pth", "*.pt"]
    folder = Path(snapshot_download(weights, allow_patterns=patterns))
    for pattern in patterns:
        for path in sorted(folder.rglob(pattern)):
            return path
    raise ModelError(f"The repository {weights} holds no weights file. Name one with TransNetV2's.")
