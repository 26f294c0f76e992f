"""How askwise 0.1.0 read the cells of a saved campaign. Never improve it: studies rest on it.

A campaign was saved only if all its cells could be read, so the checks and messages are left out.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign.source import Source

_GAPS = (
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "missing", "unknown"),
    *("?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "."),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
_YES, _NO = ("true", "yes", "t", "y"), ("false", "no", "f", "n")
_GENOTYPE = re.compile(r"(([^\W\d])/?\2 ?)+", re.IGNORECASE)

_TWO_WAYS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_WITH_POINT = r"^[-+]?([1-9]\d{0,2}(,\d{3})+(\.\d*)?|\d*\.\d*(e[-+]?\d+)?)$"
_WITH_COMMA = r"^[-+]?([1-9]\d{0,2}(\.\d{3})+(,\d*)?|\d*,\d+(e[-+]?\d+)?)$"
_LAKHS = r"^[-+]?[1-9]\d?(,\d\d)+,\d{3}(\.\d*)?$"

_TIME = (
    r",?[ t]+(\d{1,2}):(\d{2})(?::(\d{2}(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([-+])(\d{2}):?(\d{2})?)?$"
)
_WEEKDAY = r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?[., ]+"
_MONTH = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"

_BLOCK_CELLS = 10_000_000  # the columns of one block voted together on the decimal mark

StoredColumn = Mapping[str, Any]  # a column's fields as format 1 has them
Ranges = Mapping[str, Sequence[float | None]]


def read_values(source: Source, columns: Sequence[StoredColumn], ranges: Ranges) -> np.ndarray:
    """The value matrix, shape (n_rows, n_features)."""
    X = np.empty((source.height, len(columns)), order="F")
    width = max(1, _BLOCK_CELLS // source.height)
    for left in range(0, len(columns), width):
        block = [(column, source[column["name"]]) for column in columns[left : left + width]]
        voters = [
            cells.head(200)
            for column, cells in block
            if column["kind"] in ("numeric", "empty") and cells.dtype == pl.String
        ]
        marks = _marks_shown(pl.concat(voters).unique())[0] if voters else Counter()
        for j, (column, cells) in enumerate(block, start=left):
            X[:, j] = _read(column, cells, marks)
            if column["kind"] == "numeric":
                X[_are_gaps(X[:, j], column, ranges), j] = np.nan
    return np.ascontiguousarray(X)


def read_labels(cells: pl.Series, missing: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them or -1."""
    cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
    counts = cells.cast(pl.String).alias("cell").value_counts(name="n")
    keys = _without(_fold(counts["cell"]), _GAPS).drop_nulls()
    coded = keys.cast(pl.Float64, strict=False).is_not_null() | keys.is_in([*_YES, *_NO])
    if keys.n_unique() > 1 and coded.all():
        missing = (*missing, *_GAPS)
    words = counts["cell"].str.strip_chars()
    known = words.filter(_without(_fold(words), (*missing, *_GAPS)).is_not_null())
    cased = all(map(_GENOTYPE.fullmatch, known)) and not all(
        word.isupper() or word.islower() for word in known
    )
    ranked = counts.with_columns(cell=words, key=_without(_fold(words, cased), missing))
    ranked = ranked.drop_nulls().sort("n", "cell", descending=[True, False])
    classes = ranked.unique("key", keep="first")["cell"]
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        distinct = cells.unique().drop_nulls()
        classes = distinct.filter(distinct.cast(pl.String).is_in(classes.to_list()))
    classes = classes.sort()
    y = codes(cells, classes.cast(pl.String).to_list(), missing, cased)
    return classes.to_numpy(), np.nan_to_num(y, nan=-1).astype(np.intp)


def codes(
    cells: pl.Series, levels: Sequence[str], missing: Sequence[str], cased: bool
) -> np.ndarray:
    """Each cell's position among `levels`, or NaN."""
    positions = {key: float(at) for at, key in enumerate(_fold(_texts(levels), cased))}
    distinct = cells.cast(pl.String).unique().drop_nulls()
    keys = _without(_fold(distinct, cased), missing)
    return _spread(cells, distinct, pl.Series([positions.get(k) for k in keys], dtype=pl.Float64))


def respelled(
    given: pl.Series, first: np.ndarray, rows: np.ndarray, values: np.ndarray, plain: pl.Series
) -> pl.Series:
    """The `values` of `rows` as their own row spelled them, or else another, or else as `plain`.

    `given` are the table's cells, which were read as `first`.
    """
    text = _trimmed(given.cast(pl.String))
    text = text.str.strip_suffix(".0") if given.dtype.is_float() else text
    text = text.set(pl.Series(np.isnan(first)), None)
    own = text.gather(rows).set(pl.Series(first[rows] != values), None)
    usual = pl.DataFrame({"value": first, "word": text}).drop_nulls().unique("value", keep="first")
    others = pl.Series(values).replace_strict(*usual, default=None, return_dtype=pl.String)
    known = text.drop_nulls()
    if known.str.contains(r"^0\d+$").any() and known.str.len_chars().n_unique() == 1:
        plain = plain.str.zfill(len(known[0]))
    return own.fill_null(others).fill_null(plain)


