"""From the value matrix back to cells, and putting cells into a column of another type."""

from contextlib import suppress
from datetime import timedelta

import numpy as np
import polars as pl

from askwise.data import Column, fold
from askwise.data.parsing import BOOLEAN_WORDS

_MILLISECONDS_A_DAY = 86_400_000


def as_cells(column: Column, values: np.ndarray) -> pl.Series:
    """Values as the numbers, moments, booleans or categories that they stand for."""
    cells = pl.Series(column.name, values, nan_to_null=True)
    if column.levels:
        return pl.Series(column.name, column.levels).gather(cells.cast(pl.UInt32))
    if column.kind == "date":
        return (cells * _MILLISECONDS_A_DAY).round().cast(pl.Int64).cast(pl.Datetime("ms"))
    return cells.cast(pl.Boolean) if column.kind == "boolean" else cells


def as_words(column: Column, values: np.ndarray, decimal: str | None = None) -> pl.Series:
    """Values as text that reads back the same, with the column's decimal mark or else `decimal`."""
    cells = as_cells(column, values)
    if column.kind == "date":
        return cells.dt.strftime("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if column.kind == "numeric":
        per_cent = column.sign == "%"
        text = ((cells * 100).round_sig_figs(15) if per_cent else cells).cast(pl.String)
        mark = column.decimal or decimal or "."
        text = text.str.strip_suffix(".0").str.replace(".", mark, literal=True)
        return text + "%" if per_cent else text
    text = cells.cast(pl.String)
    if cells.dtype == pl.Boolean:
        return text.replace({"true": "yes", "false": "no"})
    return text


def appended(old: pl.Series, new: pl.Series) -> pl.Series:
    """`old` and then `new`, in `old`'s type if that loses nothing, and else in a wider one."""
    new = new.alias(old.name)
    if (converted := _converted(new, old.dtype)) is not None:
        return pl.concat([old, converted])
    wide: pl.DataType = pl.String()
    if isinstance(old.dtype, pl.Enum):
        words = pl.concat([old.dtype.categories, new.cast(pl.String).drop_nulls()])
        wide = pl.Enum(words.unique(maintain_order=True))
    elif old.dtype == pl.Duration and old.count():  # as days, like the value matrix
        return appended(old / pl.Series([timedelta(days=1)]).cast(old.dtype), new)
    elif old.null_count() == len(old):
        old, wide = old.cast(pl.Null), new.dtype
    elif old.dtype.is_numeric() and new.dtype.is_numeric():
        wide = pl.Float64()
    elif old.dtype.is_temporal() and new.dtype.is_temporal():
        wide = new.dtype
    return pl.concat([old.cast(wide), new.cast(wide)])


def spliced(old: pl.Series, rows: np.ndarray, new: pl.Series) -> pl.Series:
    """`old` with `new` at the positions `rows`."""
    if not len(rows):
        return old
    order = np.arange(len(old))
    order[rows] = len(old) + np.arange(len(rows))
    return appended(old, new).gather(order)


def _converted(cells: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    if cells.dtype == dtype:
        return cells
    if cells.null_count() == len(cells):
        return cells.cast(pl.Null).cast(dtype)
    if cells.dtype in (pl.Categorical, pl.Enum):  # whose cast to a number gives their codes
        return _converted(cells.cast(pl.String), dtype)
    if dtype in (pl.String, pl.Categorical):
        return cells.cast(pl.String).cast(dtype)
    if dtype == pl.Duration and cells.dtype.is_numeric():  # which the value matrix holds as days
        cells = (cells * _MILLISECONDS_A_DAY * 1000).round().cast(pl.Int64).cast(pl.Duration("us"))
    if dtype == pl.Null or cells.dtype.is_temporal() != dtype.is_temporal():
        return None
    with suppress(pl.exceptions.PolarsError):
        if dtype == pl.Boolean and cells.dtype == pl.String:
            return fold(cells).replace_strict(BOOLEAN_WORDS | {"1": 1.0, "0": 0.0}).cast(dtype)
        converted = cells.cast(dtype)
        padded = cells.dtype == pl.String and cells.str.contains(r"^0\d").any()
        if (dtype.is_float() and not padded) or converted.cast(cells.dtype).equals(cells):
            return converted
    return None
