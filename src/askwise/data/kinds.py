"""What kind of values a column holds, and which categories, judged from its cells."""

import re
from datetime import timedelta
from typing import Literal

import numpy as np
import polars as pl

from askwise.data.dates import parse_dates, to_days
from askwise.data.parsing import (
    BOOLEAN_WORDS,
    GAP_WORDS,
    LIMIT,
    as_text,
    fold,
    parse_numbers,
    plain,
    without,
)

Kind = Literal["numeric", "boolean", "date", "text", "empty"]

_LIST = r"^\d+(,\d+){2,}$"
_PAIRS = re.compile(r"(([^\W\d])/?\2 ?)+", re.IGNORECASE)
_EXACT = 2**53  # a float holds every whole number below this
_SHORT_SCALE = 10  # distinct values


def typed_values(series: pl.Series) -> np.ndarray | None:
    """The floats of a series of numbers, dates or booleans. None for any other type."""
    if is_date(series):
        series = to_days(series)
    elif series.dtype == pl.Duration:
        series = series / pl.Series([timedelta(days=1)]).cast(series.dtype)
    elif not (series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null)):
        return None
    return series.cast(pl.Float64).to_numpy(writable=True)


def cast_numbers(text: pl.Series, mark: str) -> np.ndarray | None:
    """The floats of text that holds only gaps and bare numbers with `mark`: the quick case."""
    if mark == ",":
        if not text.str.contains(",", literal=True).any():
            return None
        if text.str.contains(".", literal=True).any():
            return None
        text = text.str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        if numbers.null_count() == len(text):
            return None
        rest = text.filter(numbers.is_null())
        # A look at the first few spares most columns of other text the full test.
        for cells in (rest.head(100), rest):
            if without(fold(cells.unique()), GAP_WORDS).count():
                return None
    return numbers.to_numpy(writable=True)


def is_date(series: pl.Series) -> bool:
    return series.dtype in (pl.Date, pl.Datetime)


def kind_of_text(keys: pl.Series) -> Kind:
    """The kind of a column whose distinct folded cells, without gaps, are `keys`."""
    if keys.is_empty():
        return "empty"
    if keys.is_in(list(BOOLEAN_WORDS)).all() and (len(keys) > 1 or len(keys[0]) > 1):
        return "boolean"
    if not keys.str.contains(r"\d|inf").any():
        return "text"
    numbers = parse_numbers(keys.str.replace(LIMIT, ""), ".")
    if numbers.count() <= _SHORT_SCALE and _is_scale(keys, numbers):
        return "text"
    if _are_measurements(numbers):
        return "numeric"
    return "date" if _are_measurements(parse_dates(keys)) else "text"


def are_codes(series: pl.Series, values: np.ndarray) -> bool:
    """Whether whole numbers would lose digits as floats: leading zeros, or more than 15 digits."""
    if series.dtype.is_float() or (np.floor(values[:100]) < values[:100]).any():
        return False
    long = (np.abs(values) >= _EXACT).any()
    if series.dtype != pl.String:
        return bool(long)
    if long and series.str.contains(r"^\s*-?\d{16,}\s*$").any():
        return True
    if not (series.str.starts_with("0") & (series.str.len_bytes() > 1)).any():
        return False
    known = values[np.isfinite(values)]
    if (known % 1 != 0).any() or not series.str.contains(r"^0\d+\s*$").any():
        return False
    return not _are_padded_amounts(series.drop_nulls().str.strip_chars(), np.unique(known))


def spellings(
    series: pl.Series, missing: tuple[str, ...] = (), cased: bool = False
) -> tuple[str, ...]:
    """Each distinct value in its commonest spelling, commonest value first."""
    ranked = _counted(series, missing, cased)
    merged = ranked.group_by("key").agg(pl.col("cell").first(), pl.col("n").sum())
    return tuple(merged.sort("n", "key", descending=[True, False])["cell"])


def are_genotypes(series: pl.Series, missing: tuple[str, ...] = ()) -> bool:
    """Whether the cells are pairs of letters in which case tells alleles apart: AA, Aa, aaBb."""
    cells = plain(series).unique().cast(pl.String).str.strip_chars().drop_nulls()
    if not any(_PAIRS.fullmatch(cell) for cell in cells.head(1000)):
        return False
    cells = cells.filter(without(fold(cells), missing + GAP_WORDS).is_not_null())
    paired = all(_PAIRS.fullmatch(cell) for cell in cells)
    return paired and any(not (cell.isupper() or cell.islower()) for cell in cells)


def merged_spellings(series: pl.Series, missing: tuple[str, ...]) -> list[str]:
    """Common spellings that differ only in case, and so may be different things: mW and MW."""
    counts = _counted(series, missing, cased=True)
    counts = counts.group_by("key").agg(pl.col("n").sum()).sort("key")
    n, same = pl.col("n"), pl.col("key").str.to_lowercase()
    common = counts.filter(n >= 10, n >= n.sum().over(same) / 10).filter(same.is_duplicated())
    return common.filter(same == same.first())["key"].to_list()


def _counted(series: pl.Series, missing: tuple[str, ...], cased: bool) -> pl.DataFrame:
    """Each spelling as `cell`, with its `key` and its count `n`, commonest first."""
    counts = plain(series).cast(pl.String).alias("cell").value_counts(name="n")
    counts = counts.with_columns(
        cell=as_text(counts["cell"]), key=without(fold(counts["cell"], cased), missing)
    )
    return counts.drop_nulls().sort("n", "cell", descending=[True, False])


def _are_padded_amounts(digits: pl.Series, distinct: np.ndarray) -> bool:
    """Whether many numbers with leading zeros are amounts, as fixed-width files write them."""
    merged = digits.filter(digits.str.contains(r"^\d+$")).n_unique() > len(distinct)
    if merged or len(distinct) <= _SHORT_SCALE:
        return False
    if "0" in digits:  # a count starts there, and a code would be padded too
        return True
    one_width = digits.str.len_bytes().n_unique() == 1
    mostly_padding = 2 * digits.str.starts_with("00").sum() > len(digits)
    return bool(one_width and mostly_padding and np.ptp(distinct) > 5 * len(distinct))


def _is_scale(keys: pl.Series, numbers: pl.Series) -> bool:
    """Whether a few values are lists of codes (10,20,100) or bands (<1, 1, 2, >2)."""
    if keys.filter(numbers.is_null()).str.contains(_LIST).any():
        return True
    limits, values = keys.str.contains(LIMIT), numbers.drop_nulls()
    if not limits.any():
        return False
    merged = values.n_unique() < len(values) and (values == values.round()).all()
    return bool(merged or (limits.all() and len(keys) > 1))


def _are_measurements(parsed: pl.Series) -> bool:
    """Whether distinct values are measurements, of which a few may be mistyped.

    Reading those as categories would hide the mistake. A short scale such as 0, 1, 2, "3+" does
    hold categories.
    """
    values, strays = parsed.drop_nulls(), parsed.null_count()
    fractions = len(values) > strays and (values != values.round()).any()
    measured = len(values) > _SHORT_SCALE or fractions
    return strays == 0 or (measured and strays <= max(3, len(values) // 10))
