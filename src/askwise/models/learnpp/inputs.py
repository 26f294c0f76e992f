"""The numbers that members read."""

from dataclasses import dataclass, replace

import numpy as np

from askwise.data import Layout, Standardizer
from askwise.models.storage import storable

ONES, ZEROS = 0, 1  # the first two inputs: one carries the intercept, the other pads
BULK, REACH = 0.85, 4  # a number may lie 4 times as far from the median as 85% of them do
_FENCE_ROWS = 2000
_LARGEST = 1e6  # in standard deviations; keeps single precision from overflowing


@storable
@dataclass(frozen=True)
class MemberInputs:
    """Turns a value matrix into inputs by rows, with one indicator per category.

    A gap holds its input's mean, which only the two fallbacks ever read.
    """

    standardizer: Standardizer
    means: np.ndarray
    standardise: bool
    low: np.ndarray | float = -_LARGEST  # where standardised inputs are clipped
    high: np.ndarray | float = _LARGEST

    @classmethod
    def fit(cls, X: np.ndarray, layout: Layout, standardise: bool) -> "MemberInputs":
        fences = np.full((2, X.shape[1]), [[-np.inf], [np.inf]])
        if standardise:
            for column in np.flatnonzero(~layout.categorical):
                fences[:, column] = _fences(X[:, column])
        standardizer = Standardizer.fit(X.clip(*fences), layout)
        fences = (fences[:, standardizer.source] - standardizer.centre) / standardizer.scale
        means = np.zeros(len(standardizer.source))
        if not standardise:
            means += standardizer.centre
            standardizer = replace(standardizer, centre=0 * means, scale=np.ones_like(means))
        for column in np.flatnonzero(layout.categorical):
            codes = X[~np.isnan(X[:, column]), column].astype(np.intp)
            shares = np.bincount(codes, minlength=layout.levels[column]) / max(len(codes), 1)
            block = standardizer.source == column
            means[block] = shares[standardizer.level[block]]
        return cls(standardizer, means, standardise, *fences.clip(-_LARGEST, _LARGEST))

    def transform(self, X: np.ndarray) -> np.ndarray:
        Z = self.standardizer.transform(X)
        np.copyto(Z, self.means, where=np.isnan(Z))
        if self.standardise:
            Z.clip(self.low, self.high, out=Z)
        inputs = np.empty((2 + Z.shape[1], len(Z)), np.float32 if self.standardise else float)
        inputs[ONES], inputs[ZEROS], inputs[2:] = 1, 0, Z.T
        return inputs

    def positions(self, subsets: np.ndarray) -> list[np.ndarray]:
        """The inputs of each subset of columns, the intercept's first."""
        source = self.standardizer.source
        blocks = np.split(2 + np.arange(len(source)), np.flatnonzero(np.diff(source)) + 1)
        ones = np.array([ONES])
        return [np.concatenate([ones, *(blocks[j] for j in row)]) for row in subsets.tolist()]


def _fences(values: np.ndarray) -> tuple[float, float]:
    """The limits past which a value would set its column's scale, and so drown the others."""
    known = values[~np.isnan(values)]
    known = np.sort(known[:: len(known) // _FENCE_ROWS + 1])
    if not len(known) or known[0] == known[-1]:
        return -np.inf, np.inf
    middle = known[len(known) // 2]
    # Only values that differ count, or a column that is mostly zero would become all zero.
    distances = np.sort(np.abs(known[known != middle] - middle))
    reach = REACH * distances[int(BULK * (len(distances) - 1))]
    return middle - reach, middle + reach
