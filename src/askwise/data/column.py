"""One column: what kind of values it holds, and how its cells become floats."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import polars as pl

from askwise.data.dates import parse_dates, to_days, warn_of_century
from askwise.data.notation import Notation, Size, how_to_say
from askwise.data.parsing import BOOLEAN_WORDS, GAP_WORDS, as_text, fold, has_lakhs, parse_numbers
from askwise.data.schema import Schema
from askwise.errors import AskwiseError, CellError
from askwise.text import listed

Kind = Literal["numeric", "boolean", "date", "text", "empty"]
_PAIRS = re.compile(r"(([^\W\d])/?\2 ?)+", re.IGNORECASE)
_LIST = r"^\d+(,\d+){2,}$"


@dataclass(frozen=True)
class Column:
    """A column's kind and, for text, its categories with the commonest first.

    The fields from `decimal` to `size` remember how its table was written, as a few later rows
    may not show that.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    lakhs: bool = False
    size: Size | None = None
    cased: bool = False  # whether AA and aa are two categories

    @classmethod
    def infer(
        cls,
        series: pl.Series,
        schema: Schema,
        notation: Notation | None = None,
        usual: "Column | None" = None,
    ) -> "Column":
        """Decide the kind from the cells.

        `notation` is that of the whole table, and `usual` the column as known from an earlier one.
        """
        name, missing = series.name, schema.codes(series.name)
        notation = notation or Notation.given(schema)
        declared = name in schema.categorical or series.dtype in (pl.Categorical, pl.Enum)
        decimal, order = (usual.decimal, usual.date_order) if usual else (None, None)
        mark = notation.quick_mark(name, decimal, len(series))
        numbers = None if declared else _plain_numbers(series, mark)
        kind = "text" if declared else _kind(series, missing, numbers is not None)
        cased = kind == "text" and (name in schema.keep or are_genotypes(series, missing))
        levels = spellings(series, missing, cased) if kind == "text" else ()
        if kind == "text" and not levels:
            kind = "empty"
        column = cls(name, kind, levels, missing, notation.likely_mark(decimal), cased=cased)
        column = replace(column, date_order=notation.date_order or order)
        if kind == "date" and numbers is None:
            way = notation.for_dates(column._distinct(series)[1], order)
            return replace(column, date_order=way.name)
        if kind != "numeric":
            return column
        if numbers is None:
            keys = column._distinct(series)[1]
            way, lakhs = notation.for_numbers(keys, decimal), has_lakhs(keys)
            column = replace(column, decimal=way.name, lakhs=lakhs)
            if way.doubt:
                return column
            numbers = parse_numbers(keys, way.name, lakhs)
        return replace(column, size=_size(numbers.to_numpy(), column.numeric_codes()))

    def read(
        self, series: pl.Series, decimal: str | None = None, notation: Notation | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cells as floats with NaN for a gap, and a mask of the cells that do not fit.

        Those are words among numbers, infinities, unknown categories and cells at odds with the
        `notation` of their table; they are NaN too. `decimal` serves if the column knows no mark.
        """
        if self.kind == "empty":
            return np.full(len(series), np.nan), np.zeros(len(series), dtype=bool)
        decimal, notation = self.decimal or decimal, notation or Notation()
        mark = notation.quick_mark(self.name, decimal, len(series))
        numbers = _plain_numbers(series, mark) if self.kind in ("numeric", "date") else None
        if numbers is not None and (self.kind == "date") == _is_date(series):
            values = numbers.to_numpy(writable=True)
            if mark and self.name not in notation.taken and (np.floor(values) < values).any():
                notation.taken[self.name] = mark
        else:
            values = self._read_text(series, decimal, notation)
        if self.missing and self.kind == "numeric":
            values[np.isin(values, self.numeric_codes())] = np.nan
        bad = np.isinf(values)
        values[bad] = np.nan
        return values, bad

    def numeric_codes(self) -> np.ndarray:
        """The numbers that mean a gap here."""
        return _numbers(self.missing)

    def code(self, cell: object) -> float | None:
        """The code of a category or boolean that is spelled just as expected, or else None."""
        return self._codes.get(str(cell) if self.cased else str(cell).lower())

    @cached_property
    def _codes(self) -> dict[str, float]:
        if self.kind == "boolean":
            return BOOLEAN_WORDS | {"1": 1.0, "0": 0.0}
        keys = fold(pl.Series(self.levels, dtype=pl.String), self.cased)
        return {key: float(code) for code, key in enumerate(keys)}

    def _distinct(self, series: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The distinct cells and their folded keys, null for a gap: each is worked out once."""
        distinct = series.cast(pl.String).unique().drop_nulls().alias(self.name)
        gaps = self.missing + (() if self.kind == "text" else GAP_WORDS)
        return distinct, _without(fold(distinct, self.cased), gaps)

    def _read_text(self, series: pl.Series, decimal: str | None, notation: Notation) -> np.ndarray:
        text = series.cast(pl.String)
        distinct, keys = self._distinct(text)
        if self.kind == "numeric":
            way = notation.for_numbers(keys, decimal, self.size).sure()
            parsed = parse_numbers(keys, way.name, self.lakhs, way.strict)
        elif self.kind == "date":
            way = notation.for_dates(keys, self.date_order).sure()
            parsed = parse_dates(keys, way.name if way.strict else None)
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
        problem = self.odd_notation(cell) or (
            f"{cell!r} is not {wanted}. Correct it, declare it a gap with --missing {cell!r}, "
            "or start or train with the column as --categorical (in Python, use schema=)."
        )
        return CellError(row, f"column {self.name!r}: {problem}")

    def odd_notation(self, cell: str) -> str | None:
        """What to say of a misfit that would be a fine number or date in another table."""
        key = fold(pl.Series([cell]))
        if self.kind == "date" and parse_dates(key).count():
            odd, what = "has its day and month in another order", "date"
        elif self.kind == "numeric" and parse_numbers(key).is_finite().any():
            odd, what = "has another decimal mark", "decimal"
        else:
            return None
        return (
            f"{cell!r} {odd} than the column is read with. Correct it, or if the whole table is "
            f"written so, say that with {how_to_say(what)}."
        )


def numeric_part(frame: pl.DataFrame, columns: Iterable[Column]) -> pl.DataFrame:
    """The columns that may hold numbers as text. Only they say what the decimal mark is."""
    numeric = {column.name for column in columns if column.kind in ("numeric", "empty")}
    return pl.DataFrame([c for c in frame if c.name in numeric and c.dtype == pl.String])


def spellings(
    series: pl.Series, missing: tuple[str, ...] = (), cased: bool = False
) -> tuple[str, ...]:
    """Each distinct value in its commonest spelling, commonest value first."""
    ranked = _counted(series, missing, cased)
    merged = ranked.group_by("key").agg(pl.col("cell").first(), pl.col("n").sum())
    return tuple(merged.sort("n", "key", descending=[True, False])["cell"])


def are_genotypes(series: pl.Series, missing: tuple[str, ...] = ()) -> bool:
    """Whether the cells are pairs of letters in which case tells alleles apart: AA, Aa, aaBb."""
    cells = series.unique().cast(pl.String).str.strip_chars().drop_nulls()
    if not any(_PAIRS.fullmatch(cell) for cell in cells.head(1000)):
        return False
    cells = cells.filter(_without(fold(cells), missing + GAP_WORDS).is_not_null())
    paired = all(_PAIRS.fullmatch(cell) for cell in cells)
    return paired and any(not (cell.isupper() or cell.islower()) for cell in cells)


def merged_spellings(column: Column, series: pl.Series) -> str | None:
    """What to say if one category stands for two common spellings, which may be two things."""
    if column.kind != "text" or series.drop_nulls().n_unique() == len(column.levels):
        return None
    counts = _counted(series, column.missing, cased=True)
    counts = counts.group_by("key").agg(pl.col("n").sum()).sort("key")
    n, same = pl.col("n"), pl.col("key").str.to_lowercase()
    common = counts.filter(n >= 10, n >= n.sum().over(same) / 10).filter(same.is_duplicated())
    if column.cased or common.is_empty():
        return None
    return (
        f"{listed(common.filter(same == same.first())['key'])} differ only in case, and count as "
        f"one category. If they are different things, add --keep {column.name!r} (in Python, "
        "Schema(keep=...))."
    )


def _counted(series: pl.Series, missing: tuple[str, ...], cased: bool) -> pl.DataFrame:
    """Each spelling as `cell`, with its `key` and its count `n`, commonest first."""
    counts = series.cast(pl.String).alias("cell").value_counts(name="n")
    counts = counts.with_columns(
        cell=as_text(counts["cell"]), key=_without(fold(counts["cell"], cased), missing)
    )
    return counts.drop_nulls().sort("n", "cell", descending=[True, False])


def _kind(series: pl.Series, missing: tuple[str, ...], plain: bool) -> Kind:
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object):
        raise AskwiseError(
            f"Column {series.name!r} holds {series.dtype} values; a cell must be a number, a date "
            "or text. Leave it out with --ignore (in Python, Schema(ignore=...))."
        )
    if series.null_count() == len(series):
        return "empty"
    if series.dtype == pl.Boolean:
        return "boolean"
    if plain:
        return "date" if _is_date(series) else "numeric"
    distinct = fold(series.cast(pl.String).unique()).unique()
    keys = _without(distinct, missing + GAP_WORDS).drop_nulls()
    if keys.is_empty():
        return "empty"
    if keys.is_in(list(BOOLEAN_WORDS)).all() and (len(keys) > 1 or len(keys[0]) > 1):
        return "boolean"
    numbers = parse_numbers(keys, ".")
    if numbers.count() <= 10 and keys.filter(numbers.is_null()).str.contains(_LIST).any():
        return "text"  # beside a list such as 10,20,100, the cell 10,20 is no measurement
    if _mostly(numbers):
        return "numeric"
    return "date" if _mostly(parse_dates(keys)) else "text"


