"""Version 1 of the LCA's files has other names for a layer's weights, and queries apart from keys and values."""

from typing import Any

import torch
from torch import Tensor

NAMES = [  # in version 1, and in torch's layer
    (".norm.", ".norm1."),
    (".query.", ".self_attn.in_proj_"),
    (".mix.", ".self_attn.out_proj."),
    (".feed_forward.0.", ".norm2."),
    (".feed_forward.1.", ".linear1."),
    (".feed_forward.3.", ".linear2."),
]
# Its relational scorers all had this penalty, which their scales were fitted with.
HINGES_OF_VERSION_1 = [(0, 0.895, 300), (0, 0.895 + 2.5 / 300, -300), (0, 0.9, 60), (2, 0.55, 8)]


def from_version_1(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Any scorer's weights, as the present version holds them."""
    weights = dict(weights)
    for name in [name for name in weights if ".query." in name]:
        weights[name] = torch.cat([weights[name], weights.pop(name.replace(".query.", ".key_value."))])
    for old, new in NAMES:
        weights = {name.replace(old, new): value for name, value in weights.items()}
    return weights


def to_version_1(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `from_version_1`."""
    for old, new in NAMES:
        weights = {name.replace(new, old): value for name, value in weights.items()}
    for name in [name for name in weights if ".query." in name]:
        query, key, value = weights[name].chunk(3)
        weights |= {name: query.clone(), name.replace(".query.", ".key_value."): torch.cat([key, value])}
    return weights


def upgrade_checkpoint(checkpoint: dict[str, Any], trained: list[str]) -> None:
    """Convert the LCA's weights and AdamW's averages in place. AdamW numbers weights in the order of `trained`."""
    optimizer, names = checkpoint["optimizer_states"][0], list(checkpoint["state_dict"])
    states = [{"step": optimizer["state"][0]["step"].clone()} for _ in trained]
    for average in ["exp_avg", "exp_avg_sq"]:
        values = from_version_1({names[at]: state[average] for at, state in optimizer["state"].items()})
        for name, state in zip(trained, states, strict=True):
            state[average] = values[name]
    optimizer["state"] = dict(enumerate(states))
    optimizer["param_groups"][0]["params"] = list(optimizer["state"])
    checkpoint["state_dict"] = from_version_1(checkpoint["state_dict"])
