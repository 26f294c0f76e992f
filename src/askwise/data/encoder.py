"""A table becomes a value matrix, once."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from askwise.data.column import Column, merged_spellings, numeric_part
from askwise.data.frames import as_records, is_frame, to_polars
from askwise.data.layout import Layout
from askwise.data.names import WEIGHT_COLUMN, match_names, require_names
from askwise.data.notation import Notation
from askwise.data.schema import Schema
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.text import listed

_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|[\W_]n[or]\.?$|^(index|unnamed: 0)$)|[a-z](ID|Id)$")
_INDEX_NAME = re.compile(r"(?i)[\W_]index$")
_LIKE_AN_ID = "looks like an ID"
FEWEST_IDS = 20
_PADDING_ROWS = 1_000  # in which to look for leading zeros


@dataclass
class Dropped:
    """The cells that were taken as gaps although they held something, by column."""

    unseen: dict[str, str] = field(default_factory=dict)  # an example of each column's
    out_of_range: dict[str, int] = field(default_factory=dict)

    def warn(self) -> None:
        if self.unseen:
            examples = listed(f"{name}: {cell}" for name, cell in self.unseen.items())
            message = f"Categories that were not seen in training count as gaps: {examples}."
            warnings.warn(message, AskwiseWarning, stacklevel=2)
        if self.out_of_range:
            count, names = sum(self.out_of_range.values()), listed(self.out_of_range)
            message = f"Values out of range count as gaps: {count:,} in {names}."
            warnings.warn(message, AskwiseWarning, stacklevel=2)


@dataclass(frozen=True)
class Encoder:
    """Turns tables with the columns `inputs` into value matrices with the columns `columns`."""

    inputs: tuple[str, ...]
    columns: tuple[Column, ...]
    left_out: Mapping[str, str]  # column name -> why
    schema: Schema

    @classmethod
    def fit(cls, table: Any, schema: Any = None, keep: Collection[str] = ()) -> "Encoder":
        """Decide each column's kind. Columns that look like IDs are left out unless in `keep`."""
        frame = to_polars(table)
        schema = Schema.of(schema).matched(frame.columns)
        notation = Notation.given(schema).of(frame)
        columns, left_out = [], {}
        keep = {*keep, *schema.keep, *schema.categorical}
        for series in frame:
            name = series.name
            if name in schema.ignore or name == WEIGHT_COLUMN:
                left_out[name] = "ignored" if name in schema.ignore else "holds row weights"
                continue
            column = Column.infer(series, schema, notation)
            _check_options(column, series, notation)
            if name not in keep and is_id_like(column, series):
                left_out[name] = _LIKE_AN_ID
            else:
                columns.append(column)
                if merged := merged_spellings(column, series):
                    warnings.warn(f"In column {name!r}, {merged}", AskwiseWarning, stacklevel=2)
        return cls(tuple(frame.columns), tuple(columns), left_out, schema)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def id_like(self) -> list[str]:
        """The columns that were left out for looking like an ID."""
        return [name for name, why in self.left_out.items() if why == _LIKE_AN_ID]

    def warn_of_ids(self) -> None:
        if self.id_like:
            warnings.warn(
                f"Left out for looking like an ID: {listed(self.id_like)}. To use such a column, "
                "name it with --keep (in Python, Schema(keep=...)).",
                AskwiseWarning,
                stacklevel=4,
            )

    @property
    def layout(self) -> Layout:
        position = {name: j for j, name in enumerate(self.names)}
        groups = ([position[n] for n in g if n in position] for g in self.schema.groups.values())
        levels = tuple(len(column.levels) for column in self.columns)
        return Layout(levels, tuple(tuple(group) for group in groups if group))

    def transform(self, table: Any) -> np.ndarray:
        """The value matrix, with one warning for each sort of cell that had to count as a gap."""
        dropped = Dropped()
        X = self.encode(table, dropped)
        dropped.warn()
        return X

    def encode(self, table: Any, dropped: Dropped, notation: Notation | None = None) -> np.ndarray:
        """The value matrix of a table or of one of its batches, adding to `dropped`.

        Frames are matched by name and arrays by position. A key absent from a dict is a gap.
        The batches of a file share one `notation`, so that all are read the same way.
        """
        X = self._ready_numbers(table)
        if X is None:
            X = self._read(self._frame(table), dropped, notation or Notation())
        for j, name, low, high in self._ranges:
            outside = (X[:, j] < low) | (X[:, j] > high)
            if count := int(outside.sum()):
                X[outside, j] = np.nan
                dropped.out_of_range[name] = dropped.out_of_range.get(name, 0) + count
        return X

    def _frame(self, table: Any) -> pl.DataFrame:
        """The table with this encoder's column names."""
        if (records := as_records(table)) is not None:
            return to_polars([self._renamed(record) for record in records])
        frame = to_polars(table)
        if not is_frame(table):
            if frame.width != len(self.inputs):
                raise AskwiseError(f"Expected {len(self.inputs)} columns, got {frame.width}.")
            return frame.rename(dict(zip(frame.columns, self.inputs, strict=True)))
        found = require_names(self.names, frame.columns)
        return frame.with_columns(
            pl.nth(frame.get_column_index(real)).alias(name)
            for name, real in found.items()
            if name != real
        )

    def _renamed(self, record: Mapping[str, Any]) -> dict[str, Any]:
        found = match_names(self.inputs, record)
        if record and not found:
            raise AskwiseError(f"A record has none of the columns {listed(self.inputs)}.")
        return {name: record[found[name]] if name in found else None for name in self.inputs}

    def _read(self, frame: pl.DataFrame, dropped: Dropped, notation: Notation) -> np.ndarray:
        X = np.empty((frame.height, len(self.columns)))
        notation = notation.of(numeric_part(frame, self.columns))
        for j, column in enumerate(self.columns):
            series = frame.get_column(column.name)
            X[:, j], bad = column.read(series, notation=notation)
            if bad.any():
                row = int(bad.argmax())
                if column.kind not in ("text", "boolean"):
                    raise column.misfit(series, row)
                dropped.unseen.setdefault(column.name, str(series[row]))
        return X

    def _ready_numbers(self, table: Any) -> np.ndarray | None:
        """The matrix of input that needs no parsing, or None. A service lives on this path."""
        if (records := as_records(table)) is not None:
            X = self._from_records(records)
        else:
            X = self._from_array(table)
        if X is None or np.isinf(X).any():
            return None
        for j, codes in self._numeric_codes:
            X[np.isin(X[:, j], codes), j] = np.nan
        return X

    def _from_records(self, records: Sequence[Mapping[str, Any]]) -> np.ndarray | None:
        rows = []
        for record in records:
            if not record.keys() <= self._input_set:
                record = self._renamed(record)
            rows.append([_ready(column, record.get(column.name)) for column in self.columns])
        return None if any(None in row for row in rows) else np.array(rows, dtype=float)

    def _from_array(self, table: Any) -> np.ndarray | None:
        if self._empty is None or isinstance(table, np.ma.MaskedArray):
            return None
        pandas = nw.dependencies.is_pandas_dataframe(table)
        if (pandas or isinstance(table, pl.DataFrame)) and tuple(table.columns) == self.inputs:
            table = table.to_numpy() if _all_numbers(table) else None
        if not isinstance(table, np.ndarray) or table.dtype.kind not in "biuf":
            return None
        if table.shape[1:] != (len(self.columns),):
            return None
        X = np.array(table, dtype=float, order="C")
        X[:, self._empty] = np.nan
        if isinstance(table, np.ma.MaskedArray):
            X[np.ma.getmaskarray(table)] = np.nan
        return X

    @cached_property
    def _empty(self) -> np.ndarray | None:
        """The empty columns of a table that holds numbers only; None for any other table."""
        if self.left_out or any(c.kind not in ("numeric", "empty") for c in self.columns):
            return None
        return np.flatnonzero([column.kind == "empty" for column in self.columns])

    @cached_property
    def _input_set(self) -> frozenset[str]:
        return frozenset(self.inputs)

    @cached_property
    def _numeric_codes(self) -> list[tuple[int, np.ndarray]]:
        coded = ((j, c) for j, c in enumerate(self.columns) if c.missing and c.kind == "numeric")
        return [(j, column.numeric_codes()) for j, column in coded]

    @cached_property
    def _ranges(self) -> list[tuple[int, str, float, float]]:
        return [
            (j, column.name, *self.schema.limits(column.name))
            for j, column in enumerate(self.columns)
            if column.kind == "numeric" and self.schema.has_range(column.name)
        ]


