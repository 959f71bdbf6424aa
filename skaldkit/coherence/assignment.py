"""Giving each of several takers a different shot, at the least cost in all."""

from collections.abc import Sequence

import numpy as np


def assign(shots: Sequence[np.ndarray], costs: Sequence[np.ndarray]) -> np.ndarray | None:
    """One of each taker's `shots`, whose `costs` run in step. None if there are not enough to go round."""
    cheapest = np.array([own[cost.argmin()] for own, cost in zip(shots, costs, strict=True)])
    if len(set(cheapest)) == len(cheapest):
        return cheapest
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    distinct, columns = np.unique(np.concatenate(shots), return_inverse=True)
    starts = np.cumsum([0, *map(len, shots)])
    # Whole and above zero: the solver can cycle on fractions, and takes zero for no offer.
    whole = np.concatenate([1 + np.round(1e3 * (cost - cost.min())) for cost in costs])
    shape = (len(shots), max(len(shots), len(distinct)))
    try:
        graph = csr_array((whole, columns.astype(np.int32), starts.astype(np.int32)), shape=shape)
        return distinct[min_weight_full_bipartite_matching(graph)[1]]
    except ValueError:
        return None
