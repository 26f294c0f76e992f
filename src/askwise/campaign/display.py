"""A column's price as text."""

from askwise.text import money


def price(amount: float) -> str:
    """A column's price, which may be a fraction of a cent. Blank if it has none of its own."""
    return money(round(amount, 4)) if amount else ""