def _are_gaps(values: np.ndarray, column: StoredColumn, ranges: Ranges) -> np.ndarray:
    """Mask of the numbers that are codes for a gap, or out of range."""
    low, high = ranges.get(column["name"], ranges.get("*", (None, None)))
    gaps = np.isin(values, _numbers(_fold(_texts(column["missing"])), ".").drop_nulls().to_numpy())
    if low is not None:
        gaps |= values < low
    if high is not None:
        gaps |= values > high
    return gaps


def _read(column: StoredColumn, cells: pl.Series, marks: Counter[str]) -> np.ndarray:
    kind, missing = column["kind"], column["missing"]
    if kind == "empty":
        return np.full(len(cells), np.nan)
    if kind == "text":
        return codes(cells, column["levels"], missing, column.get("cased", False))
    if kind == "boolean":
        positions = codes(cells, (*_NO, "0", *_YES, "1"), missing, cased=False)
        return np.floor(positions / (len(_NO) + 1))
    if cells.dtype in (pl.Date, pl.Datetime):
        return _days(cells).to_numpy()
    if cells.dtype == pl.Duration:
        return (cells / pl.Series([timedelta(days=1)]).cast(cells.dtype)).to_numpy()
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    if kind == "numeric" and (plain := _plain_numbers(column, cells, marks)) is not None:
        return plain.to_numpy()
    distinct = cells.cast(pl.String).unique().drop_nulls()
    keys = _without(_fold(distinct), (*missing, *_GAPS))
    if kind == "date":
        return _spread(cells, distinct, _dates(keys, column.get("date_order")))
    parsed = _numbers(keys, _decimal_mark(column, keys, marks), column.get("lakhs", False))
    return _spread(cells, distinct, parsed)


def _spread(cells: pl.Series, distinct: pl.Series, parsed: pl.Series) -> np.ndarray:
    text = cells.cast(pl.String)
    values = text.replace_strict(distinct, parsed, default=None, return_dtype=pl.Float64)
    return values.cast(pl.Float64).to_numpy()


def _texts(words: Sequence[str]) -> pl.Series:
    return pl.Series(words, dtype=pl.String)


def _trimmed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().replace("", None)


def _fold(cells: pl.Series, cased: bool = False) -> pl.Series:
    text = cells.cast(pl.String)
    wide = text.str.contains(r"[\uff01-\uff5e]").fill_null(False)
    text = text.str.normalize("NFKC").zip_with(wide, text)
    text = text.str.replace_all(r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]", "")
    return (
        _trimmed(text if cased else text.str.to_lowercase())
        .str.normalize("NFC")
        .str.replace_all(r"\s+", " ")
        .str.replace_all("\N{RIGHT SINGLE QUOTATION MARK}", "'", literal=True)
        .str.replace(r"^(-?\d+)[.,](00?|0{4,})$", "${1}")
        .str.replace(r"^([^.]*\p{L}{2})\.$", "${1}")
    )


def _without(keys: pl.Series, words: Sequence[str]) -> pl.Series:
    return keys.set(keys.str.to_lowercase().is_in(_fold(_texts(words)).to_list()), None)


def _plain_numbers(column: StoredColumn, cells: pl.Series, marks: Counter[str]) -> pl.Series | None:
    """The numbers of a column that needs only a cast."""
    mark = _plainly(marks, len(cells)) or column.get("decimal") or "."
    if cells.dtype != pl.String or _leader(marks) not in (None, mark):
        return None
    if mark == ",":
        if cells.str.contains(".", literal=True).any():
            return None
        cells = cells.str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False)
    rest = cells.filter(numbers.is_null()).unique()
    return None if _without(_fold(rest), _GAPS).count() else numbers


def _decimal_mark(column: StoredColumn, keys: pl.Series, marks: Counter[str]) -> str | None:
    """The mark by which cells such as 1,234 are read. With None, both marks are decimal."""
    shown, unsure = _marks_shown(keys)
    if column.get("size") == "fine" or unsure.is_empty():
        return None
    held = {mark for mark in ".," if unsure.str.contains(mark, literal=True).any()}
    mark = _chosen(shown, len(unsure), _plainly(marks, len(unsure)) or column.get("decimal"))
    hint = _leader(shown) or _leader(marks)
    no_thousands = column.get("size") == "small" and hint != mark and held == {hint}
    return held.pop() if mark is None or no_thousands else mark


def _chosen(shown: Counter[str], unsure: int, usual: str | None) -> str | None:
    if len(shown) > 1:
        return _leader(shown) or usual
    if usual is None and unsure == 1:
        return _leader(shown)
    return _plainly(shown, unsure) or usual


