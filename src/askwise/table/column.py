"""One column: what kind of values it holds, and how its cells become floats."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import polars as pl

from askwise.errors import AskwiseError, CellError
from askwise.table.dates import order_shown, parse_dates, to_days, warn_of_century
from askwise.table.parsing import BOOLEAN_WORDS, GAP_WORDS, as_text, fold, has_lakhs, parse_numbers
from askwise.table.schema import Schema

Kind = Literal["numeric", "boolean", "date", "text", "empty"]
_LIST = r"^\d+(,\d+){2,}$"


@dataclass(frozen=True)
class Column:
    """A column's kind and, for text, its categories with the commonest first."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    lakhs: bool = False

    @classmethod
    def infer(cls, series: pl.Series, schema: Schema, decimal: str | None = None) -> "Column":
        """Decide the kind from the cells. `decimal` is the mark that the rest of the table uses."""
        name, missing = series.name, schema.codes(series.name)
        declared = name in schema.categorical or series.dtype in (pl.Categorical, pl.Enum)
        kind = "text" if declared else _kind(series, schema, schema.decimal or decimal)
        levels = spellings(series, missing) if kind == "text" else ()
        if kind == "text" and not levels:
            kind = "empty"
        order: str | None = schema.date_order
        if kind == "date" and series.dtype == pl.String:  # a few later rows may not show it
            order = order or order_shown(fold(series.unique()))
        commas = (
            kind == "numeric" and series.dtype == pl.String and series.str.contains(",.*,").any()
        )
        lakhs = commas and has_lakhs(fold(series.unique()))
        return cls(name, kind, levels, missing, schema.decimal, order, lakhs)

    def read(self, series: pl.Series, decimal: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The cells as floats with NaN for a gap, and a mask of the cells that do not fit.

        Those are words among numbers, infinities and unknown categories; they are NaN too.
        """
        if self.kind == "empty":
            return np.full(len(series), np.nan), np.zeros(len(series), dtype=bool)
        decimal = self.decimal or decimal
        numbers = _plain_numbers(series, decimal) if self.kind in ("numeric", "date") else None
        if numbers is not None and (self.kind == "date") == _is_date(series):
            values = numbers.to_numpy(writable=True)
        else:
            values = self._read_text(series, decimal)
        if self.missing and self.kind == "numeric":
            values[np.isin(values, self.numeric_codes())] = np.nan
        bad = np.isinf(values)
        values[bad] = np.nan
        return values, bad

    def numeric_codes(self) -> np.ndarray:
        """The numbers that mean a gap here."""
        return parse_numbers(_keys(self.missing), ".").drop_nulls().to_numpy()

    def code(self, cell: object) -> float | None:
        """The code of a category or boolean that is spelled just as expected, or else None."""
        return self._codes.get(str(cell).lower())

    @cached_property
    def _codes(self) -> dict[str, float]:
        if self.kind == "boolean":
            return BOOLEAN_WORDS | {"1": 1.0, "0": 0.0}
        return {
            key: float(code)
            for code, key in enumerate(fold(pl.Series(self.levels, dtype=pl.String)))
        }

    def _read_text(self, series: pl.Series, decimal: str | None) -> np.ndarray:
        # Each distinct spelling is worked out once.
        text = series.cast(pl.String)
        distinct = text.unique().drop_nulls()
        keys = _without(fold(distinct), self.missing + (() if self.kind == "text" else GAP_WORDS))
        if self.kind == "numeric":
            parsed = parse_numbers(keys, decimal, self.lakhs)
        elif self.kind == "date":
            parsed = parse_dates(keys, self.date_order)
            warn_of_century(keys, parsed)
        else:
            parsed = pl.Series([self._codes.get(key) for key in keys], dtype=pl.Float64)
        # Infinity marks a misfit, as it does among plain numbers.
        parsed = parsed.set(parsed.is_null() & keys.is_not_null(), np.inf)
        values = text.replace_strict(distinct, parsed, default=None, return_dtype=pl.Float64)
        return values.cast(pl.Float64).to_numpy(writable=True)

    def misfit(self, series: pl.Series, row: int) -> CellError:
        """The error for a cell that `read` marked."""
        cell = str(series[row]).strip()
        wanted = "a date" if self.kind == "date" else "a finite number"
        return CellError(
            row,
            f"column {self.name!r}: {cell!r} is not {wanted}. Correct it, "
            f"declare it a gap with --missing {cell!r}, or start or train with the column "
            "as --categorical (in Python, use schema=).",
        )


def spellings(series: pl.Series, missing: tuple[str, ...] = ()) -> tuple[str, ...]:
    """Each distinct value in its commonest spelling, commonest value first."""
    counts = series.cast(pl.String).alias("cell").value_counts(name="n")
    counts = counts.with_columns(
        cell=as_text(counts["cell"]), key=_without(fold(counts["cell"]), missing)
    )
    ranked = counts.drop_nulls().sort("n", "cell", descending=[True, False])
    merged = ranked.group_by("key").agg(pl.col("cell").first(), pl.col("n").sum())
    return tuple(merged.sort("n", "key", descending=[True, False])["cell"])


def _kind(series: pl.Series, schema: Schema, decimal: str | None) -> Kind:
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object):
        raise AskwiseError(
            f"Column {series.name!r} holds {series.dtype} values; a cell must be a number, a date "
            "or text. Leave it out with --ignore (in Python, Schema(ignore=...))."
        )
    if series.null_count() == len(series):
        return "empty"
    if series.dtype == pl.Boolean:
        return "boolean"
    if _plain_numbers(series, decimal) is not None:
        return "date" if _is_date(series) else "numeric"
    distinct = fold(series.cast(pl.String).unique()).unique()
    keys = _without(distinct, schema.codes(series.name) + GAP_WORDS).drop_nulls()
    if keys.is_empty():
        return "empty"
    if keys.is_in(list(BOOLEAN_WORDS)).all() and (len(keys) > 1 or len(keys[0]) > 1):
        return "boolean"
    numbers = parse_numbers(keys, decimal or ".")
    if numbers.count() <= 10 and keys.filter(numbers.is_null()).str.contains(_LIST).any():
        return "text"  # beside a list such as 10,20,100, the cell 10,20 is no measurement
    if _mostly(numbers):
        return "numeric"
    return "date" if _mostly(parse_dates(keys, schema.date_order or "dmy")) else "text"


def _mostly(parsed: pl.Series) -> bool:
    """Whether distinct values are measurements, of which a few may be mistyped.

    Reading those as categories would hide the mistake. A short scale such as 0, 1, 2, "3+" does
    hold categories.
    """
    values, strays = parsed.drop_nulls(), parsed.null_count()
    measured = len(values) > 10 or (len(values) > strays and (values != values.round()).any())
    return strays == 0 or (measured and strays <= max(3, len(values) // 10))


def _plain_numbers(series: pl.Series, decimal: str | None) -> pl.Series | None:
    """The cells as floats if a cast is all it takes, which is the usual and the quick case."""
    if _is_date(series):
        return to_days(series)
    if series.dtype == pl.Duration:
        return series.dt.total_milliseconds() / 86_400_000
    if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
        return series.cast(pl.Float64)
    if series.dtype != pl.String:
        return None
    if decimal == ",":
        if series.str.contains(".", literal=True).any():
            return None
        series = series.str.replace(",", ".", literal=True)
    numbers = series.cast(pl.Float64, strict=False)
    if numbers.null_count() == series.null_count():
        return numbers
    if numbers.null_count() == len(series):
        return None
    rest = series.filter(numbers.is_null()).unique()
    return numbers if _without(fold(rest), GAP_WORDS).count() == 0 else None


def _is_date(series: pl.Series) -> bool:
    return series.dtype in (pl.Date, pl.Datetime)


@lru_cache(maxsize=64)
def _keys(words: tuple[str, ...]) -> pl.Series:
    return fold(pl.Series(words, dtype=pl.String))


def _without(keys: pl.Series, words: tuple[str, ...]) -> pl.Series:
    return keys.set(keys.is_in(_keys(words).to_list()), None) if words else keys
