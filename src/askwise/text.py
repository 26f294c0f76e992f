"""Counts, sums of money, lists and results, as messages and notebooks show them."""

from collections.abc import Iterable
from html import escape
from typing import Any


def counted(count: int, noun: str) -> str:
    """Such as "1 record" and "1,200 records"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def money(amount: float) -> str:
    """Such as 1,200, 25.50 and 0.004."""
    text = f"{round(amount, 6):,.15g}"
    return text + "0" if text[-2:-1] == "." else text


def about(amount: float) -> str:
    """A forecast sum of money, to three significant digits."""
    return money(float(f"{amount:.3g}"))


def price(amount: float) -> str:
    """A column's price, which may be a fraction of a cent. Blank if it has none of its own."""
    return money(round(amount, 4)) if amount else ""


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message."""
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(repr(value) for value in values[:most]) + more


def as_html(summary: str, frame: Any = None) -> str:
    """A result as a notebook shows it: a paragraph, and perhaps a polars frame."""
    return f"<p>{escape(summary)}</p>" + ("" if frame is None else frame._repr_html_())