def _mostly(parsed: pl.Series) -> bool:
    """Whether distinct values are measurements, of which a few may be mistyped.

    Reading those as categories would hide the mistake. A short scale such as 0, 1, 2, "3+" does
    hold categories.
    """
    values, strays = parsed.drop_nulls(), parsed.null_count()
    measured = len(values) > 10 or (len(values) > strays and (values != values.round()).any())
    return strays == 0 or (measured and strays <= max(3, len(values) // 10))


def _size(values: np.ndarray, codes: np.ndarray) -> Size | None:
    values = np.abs(values[np.isfinite(values) & ~np.isin(values, codes)])
    largest, cents = values.max(initial=0), 100 * values[:1000]
    if largest < 100 and (np.abs(cents - cents.round()) > 0.01).any():
        return "fine"
    return "small" if largest < 1000 else None


def _plain_numbers(series: pl.Series, decimal: str | None) -> pl.Series | None:
    """The cells as floats if a cast is all it takes, which is the usual and the quick case."""
    if _is_date(series):
        return to_days(series)
    if series.dtype == pl.Duration:
        return series / pl.Series([timedelta(days=1)]).cast(series.dtype)
    if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
        return series.cast(pl.Float64)
    if series.dtype != pl.String or decimal is None:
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


@lru_cache(maxsize=64)
def _numbers(words: tuple[str, ...]) -> np.ndarray:
    return parse_numbers(_keys(words), ".").drop_nulls().to_numpy()


def _without(keys: pl.Series, words: tuple[str, ...]) -> pl.Series:
    return keys.set(keys.str.to_lowercase().is_in(_keys(words).to_list()), None) if words else keys
