"""Tables of any kind become polars frames on the way in, and their own kind on the way out."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any, Literal

import narwhals as nw
import numpy as np
import polars as pl

from askwise.data.names import check_names
from askwise.data.parsing import MIXED, mixed, plain
from askwise.data.table import Table
from askwise.errors import AskwiseError
from askwise.text import listed

TableKind = Literal["numpy", "pandas", "polars"]


def kind_of(table: Any) -> TableKind:
    if nw.dependencies.is_pandas_dataframe(table):
        return "pandas"
    return "polars" if is_frame(table) or as_records(table) is not None else "numpy"


def is_frame(table: Any) -> bool:
    """Whether the table has named columns of its own."""
    if isinstance(table, pl.LazyFrame | Table):
        return True
    return hasattr(table, "columns") or (_is_dict(table) and as_records(table) is None)


def as_records(table: Any) -> Sequence[Mapping[str, Any]] | None:
    """The table as a list of dicts if it is one, or is a single dict of values; otherwise None."""
    if _is_dict(table):
        of_columns = table and all(np.ndim(value) == 1 for value in table.values())
        return None if of_columns else [table]
    if isinstance(table, list | tuple) and table and isinstance(table[0], Mapping):
        return table
    return None


def to_polars(table: Any) -> pl.DataFrame:
    """A polars frame in which null is the only gap. An array's columns are named x0, x1, ...

    A column that mixes text with fractions has the type `MIXED`, as in `Table.cells`.
    """
    if isinstance(table, Table):
        table = table.cells
    if type(table).__module__.startswith("pyarrow") and hasattr(table, "column_names"):
        _check_distinct(table.column_names)
        table = pl.from_arrow(table)
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if isinstance(table, pl.DataFrame):
        check_names(table.columns)
        return table.with_columns(pl.selectors.float().fill_nan(None))
    columns = [to_cells(values, str(name)) for name, values in _columns(table)]
    check_names(column.name for column in columns)
    try:
        return pl.DataFrame(columns)
    except (pl.exceptions.ShapeError, pl.exceptions.DuplicateError) as error:
        raise AskwiseError(f"Columns need one length and names of their own: {error}.") from None


def to_series(values: Any, name: str = "") -> pl.Series:
    """One column, from a series of any library, an array or a list. Mixed cells become text."""
    return plain(to_cells(values, name))


def to_cells(values: Any, name: str) -> pl.Series:
    """As `to_series`, but numbers among text keep their type."""
    column = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(values, pl.Series):
        series = values
    elif isinstance(column, nw.Series):
        series = _from_library(column, name)
    elif isinstance(values, np.ma.MaskedArray):
        known = pl.Series(~np.ma.getmaskarray(values))
        series = pl.select(pl.when(known).then(to_series(values.data, name))).to_series()
    elif isinstance(values, np.ndarray) and values.dtype.kind in "biufMmU":
        series = pl.Series(_supported(values))
    else:
        series = _from_objects(values, name)
    return (series.fill_nan(None) if series.dtype.is_float() else series).alias(name)


def from_polars(frame: pl.DataFrame, kind: TableKind) -> Any:
    """The frame as the kind of table that a caller gave."""
    if MIXED in frame.dtypes:
        frame = pl.DataFrame([plain(cells) if cells.dtype == MIXED else cells for cells in frame])
    if kind == "polars":
        return frame
    if kind == "numpy":
        return frame.to_numpy(writable=True)
    columns = {series.name: series.to_numpy(writable=True) for series in frame}
    return nw.from_dict(columns, backend="pandas").to_native()


def _check_distinct(names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise AskwiseError(f"Each column needs a name of its own. Rename {listed(twice)}.")


def _is_dict(table: Any) -> bool:
    return isinstance(table, Mapping) and not hasattr(table, "shape")  # as a sparse matrix has


def _columns(table: Any) -> list[tuple[Any, Any]]:
    if (records := as_records(table)) is not None:
        names = dict.fromkeys(name for record in records for name in record)
        return [(name, [record.get(name) for record in records]) for name in names]
    if _is_dict(table):
        return list(table.items())
    if is_frame(table):
        try:
            frame = nw.from_native(table, eager_only=True)
        except nw.exceptions.DuplicateError as error:
            raise AskwiseError(f"Each column needs a name of its own. {error}") from None
        return [(series.name, series) for series in frame.iter_columns()]
    array = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
    if array.ndim != 2:
        raise AskwiseError(
            "A table is a data frame, a two-dimensional array or a list of dicts, "
            f"not this {type(table).__name__} with {array.ndim} dimensions."
        )
    return [(f"x{position}", values) for position, values in enumerate(array.T)]


def _from_library(column: nw.Series[Any], name: str) -> pl.Series:
    dtype, gaps = column.dtype, column.is_null().to_numpy()
    whole = dtype.is_integer() or dtype == nw.Boolean
    if dtype.is_float() or dtype in (nw.Datetime, nw.Duration) or (whole and not gaps.any()):
        return to_series(column.to_numpy())
    series = _from_objects(np.where(gaps, None, np.fromiter(column.to_list(), object)), name)  # type: ignore[call-overload]
    if dtype in (nw.Categorical, nw.Enum):
        return plain(series).cast(pl.String).cast(pl.Categorical)
    return series


def _supported(values: np.ndarray) -> np.ndarray:
    """A copy, so that later changes to the caller's array stay theirs."""
    if values.dtype.kind in "Mm":
        fine = values.dtype == "m8[ns]"  # a duration may be that short
        return values.astype("m8[ns]" if fine else f"{values.dtype.kind}8[us]")
    return values.astype(float) if values.dtype == np.float16 else values.copy()


def _from_objects(values: Any, name: str) -> pl.Series:
    cells = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if not set(map(type, cells)) <= {str, type(None)}:
        cells = [_plain(cell, name) for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if types == {int, float}:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if len(types) > 1 or (types == {int} and max(abs(cell or 0) for cell in cells) >= 2**63):
        return _from_mixed(cells)
    return pl.Series(cells, dtype=None if types else pl.String)


def _from_mixed(cells: list[Any]) -> pl.Series:
    """As text. Fractions are kept as numbers too, since 2.483 as text may read as thousands."""
    text = pl.Series([None if cell is None else str(cell) for cell in cells])
    numbers = pl.Series([c if isinstance(c, float) else None for c in cells], dtype=pl.Float64)
    return mixed(text, numbers) if (numbers != numbers.round()).any() else text


def _plain(cell: Any, column: str) -> Any:
    """A cell as one of Python's own types, or None for any library's mark of a gap."""
    if isinstance(cell, np.generic):
        kind = cell.dtype.kind
        cell = cell.astype(f"{kind}8[us]").item() if kind in "Mm" else cell.item()
    if isinstance(cell, complex):
        raise AskwiseError(
            f"Column {column!r} holds complex numbers. Give their real and imaginary parts, or "
            "their sizes, as columns of their own."
        )
    if cell is None or cell is np.ma.masked or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, str | int | dt.date | dt.time | dt.timedelta):
        return cell
    if isinstance(cell, Number | Mapping):
        number = float(cell)  # type: ignore[arg-type]  # scikit-learn expects this TypeError of a dict
        return None if np.isnan(number) else number
    return cell if isinstance(cell, bytes) else str(cell)
