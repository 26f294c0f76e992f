"""How many rows an ensemble can classify, and the sizes that follow from that.

The formulas take cells to be missing completely at random, and the members' subsets to be
independent and uniform.
"""

from bisect import bisect_left

import numpy as np
from scipy.stats import binom

from askwise.errors import AskwiseError
from askwise.models.learnpp.batches import rows_wanted

LARGEST_ENSEMBLE = 10**15
FEWEST_MEMBERS, MOST_MEMBERS = 200, 1000
USUAL_MISSING = 0.3
WANTED_SHARE = 0.9


def usable_chances(n_features: int, max_features: int) -> np.ndarray:
    """The probability that a member is usable on a row that lacks 0, 1, ... features.

    Entry m is C(f - m, nof) / C(f, nof), for f features and subsets of nof.

    Returns:
        Shape (n_features + 1,).

    Example:
        >>> usable_chances(4, 2).round(2).tolist()
        [1.0, 0.5, 0.17, 0.0, 0.0]
    """
    _check_range("max_features", max_features, 1, n_features)
    left = np.arange(n_features, 0, -1)
    return np.cumprod(np.r_[1.0, np.maximum(1 - max_features / left, 0)])


def share_processed(n_features: int, max_features: int, n_estimators: int, missing: float) -> float:
    """The share of rows with a usable member, if each cell is missing independently.

    All members meet the same gaps, so they fail together. The shortcut
    1 - (1 - (1 - missing)^nof)^T overlooks that, and can be far too high.

    Args:
        n_features: The table's columns, f.
        max_features: The columns of each member, nof.
        n_estimators: The number of members, T.
        missing: The probability that a cell is missing.

    Example:
        >>> round(share_processed(30, 16, 1000, 0.3), 2)
        0.34
    """
    _check_range("n_estimators", n_estimators, 1, LARGEST_ENSEMBLE)
    return _share(*_cases(n_features, max_features, missing), n_estimators)


def members_needed(n_features: int, max_features: int, missing: float, share: float) -> int | None:
    """The smallest ensemble that processes `share` of the rows.

    The other arguments are those of `share_processed`.

    Returns:
        None if no ensemble does, because too many rows keep fewer than `max_features` values.

    Example:
        >>> members_needed(4, 1, 0.5, 0.75)
        3
    """
    _check_range("share", share, 0, 1)
    cases = _cases(n_features, max_features, missing)
    sizes = range(1, LARGEST_ENSEMBLE + 1)
    position = bisect_left(sizes, share, key=lambda size: _share(*cases, size))
    return sizes[position] if position < len(sizes) else None


def _cases(n_features: int, max_features: int, missing: float) -> tuple[np.ndarray, np.ndarray]:
    """For 0, 1, ... absent features: their probability, and that of a usable member."""
    _check_range("missing", missing, 0, 1)
    usable = usable_chances(n_features, max_features)
    return np.exp(binom.logpmf(np.arange(n_features + 1), n_features, missing)), usable


def _share(likelihood: np.ndarray, usable: np.ndarray, n_estimators: int) -> float:
    with np.errstate(divide="ignore"):  # a row with no gaps gives log(0)
        return float(likelihood @ -np.expm1(n_estimators * np.log1p(-usable)))


def _check_range(name: str, value: float, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise AskwiseError(f"{name} must be between {lowest} and {highest:,}, not {value}.")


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
