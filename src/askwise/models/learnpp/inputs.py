"""The numbers that members read."""

from dataclasses import dataclass, replace

import numpy as np

from askwise.models.storage import storable
from askwise.table import Layout, Standardizer

ONES, ZEROS = 0, 1  # the first two inputs: one carries the intercept, the other pads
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

    @classmethod
    def fit(cls, X: np.ndarray, layout: Layout, standardise: bool) -> "MemberInputs":
        standardizer = Standardizer.fit(X, layout)
        means = np.zeros(len(standardizer.source))
        if not standardise:
            means += standardizer.centre
            standardizer = replace(standardizer, centre=0 * means, scale=np.ones_like(means))
        for column in np.flatnonzero(layout.categorical):
            codes = X[~np.isnan(X[:, column]), column].astype(np.intp)
            shares = np.bincount(codes, minlength=layout.levels[column]) / max(len(codes), 1)
            block = standardizer.source == column
            means[block] = shares[standardizer.level[block]]
        return cls(standardizer, means, standardise)

    def transform(self, X: np.ndarray) -> np.ndarray:
        Z = self.standardizer.transform(X)
        np.copyto(Z, self.means, where=np.isnan(Z))
        if self.standardise:
            Z.clip(-_LARGEST, _LARGEST, out=Z)
        inputs = np.empty((2 + Z.shape[1], len(Z)), np.float32 if self.standardise else float)
        inputs[ONES], inputs[ZEROS], inputs[2:] = 1, 0, Z.T
        return inputs

    def positions(self, subsets: np.ndarray) -> list[np.ndarray]:
        """The inputs of each subset of columns, the intercept's first."""
        source = self.standardizer.source
        blocks = np.split(2 + np.arange(len(source)), np.flatnonzero(np.diff(source)) + 1)
        ones = np.array([ONES])
        return [np.concatenate([ones, *(blocks[j] for j in row)]) for row in subsets.tolist()]