def _plainly(shown: Counter[str], unsure: int) -> str | None:
    enough = len(shown) == 1 and shown.total() >= min(max(2, unsure / 20), 20)
    return next(iter(shown)) if enough else None


def _leader(shown: Counter[str]) -> str | None:
    leaders = [way for way, count in shown.items() if count == max(shown.values())]
    return leaders[0] if len(leaders) == 1 else None


def _marks_shown(cells: pl.Series) -> tuple[Counter[str], pl.Series]:
    """How many cells show each decimal mark, and the cells that could be read with either."""
    text = _bare(_trimmed(cells))
    sure = text.filter(~text.str.contains(_TWO_WAYS) & text.str.contains(r"\d"))
    weight = 1 + sure.str.contains("[.,].*[.,]").cast(pl.Int64)
    patterns = {".": _WITH_POINT, ",": _WITH_COMMA}
    marks = Counter(
        {m: int(weight.filter(sure.str.contains(p)).sum()) for m, p in patterns.items()}
    )
    if _has_lakhs(text):
        marks["."] += 2 * int(text.str.contains(_LAKHS).sum())
    return +marks, cells.filter(text.str.contains(_TWO_WAYS))


def _bare(text: pl.Series) -> pl.Series:
    return (
        text.str.replace("\N{MINUS SIGN}", "-", literal=True)
        .str.replace_all(r" ?[$€£¥] ?| ?%$", "")
        .str.replace(r"^\(([\d.,]+)\)$", "-${1}")
        .str.replace(r"^([\d., ]+)-$", "-${1}")
        .str.replace_all(r"[ '\u2019](\d{3})\b", "${1}")
    )


def _has_lakhs(text: pl.Series) -> bool:
    lakhs = text.filter(text.str.contains(_LAKHS)).unique()
    lists = text.filter(text.str.contains(r"^\d+(,\d+)*,(\d\d?|\d{4,})$")).n_unique()
    return 10 * lists < len(lakhs) and (len(lakhs) > 10 or lakhs.str.contains(r"^\d,|,0|\.").any())


def _numbers(keys: pl.Series, decimal: str | None, lakhs: bool = False) -> pl.Series:
    text, cell = _bare(keys), pl.first()
    with_comma = cell.str.contains(",", literal=True) if decimal is None else decimal == ","
    comma = cell.str.contains(_WITH_COMMA) & (~cell.str.contains(_TWO_WAYS) | with_comma)
    grouped = cell.str.contains(_LAKHS) & (lakhs or _has_lakhs(text))
    plain = (
        pl.when(comma)
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
        .when(cell.str.contains(_WITH_POINT) | grouped)
        .then(cell.str.replace_all(",", "", literal=True))
        .otherwise(cell)
    )
    scale = pl.when(pl.lit(keys).str.ends_with("%")).then(100).otherwise(1)
    return text.to_frame().select(plain.cast(pl.Float64, strict=False) / scale).to_series()


def _dates(keys: pl.Series, usual: str | None) -> pl.Series:
    day = keys.str.replace(_WEEKDAY, "").str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}")
    day = day.str.replace(_TIME, "").str.replace(_MONTH, "${1}").str.replace_all(r"[-/., ]+", " ")

    def read(form: str, shape: str) -> pl.Series:
        return _days(day.set(~day.str.contains(shape), None).str.to_date(form, strict=False))

    def year_last(start: str) -> pl.Series:
        return read(f"{start} %Y", r" \d{4}$").fill_null(read(f"{start} %y", r" \d{2}$"))

    dmy, mdy = year_last("%d %m"), year_last("%m %d")
    shown = Counter(dmy=dmy.filter(mdy.is_null()).count(), mdy=mdy.filter(dmy.is_null()).count())
    unsure = keys.filter(dmy != mdy)
    if unsure.str.contains(r"^\D*\d+\.").all():
        usual = usual or "dmy"
    ordered = (mdy, dmy) if _chosen(+shown, len(unsure), usual) == "mdy" else (dmy, mdy)
    days = read("%Y %m %d", r"^\d{4} ")
    for other in (year_last("%d %b"), year_last("%b %d"), *ordered):
        days = days.fill_null(other)
    return days + _time_of_day(keys)


def _days(moments: pl.Series) -> pl.Series:
    return moments.cast(pl.Datetime("ms")).dt.epoch("ms") / 86_400_000


def _time_of_day(keys: pl.Series) -> pl.Series:
    parts = keys.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second, zone_hour, zone_minute = (
        pl.nth(part).cast(pl.Float64).fill_null(0) for part in (0, 1, 2, 5, 6)
    )
    hour = pl.when(pl.nth(3).is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.nth(3) == "pm"))
    ahead = pl.when(pl.nth(4) == "-").then(-1).otherwise(1) * (zone_hour * 60 + zone_minute)
    return parts.select(((hour * 60 + minute - ahead) * 60 + second) / 86_400).to_series()
