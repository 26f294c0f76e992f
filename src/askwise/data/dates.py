"""Reading dates from text, in the usual spellings."""

import warnings
from collections import Counter

import polars as pl

from askwise.errors import AskwiseWarning

_TIME = (
    r",?[ t]+(\d{1,2}):(\d{2})(?::(\d{2}(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([-+])(\d{2}):?(\d{2})?)?$"
)
_WEEKDAY = r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?[., ]+"
_ORDINAL = r"(\d)(?:st|nd|rd|th)\b"
_MONTH_NAMES = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_LIKE = r"^(\d{1,4}[-/. ]+(\d{1,2}|[a-z]{3,9}\.?)|[a-z]{3,9}\.? \d{1,2})[-/., ]+\d{2}"
_STARTS = {"dmy": "%d %m", "mdy": "%m %d"}
_BEFORE_2030 = 21_900  # days since 1970, early enough for any time zone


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


def warn_of_century(keys: pl.Series, days: pl.Series) -> None:
    """Polars puts the years 30 to 69 in this century, and Excel puts them in the last."""
    late = keys.filter(days > _BEFORE_2030)
    unsure = late.filter(_day(late).str.contains(r"^\w{1,3} \w+ [3-6]\d$"))
    if unsure.len():
        warnings.warn(
            f"Column {keys.name!r} holds {unsure.min()!r}, and the years 30 to 69 are read as 2030 "
            "to 2069. If they are in the 1900s, save the dates with all four digits of the year.",
            AskwiseWarning,
            stacklevel=2,
        )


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
        pl.nth(part).cast(pl.Float64).fill_null(0) for part in (0, 1, 2, 5, 6)
    )
    hour = pl.when(pl.nth(3).is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.nth(3) == "pm"))
    ahead = pl.when(pl.nth(4) == "-").then(-1).otherwise(1) * (zone_hour * 60 + zone_minute)
    return parts.select(((hour * 60 + minute - ahead) * 60 + second) / 86_400).to_series()
