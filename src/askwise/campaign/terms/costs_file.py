"""Reading a costs file: a row per price, with what it is for and, if need be, for which ID."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from askwise.campaign.ids import id_text
from askwise.campaign.inputs import located
from askwise.campaign.problems import Problems
from askwise.errors import AskwiseError
from askwise.files import Located
from askwise.table import Column, as_text, decimal_mark, listed, match_names


class Entry(NamedTuple):
    what: Any  # a column, a bundle, or "" for the contact
    price: Any
    record_id: str | None = None
    place: str = "In the costs"


def read_entries(costs: Any, id_column: str | None) -> Iterator[Entry]:
    table = located(costs, "the costs")
    frame = table.frame
    what, price, who = _headers(table, id_column)
    prices, _ = Column(price, "numeric").read(frame[price], decimal_mark(frame))
    problems = Problems(table)
    problems.add(
        ~(prices >= 0),
        lambda row: (
            f"column {price!r}: {frame[price][row] or ''!r} is not a price. Give a number of 0 or "
            "more."
        ),
    )
    problems.raise_any()
    blank = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    names = (as_text(frame[what]) if what else blank).fill_null("")
    ids = id_text(frame[who]) if who else blank
    return map(Entry, names, prices.tolist(), ids, map(table.place, range(frame.height)))


def _headers(table: Located, id_column: str | None) -> tuple[str | None, str, str | None]:
    """The columns that say what is priced, the price, and for whom."""
    names = table.frame.columns

    def first(*wanted: str) -> str | None:
        return next(iter(match_names(wanted, names).values()), None)

    what = first("column", "columns", "feature", "name", "item")
    price, who = first("cost", "price"), first("id", id_column or "id")
    if len(names) == 2 and not who and not _is_number(names[1]):
        rest = [name for name in names if name not in (what, price)]
        price = price or rest.pop()
        what = what or rest.pop()
    if not price or not (what or who):
        raise AskwiseError(
            f"{table.name} needs a first row with the names 'column' and 'cost', and 'id' for the "
            f"prices of single records. It has {listed(names)}."
        )
    return what, price, who


def _is_number(text: str) -> bool:
    """Whether a supposed column name is the first price of a file without a header."""
    return not any(map(str.isalpha, text))
