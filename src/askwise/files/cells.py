"""Between the cells of a file and the columns of a table, for every format."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from askwise.data import Table, Variable, as_text
from askwise.errors import AskwiseError
from askwise.files import limits

_NUMBERS = {float, int}
_DTYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    bool: pl.Boolean(),
    dt.date: pl.Date(),
    dt.datetime: pl.Datetime(),
    dt.timedelta: pl.Duration(),
}
# The number cells of a column that also holds text, by the column's name. See `Table.numbers`.
Numbers = dict[str, pl.Series]


def cell_text(value: object) -> str:
    """What a clean CSV file would hold for a cell's value."""
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def text_frame(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pl.DataFrame:
    """A frame of text from rows of equal length. An empty cell is null."""
    schema = dict.fromkeys(names, pl.String)
    columns = list(zip(*rows, strict=True))
    return pl.DataFrame(columns, schema, orient="col").select(pl.all().replace("", None))


def from_cells(
    columns: Mapping[str, Sequence[Any]], typed: bool = True
) -> tuple[pl.DataFrame, Numbers]:
    """A frame from Python values, in which a column of one type keeps it and any other is text."""
    frame, numbers = [], {}
    for name, cells in columns.items():
        types = set(map(type, cells)) - {NoneType}
        column = _of_one_type(name, cells, types) if typed or types == {str} else None
        if column is None:
            if types & _NUMBERS:
                own = (cell if type(cell) in _NUMBERS else None for cell in cells)
                numbers[name] = pl.Series(name, own if types - _NUMBERS else cells, pl.Float64)
            if types <= _NUMBERS and name in numbers and _needs_no_exponent(numbers[name]):
                column = code_text(numbers[name])  # far quicker
            else:
                column = pl.Series(name, list(map(cell_text, cells)), pl.String)
        frame.append(column)
    return pl.DataFrame(frame).with_columns(pl.col(pl.String).replace("", None)), numbers


def _narrowed(numbers: pl.Series) -> pl.Series:
    """Floats as integers if all are whole, so that the ID 7 is not written as 7.0."""
    whole = ((numbers == numbers.floor()) & (numbers.abs() <= 2**53)).all()
    return numbers.cast(pl.Int64) if whole else numbers


def concat(parts: Sequence[Table]) -> Table:
    """One table from the batches of a file, in which a column's type may differ."""
    if len(parts) == 1:
        return parts[0]
    first, numbers = parts[0], {}
    frames = [part.frame for part in parts]
    schemas = [frame.schema for frame in frames]
    for name in first.frame.columns:
        if len(dtypes := {schema[name] for schema in schemas}) > 1:
            # A batch in which the column is empty says nothing of its type.
            empty = pl.lit(None).alias(name)
            frames = [each if each[name].count() else each.with_columns(empty) for each in frames]
            dtypes = {frame.schema[name] for frame in frames}
        mixed = pl.String in dtypes and any(dtype.is_numeric() for dtype in dtypes)
        if mixed or any(name in part.numbers for part in parts):
            numbers[name] = pl.concat([_number_cells(part, name) for part in parts])
            frames = [frame.with_columns(code_text(frame[name])) for frame in frames]
    frame = pl.concat(frames, how="vertical_relaxed", rechunk=False)
    lines = np.concatenate([part.lines for part in parts])
    return replace(first, frame=frame, lines=lines, numbers=numbers)


def is_blank(column: pl.Series) -> pl.Series:
    return as_text(column).is_null() if column.dtype == pl.String else column.is_null()


def drop_blank_rows(part: Table) -> Table:
    """The fullest column, often the ID, usually shows by itself that no row is blank."""
    fullest = part.frame.to_series(int(np.argmin(part.frame.null_count().row(0))))
    blank = is_blank(fullest).to_numpy(writable=True)
    if blank.any():
        empty = pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""
        suspects = part.frame.filter(blank).with_columns(pl.selectors.duration().dt.to_string())
        blank[np.flatnonzero(blank)] = suspects.select(pl.all_horizontal(empty)).to_series()
    return part.keep(~blank)


def check_lengths(part: Table) -> Table:
    """Refuse a cell that is longer than the limit."""
    for column in part.frame.select(pl.col(pl.String)):
        if (column.str.len_bytes() > limits.CELL_LENGTH).any():
            lengths = column.str.len_chars().fill_null(0).to_numpy()
            where = f"{part.place(int(lengths.argmax()))}, column {column.name!r},"
            limits.refuse_above(limits.CELL_LENGTH, lengths.max(), "characters", where)
    return part


def flat(frame: pl.DataFrame) -> pl.DataFrame:
    """`frame` in types that a text file or a spreadsheet can hold."""
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise AskwiseError(f"Column {name!r} holds {dtype} values. Write a .parquet file.")
    spelled = frame.with_columns(pl.selectors.duration().dt.to_string())
    return spelled.with_columns(
        column.cast(pl.String) for column in frame if column.dtype in (pl.Categorical, pl.Enum)
    )


def code_text(column: pl.Series) -> pl.Series:
    """The cells as text, with whole numbers spelled as in a codebook: "1", not "1.0"."""
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def as_codes(column: pl.Series, variable: Variable) -> pl.Series:
    """A text column with each value label replaced by its code."""
    if column.dtype != pl.String:
        return column
    choices = variable.choices
    return column.replace({label: code for code, label in choices.items() if label not in choices})


def _of_one_type(name: str, cells: Sequence[Any], types: set[type]) -> pl.Series | None:
    if not types:
        return pl.Series(name, cells, pl.String)
    if types <= _NUMBERS:
        return _narrowed(pl.Series(name, cells, pl.Float64).fill_nan(None))
    if types == {dt.date, dt.datetime}:  # a workbook gives midnight as a date
        cells = [dt.datetime.combine(c, dt.time()) if type(c) is dt.date else c for c in cells]
        types = {dt.datetime}
    dtype = _DTYPES.get(next(iter(types))) if len(types) == 1 else None
    return None if dtype is None else pl.Series(name, cells, dtype)


def _needs_no_exponent(numbers: pl.Series) -> bool:
    """Polars and Python write such numbers alike."""
    sizes = np.abs(numbers.drop_nulls().to_numpy())
    return bool(((sizes == 0) | ((sizes >= 1e-4) & (sizes < 1e15))).all())


def _number_cells(part: Table, name: str) -> pl.Series:
    column = part.numbers.get(name, part.frame[name])
    return (column if column.dtype.is_numeric() else column.clear(len(column))).cast(pl.Float64)
