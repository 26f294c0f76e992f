"""How many rows an ensemble can classify when cells go missing completely at random.

The formulas take the members' subsets to be independent and uniform.
"""

from bisect import bisect_left

import numpy as np
from scipy.stats import binom

from askwise.errors import AskwiseError

LARGEST_ENSEMBLE = 10**15


def usable_chances(n_features: int, max_features: int) -> np.ndarray:
    """The chance that a member is usable on a row that lacks 0, 1, ... `n_features` features.

    Entry m is C(f - m, nof) / C(f, nof), for f features and subsets of nof.
    """
    _check_range("max_features", max_features, 1, n_features)
    left = np.arange(n_features, 0, -1)
    return np.cumprod(np.r_[1.0, np.maximum(1 - max_features / left, 0)])


def share_processed(n_features: int, max_features: int, n_estimators: int, missing: float) -> float:
    """The share of rows with a usable member, if each cell is absent with chance `missing`.

    All members meet the same gaps, so they fail together. The shortcut
    1 - (1 - (1 - missing)^nof)^T overlooks that, and can be far too high.
    """
    _check_range("n_estimators", n_estimators, 1, LARGEST_ENSEMBLE)
    return _share(*_cases(n_features, max_features, missing), n_estimators)


def members_needed(n_features: int, max_features: int, missing: float, share: float) -> int | None:
    """The smallest ensemble that processes `share` of the rows.

    None if no ensemble does, because too many rows keep fewer than `max_features` values.
    """
    _check_range("share", share, 0, 1)
    cases = _cases(n_features, max_features, missing)
    sizes = range(1, LARGEST_ENSEMBLE + 1)
    position = bisect_left(sizes, share, key=lambda size: _share(*cases, size))
    return sizes[position] if position < len(sizes) else None


def _cases(n_features: int, max_features: int, missing: float) -> tuple[np.ndarray, np.ndarray]:
    """For 0, 1, ... absent features: how likely that is, and a member's chance to be usable."""
    _check_range("missing", missing, 0, 1)
    usable = usable_chances(n_features, max_features)
    return np.exp(binom.logpmf(np.arange(n_features + 1), n_features, missing)), usable


def _share(likelihood: np.ndarray, usable: np.ndarray, n_estimators: int) -> float:
    with np.errstate(divide="ignore"):  # a row with no gaps has log(0) chance of no voter
        return float(likelihood @ -np.expm1(n_estimators * np.log1p(-usable)))


def _check_range(name: str, value: float, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise AskwiseError(f"{name} must be between {lowest} and {highest:,}, not {value}.")
