"""Text that a spreadsheet would run as a formula gets an apostrophe, which reading takes off.

Text that looks escaped already gets one more, so every cell comes back as it was written.
"""

import polars as pl

_FORMULA = r"^'*\s*[=+\-@]\s*\S"
_NUMBER = r"^'*\s*(\+[0-9.,]+|-[0-9.,][0-9.,'\s]*)([eE][+-]?[0-9]+)?\s*%?\s*$"


def escape(frame: pl.DataFrame, *, typed_cells: bool = False) -> pl.DataFrame:
    """`frame` with its text and its column names made safe to open in a spreadsheet.

    A workbook has `typed_cells`, where text is safe as it is, and only text that looks escaped
    needs protecting from being unescaped.
    """
    text = pl.col(pl.String)
    risky = is_formula(text)
    if typed_cells:
        risky &= text.str.starts_with("'")
    change = pl.when(risky).then(text.str.replace("^", "'")).otherwise(text)
    names = _changed(frame.columns, change)
    return frame.with_columns(change).rename(dict(zip(frame.columns, names, strict=True)))


def unescape_cells(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(_unescaped())


def unescape_names(names: list[str]) -> list[str]:
    return _changed(names, _unescaped())


def _unescaped() -> pl.Expr:
    text = pl.col(pl.String)
    escaped = text.str.starts_with("'") & is_formula(text)
    return pl.when(escaped).then(text.str.slice(1)).otherwise(text)


def is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)


def _changed(texts: list[str], change: pl.Expr) -> list[str]:
    return pl.DataFrame({"text": texts}, {"text": pl.String}).select(change)["text"].to_list()
