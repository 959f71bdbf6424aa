"""Where in a picture its subject is: a head, or else a figure, or else what moves or draws DINO's attention."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import timm
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from skaldkit.data import FOLDER
from skaldkit.devices import best_device, device_turn, fast_dtype
from skaldkit.models import loading

MODEL = "vit_small_patch14_dinov2.lvd142m"
PROBE = FOLDER / "subjects.safetensors"  # logistic, on its patches; tools/train_subjects.py fits it
PATCH, PATCHES = 14, 140  # pixels across one, and about how many a picture gets
WORTH = (1.0, 0.1)  # of a patch that is surely a head, or a figure, where all attention is worth 1
MOVING = 1.5  # and the worth of all that moves, which decides where there is neither
BATCH = 16


def interest(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """RGB pictures of one shot -> [pictures, rows, columns]. Each picture's values add up to 1."""
    probe, maps = load_file(PROBE), []
    for at in range(0, len(pictures), BATCH):
        patches, attention = look(pictures[at : at + BATCH])
        chances = torch.sigmoid(F.linear(patches, probe["weight"], probe["bias"]))
        maps.append(attention + chances**2 @ torch.tensor(WORTH))
    worth = torch.cat(maps)
    worth = worth + MOVING * _motion(pictures, (worth.shape[1], worth.shape[2]))
    return (worth / worth.sum(dim=(1, 2), keepdim=True)).numpy()


def _motion(pictures: Sequence[np.ndarray], patches: tuple[int, int]) -> Tensor:
    """How much more than most each patch differs from the pictures on both sides. It adds up to 1 at most."""
    if len(pictures) < 2:
        return torch.zeros(1)
    change = torch.from_numpy(np.stack(pictures)).float().diff(dim=0).abs().amax(dim=-1)
    change = F.adaptive_avg_pool2d(change, patches)
    change = torch.minimum(torch.cat([change[:1], change]), torch.cat([change, change[-1:]]))
    change = (change - 2 * change.flatten(1).median(dim=1).values[:, None, None]).clip(min=0)
    return change / (change.sum(dim=(1, 2), keepdim=True) + 20)  # so few grey levels are noise


@torch.no_grad()
def look(pictures: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    """DINO's patches, [pictures, rows, columns, dim], and how much its last layer attends to each."""
    height, width, _ = pictures[0].shape
    rows, columns = (round(side * (PATCHES / (height * width)) ** 0.5) for side in (height, width))
    pixels = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255
    pixels = F.interpolate(pixels, (PATCH * rows, PATCH * columns), mode="bilinear", antialias=True)
    with device_turn(cpu_too=True):
        model = _model()
        mean, deviation = (
            torch.tensor(model.pretrained_cfg[name])[:, None, None] for name in ("mean", "std")
        )
        layers = model.get_intermediate_layers(
            ((pixels - mean) / deviation).to(model.cls_token), 2, return_prefix_tokens=True
        )
        (patches, whole), last = layers[0], model.blocks[-1]
        tokens = last.attn.qkv(last.norm1(torch.cat([whole, patches], dim=1))).float().cpu()
        patches = model.norm(layers[1][0]).float().cpu()
    # [pictures, tokens, heads, dim]
    query, key, _ = tokens.unflatten(-1, (3, last.attn.num_heads, -1)).unbind(2)
    attention = ((query[:, :1] * key[:, 1:]).sum(dim=-1) * last.attn.scale).softmax(dim=1).mean(dim=-1)
    return patches.unflatten(1, (rows, columns)), attention.unflatten(1, (rows, columns))


@cache
def _model() -> Any:
    with loading(f"timm/{MODEL}"):
        model = timm.create_model(MODEL, pretrained=True, dynamic_img_size=True)
    return model.eval().to(best_device(), fast_dtype(best_device()))
