"""What CMVE's networks share: how they are loaded, and the pixels they were trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from skaldkit.models import best_device, loading


def from_hub(kind: Any, name: str) -> Any:
    """A frozen model of the transformers library, on the best device, loaded without its chatter."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with loading(name):
            return frozen(kind.from_pretrained(name, use_safetensors=True))
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def frozen(model: torch.nn.Module) -> torch.nn.Module:
    return model.eval().requires_grad_(False).to(best_device())


def imagenet_pixels(pictures: Sequence[np.ndarray]) -> torch.Tensor:
    """RGB uint8 pictures of one size -> standardised [pictures, 3, height, width]."""
    pixels = (np.stack(pictures) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.from_numpy(pixels).float().permute(0, 3, 1, 2).to(best_device())
