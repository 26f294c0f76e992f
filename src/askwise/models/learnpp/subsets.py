"""The paper's feature distribution."""

import numpy as np


def draw_subsets(uses: np.ndarray, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` subsets of `size` features, one sorted subset per row.

    Every use of a feature multiplies its weight by size / features, which spreads use evenly.
    `uses` counts each feature's uses so far.
    """
    log_decay = np.log(size / len(uses))
    log_weight = uses * log_decay
    subsets = np.empty((count, size), dtype=np.intp)
    for subset in subsets:
        # The largest keys under Gumbel noise are a weighted draw without replacement.
        keys = log_weight + rng.gumbel(size=len(uses))
        subset[:] = np.argpartition(keys, -size)[-size:]
        log_weight[subset] += log_decay
    return np.sort(subsets, axis=1)
