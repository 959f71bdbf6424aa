"""What CMVE's networks share: how they are loaded, and the pixels they were trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from skaldkit.devices import best_device
from skaldkit.models import hushed, loading


def from_hub(kind: Any, name: str) -> Any:
    """A frozen model of the transformers library, on the best device, loaded without its chatter."""
    with loading(name), hushed():
        return frozen(kind.from_pretrained(name, use_safetensors=True))


def frozen(model: torch.nn.Module) -> torch.nn.Module:
    return model.eval().requires_grad_(False).to(best_device())


def imagenet_pixels(pictures: Sequence[np.ndarray]) -> torch.Tensor:
    """RGB uint8 pictures of one size -> standardised [pictures, 3, height, width]."""
    pixels = (np.stack(pictures) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.from_numpy(pixels).float().permute(0, 3, 1, 2).to(best_device())
