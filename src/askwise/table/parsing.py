"""Reading numbers, booleans and categories from text as people type it."""

import polars as pl

from askwise.errors import AskwiseError

# Gaps among numbers, dates and booleans. Among categories they are words like any other.
GAP_WORDS = (
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "missing", "unknown"),
    *("?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "#n/a", "#div/0!", "#value!", "#num!"),
)
BOOLEAN_WORDS = {
    **dict.fromkeys(("true", "yes", "t", "y"), 1.0),
    **dict.fromkeys(("false", "no", "f", "n"), 0.0),
}

_TWO_WAYS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_WITH_POINT = r"^[-+]?(\d{1,3}(,\d{3})+(\.\d*)?|\d*\.\d*(e[-+]?\d+)?)$"
_WITH_COMMA = r"^[-+]?(\d{1,3}(\.\d{3})+(,\d*)?|\d*,\d+(e[-+]?\d+)?)$"


def as_text(series: pl.Series) -> pl.Series:
    """The cells as trimmed text, null where blank."""
    text = series.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def fold(series: pl.Series) -> pl.Series:
    """A key per cell under which spellings of one value meet: ' Red' and 'red', 7.0 and '7'."""
    text = as_text(series).str.to_lowercase().str.normalize("NFC").str.replace_all(r"\s+", " ")
    text = text.str.replace_all("\N{RIGHT SINGLE QUOTATION MARK}", "'", literal=True)
    # Three zeros stay, because 48,000 may well be thousands.
    return text.str.replace(r"^(-?\d+)[.,](00?|0{4,})$", "${1}")


def parse_numbers(keys: pl.Series, decimal: str | None = None) -> pl.Series:
    """Folded text as floats, null where it is no number.

    Each cell shows its own decimal mark, except one like "1,234". That follows the other cells of
    its column, then `decimal`.
    """
    text = _bare(keys)
    two_ways = text.str.contains(_TWO_WAYS)
    mark = _mark_shown(text) or decimal
    if mark is None and (unsure := keys.filter(two_ways & text.str.contains(","))).len():
        raise AskwiseError(
            f"Column {keys.name!r} holds {unsure[0]!r}, where the comma could mark decimals or "
            "thousands. Name the decimal mark with --decimal ',' or --decimal '.' "
            "(in Python, Schema(decimal=...))."
        )
    cell = pl.first()
    comma = cell.str.contains(_WITH_COMMA) & (~two_ways | (mark == ","))
    plain = (
        pl.when(comma)
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
        .when(cell.str.contains(_WITH_POINT))
        .then(cell.str.replace_all(",", "", literal=True))
        .otherwise(cell)
    )
    numbers = text.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()
    return (numbers / 100).zip_with(keys.str.ends_with("%"), numbers).fill_nan(None)


def decimal_mark(frame: pl.DataFrame) -> str | None:
    """The decimal mark that the top of a table uses, if it uses just one."""
    top = frame.head(200).select(pl.col(pl.String))
    return _mark_shown(_bare(as_text(pl.concat(top.get_columns())))) if top.width else None


def _bare(text: pl.Series) -> pl.Series:
    """Numbers without currency and per cent signs or spaces between thousands."""
    return (
        text.str.replace("\N{MINUS SIGN}", "-", literal=True)
        .str.replace_all(r" ?[$€£¥] ?| ?%$", "")
        .str.replace(r"^\(([\d.,]+)\)$", "-${1}")
        .str.replace(r"^([\d., ]+)-$", "-${1}")
        .str.replace_all(r"[ '\u2019](\d{3})\b", "${1}")
    )


def _mark_shown(text: pl.Series) -> str | None:
    sure = text.filter(~text.str.contains(_TWO_WAYS) & text.str.contains(r"\d"))
    point, comma = (sure.str.contains(form).any() for form in (_WITH_POINT, _WITH_COMMA))
    return None if point == comma else "." if point else ","
