"""Reading dates from text, in the usual spellings."""

import datetime as dt
from collections import Counter

import numpy as np
import polars as pl

# Hours ahead of UTC. A time in any other named zone is taken as it stands.
_ZONES = {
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
    "adt": -3,
    "ast": -4,
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "cst": -6,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
    "akdt": -8,
    "akst": -9,
    "hst": -10,
}
_TIME = (
    r",?(?: at |[ t]+)(\d{1,2}):(\d{2})(?::(\d{2}(?:\.\d+)?))? ?(?:([ap])\.? ?m\.?)?"
    r" ?(z|utc|msk|[a-z]{2,4}t)? ?"
    r"(?:([-+])(\d{1,2}):?(\d{2})?)?(?: ?[(\[][^()]*[)\]])?$"
)
_JOINED = r"^(\d{1,2})([a-z]{3})(\d{4}|\d\d)(?:[: ]|$)"  # Stata and SAS: 01MAR2024:15:08
_YEAR_LAST = r"^([a-z]{3} \d{1,2})( \d\d:.*)( \d{4})$"  # Unix: Mar 01 15:08:44 CET 2024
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
    text = _regular(keys)
    if not text.str.contains(_DATE_LIKE).any():
        return pl.Series(keys.name, [None] * len(keys), dtype=pl.Float64)
    day = _day(keys)
    year_first = _read(day, "%Y %m %d", r"^\d{4} ")
    named = _with_years(day, "%d %b").fill_null(_with_years(day, "%b %d"))
    days = year_first.fill_null(named)
    for start in [_STARTS[order]] if order else _STARTS.values():
        days = days.fill_null(_with_years(day, start))
    return days + _time_of_day(text)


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

    Those are future years from 2030, which Excel puts in the 1900s. In a column that has a
    `last_year`, they are all future years, and those long after `last`.
    """
    next_year = dt.date.today().year + 1
    first = max(2030, next_year) if last is None else min(next_year, last + _LONGEST_BREAK + 1)
    first = max(first, 2000)
    late = np.isfinite(days) & (_years(np.nan_to_num(days, posinf=0)) >= first)
    if late.any():
        late &= _day(keys).str.contains(r"^\w{1,3} \w+ \d\d$").fill_null(False).to_numpy()
    return late


def _years(days: np.ndarray) -> np.ndarray:
    return days.astype(np.int64).astype("M8[D]").astype("M8[Y]").astype(int) + 1970


def _regular(keys: pl.Series) -> pl.Series:
    """Without weekdays and ordinals, with the parts of the day apart, and with any time last."""
    text = pl.first().str.replace(_WEEKDAY, "").str.replace(_ORDINAL, "${1}")
    text = text.str.replace(_JOINED, "${1} ${2} ${3} ").str.replace(_YEAR_LAST, "${1}${3}${2}")
    return keys.to_frame().select(text.str.strip_chars_end()).to_series()


def _day(keys: pl.Series) -> pl.Series:
    """The day, month and year with one space between them."""
    day = _regular(keys).str.replace(_TIME, "").str.replace(_MONTH_NAMES, "${1}")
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
    hour = pl.when(pl.nth(3).is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.nth(3) == "p"))
    ahead = pl.when(pl.nth(5) == "-").then(-1).otherwise(1) * (zone_hour * 60 + zone_minute)
    ahead += 60 * pl.nth(4).replace_strict(_ZONES, default=0, return_dtype=pl.Float64)
    return parts.select(((hour * 60 + minute - ahead) * 60 + second) / 86_400).to_series()
