"""Reading numbers, booleans and categories from text as people type it."""

from collections import Counter

import polars as pl

from askwise.data.names import WEIGHT_COLUMN

# Gaps among numbers, dates and booleans. Among categories they are words like any other.
GAP_WORDS = (
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "missing", "unknown"),
    *("?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "."),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
BOOLEAN_WORDS = {
    **dict.fromkeys(("true", "yes", "t", "y"), 1.0),
    **dict.fromkeys(("false", "no", "f", "n"), 0.0),
}

_TWO_WAYS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_WITH_POINT = r"^[-+]?([1-9]\d{0,2}(,\d{3})+(\.\d*)?|\d*\.\d*(e[-+]?\d+)?)$"
_WITH_COMMA = r"^[-+]?([1-9]\d{0,2}(\.\d{3})+(,\d*)?|\d*,\d+(e[-+]?\d+)?)$"
_LAKHS = r"^[-+]?[1-9]\d?(,\d\d)+,\d{3}(\.\d*)?$"
_NO_LIST = r"^\d,|,0|\."  # what amounts in lakhs often show, and codes such as 10,20,100 seldom do

# Pasted text brings zero-width spaces and marks of direction along.
_INVISIBLE = r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]"
# As East Asian keyboards type them. Other cells are spared NFKC, which turns 10² into 102.
_FULL_WIDTH = r"[\uff01-\uff5e]"


def as_text(series: pl.Series) -> pl.Series:
    """The cells as trimmed text, null where blank."""
    return _apply(series, _trimmed(pl.first()))


def fold(series: pl.Series, cased: bool = False) -> pl.Series:
    """A key per cell under which spellings of one value meet: ' Red' and 'red', 7.0 and '7'."""
    cell = pl.first().cast(pl.String)
    narrow = pl.when(cell.str.contains(_FULL_WIDTH)).then(cell.str.normalize("NFKC"))
    text = _trimmed(narrow.otherwise(cell).str.replace_all(_INVISIBLE, ""))
    key = (
        (text if cased else text.str.to_lowercase())
        .str.normalize("NFC")
        .str.replace_all(r"\s+", " ")
        .str.replace_all("\N{RIGHT SINGLE QUOTATION MARK}", "'", literal=True)
        .str.replace(r"^(-?\d+)[.,](00?|0{4,})$", "${1}")  # not 48,000, which may be thousands
        .str.replace(r"^([^.]*\p{L}{2})\.$", "${1}")  # "yes." but not "n.a." or the code "A."
    )
    return _apply(series, key)


def parse_numbers(
    keys: pl.Series, decimal: str | None = None, lakhs: bool = False, strict: bool = False
) -> pl.Series:
    """Folded text as floats, null where it is no number or, if `strict`, has the other mark.

    Each cell shows its own decimal mark, except one like "1,234". That follows `decimal`, and is
    a fraction without it. "10,20,100" is a number only if the other cells or `lakhs` say so.
    """
    text, cell = _apply(keys, _bare(pl.first())), pl.first()
    lakhs = lakhs or _lakhs_shown(text)
    with_comma = cell.str.contains(",", literal=True) if decimal is None else decimal == ","
    comma = cell.str.contains(_WITH_COMMA) & (~cell.str.contains(_TWO_WAYS) | with_comma)
    plain = (
        pl.when(comma)
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
        .when(cell.str.contains(_WITH_POINT) | (cell.str.contains(_LAKHS) & lakhs))
        .then(cell.str.replace_all(",", "", literal=True))
        .otherwise(cell)
    )
    if strict:
        plain = pl.when((comma == with_comma) | ~cell.str.contains("[.,]")).then(plain)
    scale = pl.when(pl.lit(keys).str.ends_with("%")).then(100).otherwise(1)
    return _apply(text, (plain.cast(pl.Float64, strict=False) / scale).fill_nan(None))


def has_lakhs(keys: pl.Series) -> bool:
    """Whether folded text groups its digits as in India: 12,34,567."""
    return _lakhs_shown(_apply(keys, _bare(pl.first())))


def decimal_mark(frame: pl.DataFrame) -> str | None:
    """The decimal mark that the top of a table uses, if it uses just one."""
    marks = marks_at_top(frame)
    return next(iter(marks)) if len(marks) == 1 else None


def marks_at_top(frame: pl.DataFrame) -> Counter[str]:
    """How many distinct cells at the top of a table show each decimal mark."""
    # An export's weights are askwise's own, and say nothing of how the other cells are written.
    top = frame.head(200).select(pl.col(pl.String)).drop(WEIGHT_COLUMN, strict=False)
    return marks_shown(pl.concat(top.get_columns()).unique())[0] if top.width else Counter()


def marks_shown(cells: pl.Series) -> tuple[Counter[str], pl.Series]:
    """How many cells show each decimal mark, and the cells that could be read with either."""
    text, cell = _apply(cells, _bare(_trimmed(pl.first()))), pl.first()
    sure = cell.filter(~cell.str.contains(_TWO_WAYS) & cell.str.contains(r"\d"))
    weight = 1 + sure.str.contains("[.,].*[.,]").cast(pl.Int64)  # 1,234.5 is no slip of a finger
    shown = text.to_frame().select(
        weight.filter(sure.str.contains(pattern)).sum().alias(mark)
        for mark, pattern in ((".", _WITH_POINT), (",", _WITH_COMMA))
    )
    marks = Counter(shown.row(0, named=True))
    if _lakhs_shown(text):
        marks["."] += 2 * int(text.str.contains(_LAKHS).sum())
    return +marks, cells.filter(text.str.contains(_TWO_WAYS))


def unmistakable(numbers: pl.Expr) -> pl.Expr:
    """The text of true numbers with 2.483 as 2.4830, which nobody can read as thousands."""
    return numbers.str.replace(_TWO_WAYS, "${0}0")


def _apply(series: pl.Series, steps: pl.Expr) -> pl.Series:
    """One query for all the steps: on a short column, starting a query is most of the work."""
    return series.to_frame().select(steps).to_series()


def _trimmed(cell: pl.Expr) -> pl.Expr:
    return cell.cast(pl.String).str.strip_chars().replace("", None)


def _bare(text: pl.Expr) -> pl.Expr:
    """Numbers without currency and per cent signs or spaces between thousands."""
    return (
        text.str.replace("\N{MINUS SIGN}", "-", literal=True)
        .str.replace_all(r" ?[$€£¥] ?| ?%$", "")
        .str.replace(r"^\(([\d.,]+)\)$", "-${1}")
        .str.replace(r"^([\d., ]+)-$", "-${1}")
        .str.replace_all(r"[ '\u2019](\d{3})\b", "${1}")
    )


def _lakhs_shown(text: pl.Series) -> bool:
    lakhs = text.filter(text.str.contains(_LAKHS)).unique()
    if lakhs.is_empty():
        return False
    # Lists of codes come in other lengths too, such as 10,20.
    lists = text.filter(text.str.contains(r"^\d+(,\d+)*,(\d\d?|\d{4,})$")).n_unique()
    return 10 * lists < len(lakhs) and (len(lakhs) > 10 or lakhs.str.contains(_NO_LIST).any())
