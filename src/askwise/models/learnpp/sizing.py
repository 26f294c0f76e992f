"""Choosing the subset size and the ensemble size from the theory."""

from bisect import bisect_left

import numpy as np

from askwise.models.learnpp.batches import rows_wanted
from askwise.models.learnpp.theory import members_needed, share_processed, usable_chances

FEWEST_MEMBERS, MOST_MEMBERS = 200, 1000
USUAL_MISSING = 0.3
WANTED_SHARE = 0.9


def choose_max_features(gaps: np.ndarray, n_classes: int, n_estimators: int, missing: float) -> int:
    """The largest subset that leaves most new rows a voter and each member enough training rows.

    `gaps` marks the training table's gaps, columns by rows.
    """
    n_features, n_rows = gaps.shape
    rows_by_gaps = np.bincount(gaps.sum(axis=0), minlength=n_features + 1)

    def too_large(size: int) -> bool:
        rows = rows_by_gaps @ usable_chances(n_features, size)
        too_few_rows = rows < min(rows_wanted(size, n_classes), n_rows / 2)
        share = share_processed(n_features, size, n_estimators, missing)
        return bool(too_few_rows or share < WANTED_SHARE)

    return max(1, bisect_left(range(1, n_features + 1), True, key=too_large))


def choose_n_estimators(n_features: int, max_features: int, missing: float) -> int:
    """Enough members to use every feature, and to process nearly all the rows that can be."""
    reachable = share_processed(n_features, max_features, MOST_MEMBERS, missing)
    needed = members_needed(n_features, max_features, missing, 0.99 * reachable) or MOST_MEMBERS
    return min(max(needed, FEWEST_MEMBERS, 3 * n_features // max_features), MOST_MEMBERS)
