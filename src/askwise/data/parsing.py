"""Reading text as people type it: blanks, spellings and numbers."""

from collections import Counter
from functools import lru_cache
from uuid import UUID

import polars as pl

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
# A column with both number cells and text cells: every cell's text, and the numbers as floats.
MIXED = pl.Struct({"text": pl.String, "number": pl.Float64})
LIMIT = r"^\s*(<=?|>=?|≤|≥)\s*"  # as in "<0.5"
AMPLE = 20  # so many cells written one way are no typing slips
AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"

_WITH_POINT = r"^[-+]?([1-9]\d{0,2}(,\d{3})+(\.\d*)?|\d*\.\d*(e[-+]?\d+)?)$"
_WITH_COMMA = r"^[-+]?([1-9]\d{0,2}(\.\d{3})+(,\d*)?|\d*,\d+(e[-+]?\d+)?)$"
_DOLLARS = r"^\W?[$£¥][1-9]\d{0,2},\d{3}\)?$"  # whoever puts these signs first writes no comma
_LAKHS = r"^[-+]?[1-9]\d?(,\d\d)+,\d{3}(\.\d*)?$"
_NO_LIST = r"^\d,|,0|\."  # what amounts in lakhs often show, and codes such as 10,20,100 seldom do

# Pasted text brings zero-width spaces and marks of direction along.
_INVISIBLE = r"[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]"
# As East Asian keyboards type them. Other cells are spared NFKC, which turns 10² into 102.
_FULL_WIDTH = r"[\uff01-\uff5e]"


def plain(series: pl.Series) -> pl.Series:
    """Mixed cells, UUIDs, bytes and objects as text. A series of another type is unchanged."""
    dtype = series.dtype
    if dtype == MIXED:
        return series.struct.field("text").alias(series.name)
    if hasattr(dtype, "ext_storage"):  # an Arrow extension type, such as UUID or JSON
        return plain(series.ext.storage())
    if dtype in (pl.Binary, pl.Object):
        return pl.Series(series.name, [_object_text(cell) for cell in series], pl.String)
    return series


def mixed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """A column of the type `MIXED`, named as `text` is."""
    cells = pl.DataFrame({"text": text, "number": numbers.cast(pl.Float64)})
    return cells.to_struct(text.name)


def as_text(series: pl.Series) -> pl.Series:
    """The cells as trimmed text, null where blank."""
    return _apply(plain(series), _trimmed(pl.first()))


def fold(series: pl.Series, cased: bool = False) -> pl.Series:
    """A key per cell that is equal for spellings of one value: ' Red' and 'red', 7.0 and '7'."""
    return _apply(plain(series), _key(cased))


def without(keys: pl.Series, words: tuple[str, ...]) -> pl.Series:
    """Folded cells, with null in place of any of `words`."""
    return keys.set(keys.str.to_lowercase().is_in(folded(words)), None) if words else keys


@lru_cache(maxsize=256)
def folded(words: tuple[str, ...]) -> list[str]:
    """The keys of a few words."""
    return fold(pl.Series(words, dtype=pl.String)).to_list()


def parse_numbers(
    keys: pl.Series, decimal: str | None = None, lakhs: bool = False, strict: bool = False
) -> pl.Series:
    """Folded text as floats, null where it is no number or, if `strict`, has the other mark.

    Each cell shows its own decimal mark, except one like "1,234". That follows `decimal`, and is
    a fraction without it. "10,20,100" is a number only if the other cells or `lakhs` say so.
    """
    text, cell = bare_numbers(keys), pl.first()
    lakhs = lakhs or _lakhs_shown(text)
    with_comma = cell.str.contains(",", literal=True) if decimal is None else decimal == ","
    comma = cell.str.contains(_WITH_COMMA) & (~cell.str.contains(AMBIGUOUS) | with_comma)
    digits = (
        pl.when(comma)
        .then(cell.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True))
        .when(cell.str.contains(_WITH_POINT) | (cell.str.contains(_LAKHS) & lakhs))
        .then(cell.str.replace_all(",", "", literal=True))
        .otherwise(cell)
    )
    if strict:
        digits = pl.when((comma == with_comma) | ~cell.str.contains("[.,]")).then(digits)
    # An exponent gives 70% as exactly 0.7, which a division in polars does not.
    digits = pl.when(pl.lit(keys).str.ends_with("%")).then(digits + "e-2").otherwise(digits)
    return _apply(text, digits.cast(pl.Float64, strict=False).fill_nan(None))


