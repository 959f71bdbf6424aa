"""Bounded objects: what a detector can draw a box around."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from skaldkit.errors import needs_extra

DETECTOR = "facebook/detr-resnet-50"
BOX = (512, 384)  # a quarter of the pixels that DETR is usually given; small objects matter little here
CONFIDENCE = 0.8


def count_objects(picture: np.ndarray) -> dict[str, int]:
    """How many there are of each of COCO's 80 kinds of object in an RGB picture."""
    import torch

    from skaldkit.cmve.pretrained import imagenet_pixels
    from skaldkit.devices import device_turn, fast_dtype

    with device_turn():
        model = _detector()
        dtype = fast_dtype(model.device)
        with torch.autocast(model.device.type, dtype, enabled=dtype != torch.float32):
            # [boxes, kinds + "nothing"]
            logits = model(pixel_values=imagenet_pixels([picture])).logits[0].cpu()
    chance, kinds = logits.float().softmax(dim=-1)[:, :-1].max(dim=-1)
    return dict(Counter(model.config.id2label[kind] for kind in kinds[chance >= CONFIDENCE].tolist()))


@cache
def _detector() -> Any:
    from skaldkit.cmve.pretrained import from_hub

    with needs_extra("cmve", "Detecting objects"):
        from transformers import DetrForObjectDetection
    return from_hub(DetrForObjectDetection, DETECTOR)
