"""A function for each term that training minimises."""

import torch
import torch.nn.functional as F
from torch import Tensor


def nce(anchors: Tensor, positives: Tensor, negatives: Tensor, temperature: float = 0.1) -> Tensor:
    """The cross-entropy of picking each `[batch, dim]` positive from its `[batch, n, dim]` negatives."""
    choices = torch.cat([positives[:, None], negatives], dim=1)
    logits = F.cosine_similarity(anchors[:, None], choices, dim=-1) / temperature  # [batch, 1 + n]
    return -logits.log_softmax(dim=1)[:, 0].mean()


def length_covariance(embeddings: Tensor, lengths: Tensor) -> Tensor:
    """How much a batch's embeddings reveal about its sequence lengths; 0 when all are equally long.

    It is the squared norm of the covariance between unit embeddings and standardised lengths: the
    share of an embedding's unit norm that a straight line through the lengths explains.
    """
    directions = F.normalize(embeddings, dim=-1)  # [batch, dim]
    centred = lengths.float() - lengths.float().mean()
    standard = centred / centred.square().mean().sqrt().clamp(min=1e-6)  # [batch]
    return (directions * standard[:, None]).mean(dim=0).square().sum()


def listwise(scores: Tensor, errors: Tensor, margin: float = 0.0) -> Tensor:
    """The cross-entropy of picking column 0 of `[batch, rivals]`, a rival getting `margin` for each error.

    A rival with no errors is the truth over again, and is left out.
    """
    rivals = (scores + margin * errors)[:, 1:].masked_fill(errors[:, 1:] == 0, -torch.inf)
    return -torch.cat([scores[:, :1], rivals], dim=1).log_softmax(dim=1)[:, 0].mean()


def pseudo_labels(replaced_share: Tensor) -> Tensor:
    """5 for an intact sequence, a point less for each 20% of its shots replaced, and never below 1."""
    return (5 - replaced_share / 0.2).clamp(min=1)
