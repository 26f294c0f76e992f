"""Counts, sums of money and lists, as messages spell them."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """Such as "1 record" and "1,200 records"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def money(amount: float) -> str:
    """Such as 1,200, 25.50 and 0.004."""
    text = f"{round(amount, 6):,.15g}"
    return text + "0" if text[-2:-1] == "." else text


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message."""
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(repr(value) for value in values[:most]) + more
