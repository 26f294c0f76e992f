"""A value matrix in the form that a scikit-learn estimator needs."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl

from askwise.data import Column, Encoder, Layout, Standardizer, from_polars
from askwise.models.capabilities import parts, reads_tables, takes_codes, takes_gaps

_MAX_LEVELS = 100  # indicators for one column
_STRICT_LIBRARIES = ("lightgbm", "xgboost")  # which refuse these characters in a column's name
_REFUSED_IN_NAMES = re.compile(r'[][{}<>",:]')


@dataclass(frozen=True)
class Numbers:
    """Numbers only: a column of categories becomes indicators, or keeps its codes.

    Attributes:
        typical: The value that fills each column's gaps; NaN where they stay.
        one_hot: Its `source` is the column that each output comes from.
        names: The outputs' names, or None for a plain array.
    """

    typical: np.ndarray
    one_hot: Standardizer
    names: tuple[str, ...] | None = None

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

    def __call__(self, X: np.ndarray) -> Any:
        numbers = self.one_hot.transform(imputed(X, self.typical))
        if self.names is None:
            return numbers
        if pandas := nw.dependencies.get_pandas():
            return pandas.DataFrame(numbers, columns=self.names, copy=False)
        return pl.DataFrame(numbers, self.names, orient="row")


@dataclass(frozen=True)
class Frames:
    """The table's own columns, with their names and text.

    Attributes:
        typical: The value that fills each column's gaps; NaN where they stay.
    """

    encoder: Encoder
    typical: np.ndarray

    @property
    def width(self) -> int:
        return len(self.encoder.columns)

    def __call__(self, X: np.ndarray) -> Any:
        frame = pl.DataFrame(list(map(_cells, self.encoder.columns, imputed(X, self.typical).T)))
        # scikit-learn's `make_column_selector` takes pandas only.
        return from_polars(frame, "pandas" if nw.dependencies.get_pandas() else "polars")


def inputs_for(
    estimator: Any, X: np.ndarray, layout: Layout, encoder: Encoder | None, standardise: bool
) -> Numbers | Frames:
    """The form of input that the estimator's tags ask for. Without an encoder, it is an array."""
    gaps = np.isnan(X)
    # Gaps stay only in the columns that have both gaps and values to learn from.
    stay = gaps.any(axis=0) & ~gaps.all(axis=0) & takes_gaps(estimator)
    if encoder and reads_tables(estimator, [c.name for c in encoder.columns if c.levels]):
        return Frames(encoder, np.where(stay, np.nan, _observed_typical(X, layout)))
    typical = np.where(stay, np.nan, typical_values(X, layout))
    layout = Layout.numeric(X.shape[1]) if takes_codes(estimator) else layout
    one_hot = Numbers.fit(X, layout, standardise).one_hot
    return Numbers(typical, one_hot, _names(estimator, encoder, one_hot) if encoder else None)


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


def _observed_typical(X: np.ndarray, layout: Layout) -> np.ndarray:
    """The known values nearest to the typical ones: an encoder may take numbers for categories."""
    typical = typical_values(X, layout)
    nearest = np.nan_to_num(np.abs(X - typical), nan=np.inf).argmin(axis=0)
    return imputed(X[nearest, np.arange(X.shape[1])], typical)


def _names(estimator: Any, encoder: Encoder, one_hot: Standardizer) -> tuple[str, ...] | None:
    """A column keeps its name, and an indicator is called `column=category`."""
    columns = (encoder.columns[source] for source in one_hot.source)
    names = [
        column.name if level < 0 else f"{column.name}={column.levels[level]}"
        for column, level in zip(columns, one_hot.level, strict=True)
    ]
    if any(type(part).__module__.startswith(_STRICT_LIBRARIES) for part in parts(estimator)):
        names = [_REFUSED_IN_NAMES.sub("_", name) for name in names]
    return tuple(names) if len(set(names)) == len(names) else None


def _cells(column: Column, values: np.ndarray) -> pl.Series:
    cells = pl.Series(column.name, values, nan_to_null=True)
    if not column.levels:
        return cells
    return pl.Series(column.name, column.levels).gather(cells.cast(pl.UInt32))
