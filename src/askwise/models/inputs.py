"""A value matrix as an estimator wants it: one-hot numbers, or a frame with named columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from askwise.data import Column, Encoder, Layout, Standardizer, TableKind, from_polars
from askwise.models.base import TableClassifier

_MAX_LEVELS = 100
_TABLE_READERS = (TableClassifier, ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)


def imputed(X: np.ndarray, typical: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(X), typical, X)


def typical_values(X: np.ndarray, layout: Layout) -> np.ndarray:
    """Each column's mean or commonest category, and 0 if it is empty."""
    known = ~np.isnan(X)
    typical = np.sum(X, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    for column in np.flatnonzero(layout.categorical):
        codes = X[known[:, column], column].astype(np.intp)
        typical[column] = np.bincount(codes, minlength=1).argmax()
    return np.asarray(typical)


@dataclass(frozen=True)
class Numbers:
    """Fills gaps with typical values, and gives each category an indicator."""

    typical: np.ndarray
    one_hot: Standardizer

    @classmethod
    def fit(cls, X: np.ndarray, layout: Layout, standardise: bool) -> Self:
        one_hot = Standardizer.fit(X, layout, _MAX_LEVELS)
        if not standardise:
            width = len(one_hot.source)
            one_hot = replace(one_hot, centre=np.zeros(width), scale=np.ones(width))
        return cls(typical_values(X, layout), one_hot)

    @property
    def width(self) -> int:
        return len(self.one_hot.source)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.one_hot.transform(imputed(X, self.typical))


@dataclass(frozen=True)
class Frames:
    """Restores names and text. With no `typical` values it keeps the gaps too."""

    encoder: Encoder
    typical: np.ndarray | None

    @property
    def width(self) -> int:
        return len(self.encoder.columns)

    def __call__(self, X: np.ndarray) -> Any:
        if self.typical is None:
            return self._frame(X)
        # scikit-learn's `make_column_selector` takes pandas only.
        kind: TableKind = "pandas" if nw.dependencies.get_pandas() else "polars"
        return from_polars(self._frame(imputed(X, self.typical)), kind)

    def _frame(self, X: np.ndarray) -> pl.DataFrame:
        return pl.DataFrame(list(map(_cells, self.encoder.columns, X.T)))


def reads_tables(estimator: Any) -> bool:
    """Whether the estimator picks columns or encodes text by itself."""
    parts = (estimator, *estimator.get_params(deep=True).values())
    return any(isinstance(part, _TABLE_READERS) for part in parts)


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, in which every part that has no seed of its own gets this one."""
    settings = estimator.get_params(deep=True).items()
    unseeded = [name for name, to in settings if name.endswith("random_state") and to is None]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def _cells(column: Column, values: np.ndarray) -> pl.Series:
    cells = pl.Series(column.name, values, nan_to_null=True)
    if not column.levels:
        return cells
    return pl.Series(column.name, column.levels).gather(cells.cast(pl.UInt32))
