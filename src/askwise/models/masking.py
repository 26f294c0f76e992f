"""The gaps that training rows are given on purpose."""

import numpy as np

from askwise.table import Layout, random_gaps


def practice_gaps(n_rows: int, layout: Layout, rng: np.random.Generator) -> np.ndarray:
    """A mask with a share of gaps of its own in each row, and now and then a whole group."""
    rate = rng.beta(1.3, 2.2, n_rows) * (rng.random(n_rows) > 0.25)
    mask = random_gaps((n_rows, len(layout.levels)), rate, rng)
    for group in layout.groups:
        mask[np.ix_(rng.random(n_rows) < 0.15, group)] = True
    return mask