def signs(keys: pl.Series) -> pl.Series:
    """Each cell's currency or per cent sign, or an empty string."""
    return keys.str.extract("([$€£¥%])").fill_null("")


def at_limit(cells: pl.Series) -> pl.Series:
    """Mask of the cells that give a limit in place of a value, as "<0.5" does."""
    return as_text(cells).str.contains(LIMIT + r"[-+$€£¥.,]*\d").fill_null(False)


def has_lakhs(keys: pl.Series) -> bool:
    """Whether folded text groups its digits as in India: 12,34,567."""
    return _lakhs_shown(bare_numbers(keys))


def marks_shown(keys: pl.Series) -> tuple[Counter[str], pl.Series]:
    """How many cells show each decimal mark, and a mask of those that read with either."""
    text, cell = bare_numbers(keys), pl.first()
    dollars = keys.str.contains(_DOLLARS)
    sure = cell.filter(~cell.str.contains(AMBIGUOUS) & cell.str.contains(r"\d"))
    # 1,234.5 cannot be a typing slip.
    weight = pl.when(sure.str.contains("[.,].*[.,]")).then(AMPLE).otherwise(1)
    shown = text.to_frame().select(
        weight.filter(sure.str.contains(pattern)).sum().alias(mark)
        for mark, pattern in ((".", _WITH_POINT), (",", _WITH_COMMA))
    )
    marks = Counter(shown.row(0, named=True))
    marks["."] += AMPLE * int(dollars.sum())
    if _lakhs_shown(text):
        marks["."] += AMPLE * int(text.str.contains(_LAKHS).sum())
    return +marks, text.str.contains(AMBIGUOUS).fill_null(False)


def _apply(series: pl.Series, steps: pl.Expr) -> pl.Series:
    """One query for all the steps: on a short column, starting a query is most of the work."""
    return series.to_frame().select(steps).to_series()


def _object_text(cell: object) -> str | None:
    if not isinstance(cell, bytes):
        return None if cell is None else str(cell)
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return str(UUID(bytes=cell)) if len(cell) == 16 else cell.hex()


def _trimmed(cell: pl.Expr) -> pl.Expr:
    return cell.cast(pl.String).str.strip_chars().replace("", None)


@lru_cache
def _key(cased: bool) -> pl.Expr:
    cell = pl.first().cast(pl.String)
    narrow = pl.when(cell.str.contains(_FULL_WIDTH)).then(cell.str.normalize("NFKC"))
    text = _trimmed(narrow.otherwise(cell).str.replace_all(_INVISIBLE, ""))
    return (
        (text if cased else text.str.to_lowercase())
        .str.normalize("NFC")
        .str.replace_all(r"\s+", " ")
        .str.replace_all("\N{RIGHT SINGLE QUOTATION MARK}", "'", literal=True)
        .str.replace(r"^(-?\d+)[.,](00?|0{4,})$", "${1}")  # not 48,000, which may be thousands
        .str.replace(r"^([^.]*\p{L}{2})\.$", "${1}")  # "yes." but not "n.a." or the code "A."
    )


def bare_numbers(keys: pl.Series) -> pl.Series:
    """Numbers without currency and per cent signs or spaces between thousands."""
    return _apply(
        keys,
        pl.first()
        .str.replace("\N{MINUS SIGN}", "-", literal=True)
        .str.replace_all(r" ?[$€£¥] ?| ?%$", "")
        .str.replace(r"^\(([\d.,]+)\)$", "-${1}")
        .str.replace(r"^([\d., ]+)-$", "-${1}")
        .str.replace_all(r"[ '\u2019](\d{3})\b", "${1}"),
    )


def _lakhs_shown(text: pl.Series) -> bool:
    lakhs = text.filter(text.str.contains(_LAKHS)).unique()
    if lakhs.is_empty():
        return False
    # Lists of codes come in other lengths too, such as 10,20.
    lists = text.filter(text.str.contains(r"^\d+(,\d+)*,(\d\d?|\d{4,})$")).n_unique()
    return 10 * lists < len(lakhs) and (len(lakhs) > 10 or lakhs.str.contains(_NO_LIST).any())
