"""The arithmetic of CMVE, apart from any model."""

from collections.abc import Collection, Sequence

import numpy as np

from skaldkit.footage.detection import softmax

Roles = Sequence[Collection[str]]  # for each of the six roles, the people who have it


def role_counts(roles: Roles, people: Sequence[Collection[str]]) -> np.ndarray:
    """[clips, roles]: how many of a sentence's people in each role appear in each clip."""
    counts = [[sum(name in seen for name in named) for named in roles] for seen in people]
    return np.array(counts, float).reshape(len(people), len(roles))


def count_cosine(counts: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The cosine of each row of `counts` with `reference`. It is 0 where either has counted nothing."""
    norms = np.linalg.norm(counts, axis=1) * np.linalg.norm(reference)
    return counts @ reference / np.where(norms > 0, norms, 1)


def perceptual_features(activations: Sequence[np.ndarray]) -> np.ndarray:
    """Layers of [pictures, channels, height, width] as [pictures, features].

    The squared distance between two rows is LPIPS with equal channel weights, over the number of layers:
    activations of unit length at each place, their squared differences, and the mean over places.
    """
    rows = []
    for layer in activations:
        unit = layer / (np.linalg.norm(layer, axis=1, keepdims=True) + 1e-10)
        rows.append(unit.reshape(len(layer), -1) / np.sqrt(layer[0, 0].size * len(activations)))
    return np.concatenate(rows, axis=1)


def perceptual_similarity(features: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """1 for the same picture. Activations are never negative, so half of the distance is at most 1."""
    distance = np.einsum("ij,ij->i", features, features) + reference @ reference - 2 * features @ reference
    return np.clip(1 - distance / 2, 0, 1)


def entity_weights(counts: np.ndarray, sentence_of: np.ndarray) -> np.ndarray:
    """e_w: the softmax of [clips, roles] counts, averaged over a sentence's clips, then over sentences."""
    means = [counts[sentence_of == sentence].mean(axis=0) for sentence in np.unique(sentence_of)]
    return softmax(np.mean(means, axis=0))


def score_weights(scores: np.ndarray) -> np.ndarray:
    """s_w: the softmax of [clips, 4] scores against the first clip, averaged over the other clips."""
    return softmax(scores[1:].mean(axis=0))