def is_id_like(column: Column, series: pl.Series) -> bool:
    """Text that hardly repeats, or distinct numbers such as 007 or named like `customer_id`."""
    known = series.count()
    if column.kind == "text":
        return len(column.levels) >= max(FEWEST_IDS, 0.8 * known)
    if column.kind != "numeric" or known < FEWEST_IDS:
        return False
    named = _ID_NAME.search(column.name) is not None
    padded = series.dtype == pl.String and series.head(_PADDING_ROWS).str.contains(r"^0\d+$").any()
    if not (named or padded or _INDEX_NAME.search(column.name)):
        return False
    values, _ = column.read(series)
    distinct = (values % 1 == 0).all() and len(np.unique(values)) >= 0.9 * known
    # Amounts padded with zeros, or a price index, do not run nearly in sequence.
    return bool(distinct and (named or np.ptp(values) < 2 * known))


def _check_options(column: Column, series: pl.Series, notation: Notation) -> None:
    """The options bind the table that they were given for. To later ones they are only usual."""
    given = {"numeric": notation.decimal, "date": notation.date_order}.get(column.kind)
    if given and series.dtype == pl.String:
        _, bad = column.read(series, notation=notation)
        if bad.any():
            raise column.misfit(series, int(bad.argmax()))


def _all_numbers(frame: Any) -> bool:
    if isinstance(frame, pl.DataFrame):
        return all(dtype.is_float() or dtype.is_integer() for dtype in frame.dtypes)
    return all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(frame.dtypes))


def _ready(column: Column, cell: Any) -> float | None:
    """A cell's value if it needs no parsing, or else None."""
    if cell is None or column.kind == "empty":
        return np.nan
    if isinstance(cell, float | int) and (column.kind == "numeric" or cell != cell):
        return cell
    return column.code(cell)
