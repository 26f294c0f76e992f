"""Reading dates from text, in the usual spellings."""

from collections import Counter

import numpy as np
import polars as pl

# Hours ahead of UTC.
_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "jst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "ast": -4,
    "adt": -3,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "akst": -9,
    "akdt": -8,
    "hst": -10,
}
_TIME = (
    r",?[ t]+(\d{1,2}):(\d{2})(?::(\d{2}(?:\.\d+)?))? ?([ap]m)?"
    rf" ?({'|'.join(_ZONES)})? ?"
    r"(?:([-+])(\d{1,2}):?(\d{2})?)?(?: ?[(\[][^()]*[)\]])?$"
)
_WEEKDAY = r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?[., ]+"
_ORDINAL = r"(\d)(?:st|nd|rd|th)\b"
_MONTH_NAMES = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_LIKE = r"^(\d{1,4}[-/. ]+(\d{1,2}|[a-z]{3,9}\.?)|[a-z]{3,9}\.? \d{1,2})[-/., ]+\d{2}"
_STARTS = {"dmy": "%d %m", "mdy": "%m %d"}
_LONGEST_BREAK = 20  # years


def to_days(series: pl.Series) -> pl.Series:
    """Dates or moments as days since 1970."""
    return series.cast(pl.Datetime("ms")).dt.epoch("ms") / 86_400_000


def parse_dates(keys: pl.Series, order: str | None = None) -> pl.Series:
    """Folded text as days since 1970, null where it is no date in that `order` (or in either)."""
    if not _unworded(keys).str.contains(_DATE_LIKE).any():
        return pl.Series(keys.name, [None] * len(keys), dtype=pl.Float64)
    day = _day(keys)
    year_first = _read(day, "%Y %m %d", r"^\d{4} ")
    named = _with_years(day, "%d %b").fill_null(_with_years(day, "%b %d"))
    days = year_first.fill_null(named)
    for start in [_STARTS[order]] if order else _STARTS.values():
        days = days.fill_null(_with_years(day, start))
    return days + _time_of_day(keys)


def orders_shown(keys: pl.Series) -> tuple[Counter[str], pl.Series]:
    """How many dates show each order, as 25/03/2024 does, and those that could be in either."""
    day = _day(keys)
    dmy, mdy = (_with_years(day, start) for start in _STARTS.values())
    shown = Counter(dmy=dmy.filter(mdy.is_null()).count(), mdy=mdy.filter(dmy.is_null()).count())
    return +shown, keys.filter(dmy != mdy)


def last_year(days: np.ndarray) -> int | None:
    """For dates that start in the 1900s, the last year before their first long break."""
    years = np.unique(_years(days[np.isfinite(days)]))
    if not len(years) or years[0] >= 2000:
        return None
    breaks = (np.diff(years) > _LONGEST_BREAK) & (years[1:] >= 2000)
    return int(years[breaks.argmax()] if breaks.any() else years[-1])


def century_in_doubt(keys: pl.Series, days: np.ndarray, last: int | None) -> np.ndarray:
    """Mask of the two-digit years that are read as 2000 to 2069 but may be in the 1900s.

    Excel puts 30 to 69 in the 1900s. An earlier year is in doubt if it lies long after `last`,
    the column's `last_year`.
    """
    first = 2030 if last is None else min(2030, max(2000, last + _LONGEST_BREAK + 1))
    late = np.isfinite(days) & (_years(np.nan_to_num(days, posinf=0)) >= first)
    if late.any():
        late &= _day(keys).str.contains(r"^\w{1,3} \w+ \d\d$").fill_null(False).to_numpy()
    return late


def _years(days: np.ndarray) -> np.ndarray:
    return days.astype(np.int64).astype("M8[D]").astype("M8[Y]").astype(int) + 1970


def _unworded(keys: pl.Series) -> pl.Series:
    return keys.str.replace(_WEEKDAY, "").str.replace(_ORDINAL, "${1}")


def _day(keys: pl.Series) -> pl.Series:
    """The day, month and year with one space between them."""
    day = _unworded(keys).str.replace(_TIME, "").str.replace(_MONTH_NAMES, "${1}")
    return day.str.replace_all(r"[-/., ]+", " ")


def _with_years(day: pl.Series, start: str) -> pl.Series:
    return _read(day, f"{start} %Y", r" \d{4}$").fill_null(_read(day, f"{start} %y", r" \d{2}$"))


def _read(day: pl.Series, form: str, shape: str) -> pl.Series:
    shaped = day.set(~day.str.contains(shape), None)
    return to_days(shaped.str.to_date(form, strict=False))


def _time_of_day(keys: pl.Series) -> pl.Series:
    """The time as a fraction of a day, moved to UTC where it names a zone."""
    parts = keys.str.extract_groups(_TIME).struct.unnest()
    hour, minute, second, zone_hour, zone_minute = (
        pl.nth(part).cast(pl.Float64).fill_null(0) for part in (0, 1, 2, 6, 7)
    )
    hour = pl.when(pl.nth(3).is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.nth(3) == "pm"))
    ahead = pl.when(pl.nth(5) == "-").then(-1).otherwise(1) * (zone_hour * 60 + zone_minute)
    ahead += 60 * pl.nth(4).replace_strict(_ZONES, default=0, return_dtype=pl.Float64)
    return parts.select(((hour * 60 + minute - ahead) * 60 + second) / 86_400).to_series()
