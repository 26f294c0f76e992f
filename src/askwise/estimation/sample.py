"""A two-phase sample as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Variable:
    """A column that an estimate needs.

    Attributes:
        name: Its name in the table.
        source: Its position in the phase-one matrix.
        support: Its distinct values, if it holds categories or only two numbers. Otherwise empty.
        labels: The name of each of those values, if it enters the model as categories.
        captions: What a codebook calls each of those labels.
        rare: The categories that fewer than five persons have.
    """

    name: str
    source: int
    support: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    captions: Mapping[str, str] = field(default_factory=dict)
    rare: tuple[float, ...] = ()


@dataclass(frozen=True)
class Sample:
    """Phase one is every row, and phase two the `observed` rows.

    Attributes:
        first: Every column before any purchase, with NaN for a gap, shape (n_rows, n_columns).
        levels: The number of categories of each of those columns, or 0 for numbers.
        variables: The columns that the estimate needs.
        values: Those columns as they are now, shape (n_rows, n_variables).
        observed: Mask of the rows that have all of them, and that the design accounts for.
        probability: Each row's probability of being observed: inclusion times response.
        strata: The stratum within which each row was drawn.
        groups: An integer per row. Rows of one group may be correlated.
    """

    first: np.ndarray
    levels: tuple[int, ...]
    variables: tuple[Variable, ...]
    values: np.ndarray
    observed: np.ndarray
    probability: np.ndarray
    strata: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    @property
    def sources(self) -> list[int]:
        return [variable.source for variable in self.variables]

    @cached_property
    def gaps(self) -> np.ndarray:
        """Mask of the variables that each row lacked at first, shape (n_rows, n_variables)."""
        return np.array([np.isnan(self.first[:, source]) for source in self.sources]).T

    @cached_property
    def certain(self) -> np.ndarray:
        """Mask of the rows that stand for themselves alone."""
        return np.asarray(self.observed & (self.probability >= 1 - 1e-9))

    @cached_property
    def n_groups(self) -> int:
        return int(np.count_nonzero(np.bincount(self.groups)))

    def take(self, rows: np.ndarray) -> Self:
        """The sample of the rows in this mask."""
        if rows.all():
            return self
        by_row = ("first", "values", "observed", "probability", "strata", "groups")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})
