"""Text that a spreadsheet would run as a formula gets an apostrophe, which reading takes off.

Text that looks escaped already gets one more, so every cell comes back as it was written.
"""

import polars as pl

_FORMULA = r"^'*\s*[=+\-@]\s*\S"
_NUMBER = r"^'*\s*(\+[0-9.,]+|-[0-9.,][0-9.,'\s]*)([eE][+-]?[0-9]+)?\s*%?\s*$"


def escape(frame: pl.DataFrame, *, typed_cells: bool = False) -> pl.DataFrame:
    """`frame` with its text and its column names made safe to open in a spreadsheet.

    A workbook has `typed_cells`, where text is safe as it is, and only text that looks escaped
    needs protecting from `unescape`.
    """
    text = pl.col(pl.String)
    risky = _is_formula(text)
    if typed_cells:
        risky &= text.str.starts_with("'")
    return _change_text(frame, pl.when(risky).then(text.str.replace("^", "'")).otherwise(text))


def unescape(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String)
    escaped = text.str.starts_with("'") & _is_formula(text)
    return _change_text(frame, pl.when(escaped).then(text.str.slice(1)).otherwise(text))


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)


def _change_text(frame: pl.DataFrame, change: pl.Expr) -> pl.DataFrame:
    names = pl.DataFrame({"name": frame.columns}, {"name": pl.String}).select(change).to_series()
    return frame.with_columns(change).rename(dict(zip(frame.columns, names, strict=True)))
