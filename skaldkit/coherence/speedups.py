"""Faster ways to the same results. The scorers can be understood without this file."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def unpadded_transformer(layers: Any, tokens: Tensor, padding: Tensor) -> Tensor:
    """The `[batch, 1, width]` CLS output of torch's layers, in half the time: only attention sees padding."""
    present = (~padding).nonzero(as_tuple=True)  # the sequence and the position of each real token
    real = tokens[present]  # [real tokens, width]

    def by_head(values: Tensor, length: int) -> Tensor:  # padded again, as [batch, heads, length, head width]
        padded = values.new_zeros(len(tokens), length, values.shape[1]).index_put_(present, values)
        return padded.unflatten(2, (-1, attention.head_dim)).transpose(1, 2)

    for layer in layers:
        attention, normed, width = layer.self_attn, layer.norm1(real), real.shape[1]
        weights = attention.in_proj_weight.split([width, 2 * width])  # for queries, and for keys and values
        biases = attention.in_proj_bias.split([width, 2 * width])
        key, value = by_head(F.linear(normed, weights[1], biases[1]), tokens.shape[1]).chunk(2, dim=1)
        if last := layer is layers[-1]:  # of its output, only CLS is read
            cls = present[1] == 0
            real, normed, present = real[cls], normed[cls], (present[0][cls], present[1][cls])
        query = by_head(F.linear(normed, weights[0], biases[0]), 1 if last else tokens.shape[1])
        seen = F.scaled_dot_product_attention(query, key, value, ~padding[:, None, None])
        real = real + attention.out_proj(seen.transpose(1, 2)[present].flatten(1))
        real = real + layer.linear2(layer.linear1(layer.norm2(real)).relu_())
    return real[:, None]


def distinct_shots(shots: Tensor) -> tuple[Tensor, Tensor]:
    """`distinct` and `rows`, where `distinct[rows]` equals `shots`. `torch.unique` does this far more slowly."""
    flat = shots.detach().cpu().reshape(-1, shots.shape[-1]).contiguous()
    seen: dict[bytes, int] = {}
    first = torch.tensor([seen.setdefault(row.tobytes(), at) for at, row in enumerate(flat.numpy())])
    kept, rows = first.unique(return_inverse=True)
    return flat[kept], rows.view(shots.shape[:-1])
