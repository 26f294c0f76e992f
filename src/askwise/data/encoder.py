"""The encoder, which turns a table into a value matrix."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from askwise.data.codebook import Codebook
from askwise.data.column import Column
from askwise.data.frames import as_records, is_frame, to_polars
from askwise.data.identifiers import is_id_like
from askwise.data.matrix import Layout
from askwise.data.names import match_names, require_names
from askwise.data.notation import Notation
from askwise.data.parsing import MIXED, plain
from askwise.data.schema import Schema
from askwise.errors import AskwiseError
from askwise.notices import Option, notify, report
from askwise.text import listed

FEWEST_RECORDS = 5  # that must share a category for a model to store it
OTHER = "(other)"
_SHORT = 50  # rows
_LIKE_AN_ID = "looks like an ID"


@dataclass
class Dropped:
    """The cells whose values could not be used, by column."""

    unseen: dict[str, str] = field(default_factory=dict)  # an example of each column's
    out_of_range: dict[str, int] = field(default_factory=dict)

    def warn(self) -> None:
        if self.unseen:
            examples = listed(f"{name}: {cell}" for name, cell in self.unseen.items())
            notify(
                "unseen-category",
                f"Categories that were not seen in training, or too rarely to be kept: {examples}. "
                "They count as their column's other rare categories, or as gaps if it has none.",
            )
        if self.out_of_range:
            count, names = sum(self.out_of_range.values()), listed(self.out_of_range)
            notify("out-of-range", f"Values out of range count as gaps: {count:,} in {names}.")


@dataclass(frozen=True)
class Encoder:
    """Turns tables into value matrices: floats of shape (n_rows, n_columns), NaN for a gap.

    Attributes:
        inputs: The names of all the table's columns.
        columns: The features, in the matrix's order.
        left_out: Why each other column is no feature.
        schema: What was declared about the table.

    Example:
        >>> encoder = Encoder.fit({"size": ["1,5", "NA", "2"], "colour": ["red", "blue", "Red"]})
        >>> encoder.transform({"size": "3,25", "colour": "BLUE"})
        array([[3.25, 1.  ]])
    """

    inputs: tuple[str, ...]
    columns: tuple[Column, ...]
    left_out: Mapping[str, str]
    schema: Schema

    @classmethod
    def fit(cls, table: Any, schema: Any = None, keep: Collection[str] = ()) -> "Encoder":
        """Decide each column's kind. Columns that look like IDs are left out unless in `keep`."""
        frame = to_polars(table)
        schema = Schema.of(schema).matched(frame.columns)
        notation = Notation.given(schema)
        columns, left_out = [], {}
        keep = {*keep, *schema.keep, *schema.categorical}
        for series in frame:
            name = series.name
            if why := schema.excluded(name):
                left_out[name] = why
                continue
            column = Column.infer(series, schema, notation)
            _check_options(column, series, notation)
            if name not in keep and is_id_like(column, series, schema):
                left_out[name] = _LIKE_AN_ID
                continue
            columns.append(column)
            if merged := column.merged_case(series):
                report(merged)
        return cls(tuple(frame.columns), tuple(columns), left_out, schema)

    def pooled(self, X: np.ndarray, groups: np.ndarray | None = None) -> "Encoder":
        """The encoder for a model that is trained on `X`, which holds no rare text.

        The categories that fewer than five records have become one last level, "(other)". A
        column without values becomes empty. `recode` gives the matrix that goes with it.

        Args:
            X: This encoder's value matrix of the training rows.
            groups: An integer per row. Rows that share one count as one record.
        """
        columns = tuple(_pooled(c, X[:, j], groups) for j, c in enumerate(self.columns))
        return replace(self, columns=columns, schema=_for_model(self.schema, columns))

    def recode(self, X: np.ndarray, source: "Encoder") -> np.ndarray:
        """A value matrix of `source`, from which this encoder was pooled, in this one's codes."""
        pairs = enumerate(zip(self.columns, source.columns, strict=True))
        changed = [(j, a, b) for j, (a, b) in pairs if (a.kind, a.levels) != (b.kind, b.levels)]
        X = X.copy() if changed else X
        for j, own, theirs in changed:
            if own.kind == "empty":
                X[:, j] = np.nan
            elif own.kind == "text":
                position = {level: at for at, level in enumerate(own.levels)}
                other = len(own.levels) - 1 if own.pooled else np.nan
                codes = np.array([position.get(level, other) for level in theirs.levels], float)
                known = ~np.isnan(X[:, j])
                X[known, j] = codes[X[known, j].astype(np.intp)]
        return X

    @property
    def unused(self) -> list[str]:
        """The columns that were empty in training, and whose values a model ignores."""
        return [column.name for column in self.columns if column.kind == "empty"]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def id_like(self) -> list[str]:
        """The columns that were left out for looking like an ID."""
        return [name for name, why in self.left_out.items() if why == _LIKE_AN_ID]

    def warn_of_ids(self) -> None:
        if self.id_like:
            notify(
                "id-like",
                f"Left out for looking like an ID: {listed(self.id_like)}.",
                Option("To use such a column", "keep", self.id_like[:1]),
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
        for j, column in enumerate(self.columns):
            series = frame.get_column(column.name)
            X[:, j], bad = column.read(series, notation=notation)
            if bad.any():
                row = int(bad.argmax())
                if column.kind not in ("text", "boolean"):
                    raise column.misfit(series, row)
                dropped.unseen.setdefault(column.name, str(plain(series)[row]))
                if column.pooled:
                    X[bad, j] = len(column.levels) - 1
        return X

    def _ready_numbers(self, table: Any) -> np.ndarray | None:
        """The matrix of input that needs no parsing, or None. It keeps single records fast."""
        if (records := as_records(table)) is not None:
            X = self._from_records(records)
        elif (X := self._from_array(table)) is None:
            X = self._from_short_frame(table)
        if X is None or np.isinf(X).any():
            return None
        for j in self._coded:
            X[self.columns[j].is_missing(X[:, j]), j] = np.nan
        return X

    def _from_records(self, records: Sequence[Mapping[str, Any]]) -> np.ndarray | None:
        rows = []
        for record in records:
            if not record.keys() <= self._input_set:
                record = self._renamed(record)
            rows.append([_ready(column, record.get(column.name)) for column in self.columns])
        return None if any(None in row for row in rows) else np.array(rows, dtype=float)

    def _from_short_frame(self, table: Any) -> np.ndarray | None:
        """For a few rows, Python is far quicker than a polars query per column."""
        pandas = nw.dependencies.is_pandas_dataframe(table)
        if not (pandas or isinstance(table, pl.DataFrame)) or not 0 < len(table) <= _SHORT:
            return None
        names = _names(table)
        position = {name: at for at, name in enumerate(names)}
        if len(position) < len(names) or any(c.name not in position for c in self.columns):
            return None
        cells = table.to_numpy(object).tolist() if pandas else table.rows()
        rows = [[_ready(c, row[position[c.name]]) for c in self.columns] for row in cells]
        return None if any(None in row for row in rows) else np.array(rows, dtype=float)

    def _from_array(self, table: Any) -> np.ndarray | None:
        if self._empty is None or isinstance(table, np.ma.MaskedArray):
            return None
        pandas = nw.dependencies.is_pandas_dataframe(table)
        if (pandas or isinstance(table, pl.DataFrame)) and _names(table) == self.inputs:
            # For a few pandas rows, converting is quicker than asking for the types.
            is_cheap = (pandas and len(table) <= _SHORT) or _all_numbers(table)
            table = table.to_numpy() if is_cheap else None
        if not isinstance(table, np.ndarray) or table.dtype.kind not in "biuf":
            return None
        if table.shape[1:] != (len(self.columns),):
            return None
        X = np.array(table, dtype=float, order="C")
        X[:, self._empty] = np.nan
        return X

    @cached_property
    def _empty(self) -> np.ndarray | None:
        """The empty columns of a table that holds numbers only; None for any other table."""
        if self.left_out or not all(c.kind == "empty" or _is_bare(c) for c in self.columns):
            return None
        return np.flatnonzero([column.kind == "empty" for column in self.columns])

    @cached_property
    def _input_set(self) -> frozenset[str]:
        return frozenset(self.inputs)

    @cached_property
    def _coded(self) -> list[int]:
        """The numeric columns that have codes for a gap."""
        numeric = ((j, c) for j, c in enumerate(self.columns) if c.kind == "numeric")
        return [j for j, column in numeric if column.missing or column.missing_ranges]

    @cached_property
    def _ranges(self) -> list[tuple[int, str, float, float]]:
        return [
            (j, column.name, *self.schema.limits(column.name))
            for j, column in enumerate(self.columns)
            if column.kind == "numeric" and self.schema.has_range(column.name)
        ]


def _pooled(column: Column, values: np.ndarray, groups: np.ndarray | None) -> Column:
    known = ~np.isnan(values)
    if not known.any():
        return Column(column.name, "empty")
    if column.kind != "text":
        return column
    codes, n_levels = values[known].astype(np.int64), len(column.levels)
    if groups is not None:
        codes = np.unique(groups[known].astype(np.int64) * n_levels + codes) % n_levels
    counts = np.bincount(codes, minlength=n_levels)
    common = np.flatnonzero(counts >= FEWEST_RECORDS)
    if column.pooled:
        common = common[common != n_levels - 1]
    pooled = bool(counts.sum() > counts[common].sum())
    levels = tuple(column.levels[at] for at in common)
    labelled = column.labels + column.levels[len(column.labels) :]
    labels = tuple(labelled[at] for at in common) if column.labels else ()
    return replace(column, levels=levels + (OTHER,) * pooled, labels=labels, pooled=pooled)


def _for_model(schema: Schema, columns: Sequence[Column]) -> Schema:
    """Without the codebook's choices and logic, which may spell out rare categories."""
    described = (column.name for column in columns if column.name in schema.codebook)
    variables = {name: replace(schema.codebook[name], choices={}, logic="") for name in described}
    return replace(schema, codebook=Codebook(variables))


def _check_options(column: Column, series: pl.Series, notation: Notation) -> None:
    """Every cell must follow the options of its own table. Later tables may show another way."""
    given = {"numeric": notation.decimal, "date": notation.date_order}.get(column.kind)
    if given and series.dtype in (pl.String, MIXED):
        _, bad = column.read(series, notation=notation)
        if bad.any():
            raise column.misfit(series, int(bad.argmax()))


def _is_bare(column: Column) -> bool:
    """Whether any number is a value of this column as it stands."""
    return column.kind == "numeric" and column.sign != "%"


def _names(frame: Any) -> tuple[Any, ...]:
    return tuple(frame.columns if isinstance(frame, pl.DataFrame) else frame.columns.tolist())


def _all_numbers(frame: Any) -> bool:
    if isinstance(frame, pl.DataFrame):
        return all(dtype.is_float() or dtype.is_integer() for dtype in frame.dtypes)
    return all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(frame.dtypes))


def _ready(column: Column, cell: Any) -> float | None:
    """A cell's value if it needs no parsing, or else None."""
    if cell is None or column.kind == "empty":
        return np.nan
    if isinstance(cell, float | int) and (_is_bare(column) or cell != cell):
        return cell
    return column.code(cell) if isinstance(cell, str | int | float) else None
