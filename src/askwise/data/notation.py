"""Which way to read 1,234 and 01/02/2024.

An option decides alone. Otherwise a column keeps its usual way, unless the cells that can only be
read one way plainly show the other. A slip is a misfit, and never changes what its neighbours mean.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import polars as pl

from askwise.data.dates import orders_shown
from askwise.data.parsing import marks_at_top, marks_shown
from askwise.data.schema import Schema
from askwise.errors import AskwiseError

# What a column's numbers are like: below 100 with three decimals or more, or else below 1,000.
Size = Literal["fine", "small"]


class Way(NamedTuple):
    """How to read a column's cells."""

    name: str | None  # a decimal mark or an order
    strict: bool = False  # cells written the other way do not fit
    doubt: str | None = None  # what keeps the column from being read

    def sure(self) -> "Way":
        if self.doubt:
            raise AskwiseError(self.doubt)
        return self


@dataclass(frozen=True)
class Notation:
    """What is known of how one table is written: the options given for it, and what it shows."""

    decimal: str | None = None
    date_order: str | None = None
    marks: Counter[str] = field(default_factory=Counter)  # the cells at its top that show each
    taken: dict[str, str] = field(default_factory=dict)  # by column, for a file's later batches
    assumed: set[str] = field(default_factory=set)  # the columns in which a value rests on that

    @classmethod
    def given(cls, schema: Schema) -> "Notation":
        """A new one, with the options of `schema`."""
        return cls(schema.decimal, schema.date_order)

    def of(self, frame: pl.DataFrame) -> "Notation":
        """With what the cells of the table, or of its next batch, show."""
        return replace(self, marks=marks_at_top(frame))

    def likely_mark(self, usual: str | None, unsure: int = 0) -> str | None:
        """The mark for a column that shows none, with `unsure` cells that depend on it."""
        return self.decimal or _plainly(self.marks, unsure) or usual

    def quick_mark(self, name: str, usual: str | None, rows: int) -> str | None:
        """The mark that the column has if none of its cells objects; None if they must be asked."""
        if settled := self.decimal or self.taken.get(name):
            return settled
        likely = self.likely_mark(usual, rows) or "."
        return likely if _leader(self.marks) in (None, likely) else None

    def for_numbers(self, keys: pl.Series, usual: str | None, size: Size | None = None) -> Way:
        """The way to read distinct folded cells, in a column whose mark is `usual`, if known."""
        if self.decimal:
            return Way(self.decimal, strict=True)
        if size == "fine":  # 2,483 and 2.483 are both decimals there, whatever stands beside them
            return Way(None)
        shown, unsure = marks_shown(keys)
        if unsure.is_empty():
            mark = _plainly(shown) or self.likely_mark(usual) or _leader(shown)
            if mark and shown:
                mark = self.taken.setdefault(keys.name, mark)
            return Way(mark, strict=keys.name in self.assumed)
        if taken := self.taken.get(keys.name):
            return self._take(keys.name, taken)
        held = {mark for mark in ".," if unsure.str.contains(mark, literal=True).any()}
        mark = _way(shown, len(unsure), self.likely_mark(usual, len(unsure)))
        hint = _leader(shown) or _leader(self.marks)
        # Habit alone makes no thousands where there never were any.
        habit = size == "small" and held != {mark} and hint != mark
        if (mark is None and held == {hint or "."}) or (habit and held == {hint}):
            (mark,) = held
        elif mark is None or (not shown and (habit or hint not in (None, mark))):
            return Way(None, doubt=_doubt(keys, unsure, "mark decimals or thousands", "decimal"))
        return self._take(keys.name, mark)

    def for_dates(self, keys: pl.Series, usual: str | None) -> Way:
        """As `for_numbers`, for the order of day and month."""
        if self.date_order:
            return Way(self.date_order, strict=True)
        shown, unsure = orders_shown(keys)
        if unsure.is_empty():
            order = _plainly(shown) or usual or max(shown, key=shown.__getitem__, default=None)
            if order and shown:
                order = self.taken.setdefault(keys.name, order)
            return Way(order, strict=len(shown) > 1 or keys.name in self.assumed)
        # Nobody writes the month first with full stops.
        dotted = unsure.str.contains(r"^\D*\d+\.").all()
        usual = usual or ("dmy" if dotted else None)
        if order := self.taken.get(keys.name) or _way(shown, len(unsure), usual):
            return self._take(keys.name, order)
        return Way(None, doubt=_doubt(keys, unsure, "start with the day or the month", "date"))

    def _take(self, column: str, way: str) -> Way:
        self.assumed.add(column)
        return Way(self.taken.setdefault(column, way), strict=True)


def how_to_say(what: str) -> str:
    """The option that settles a "date" or a "decimal" mark."""
    if what == "date":
        return "--date-order dmy or --date-order mdy (in Python, date_order=)"
    return "--decimal ',' or --decimal '.' (in Python, decimal=)"


def _way(shown: Counter[str], unsure: int, usual: str | None) -> str | None:
    """The way of a column that has `unsure` cells. Cells written otherwise will stop the work."""
    if len(shown) > 1:
        return _leader(shown) or usual
    if usual is None and unsure == 1:
        return _leader(shown)
    return _plainly(shown, unsure) or usual


def _plainly(shown: Counter[str], unsure: int = 0) -> str | None:
    """The one way that is shown, if by too many cells for them to be slips."""
    enough = len(shown) == 1 and shown.total() >= min(max(2, unsure / 20), 20)
    return next(iter(shown)) if enough else None


def _leader(shown: Counter[str]) -> str | None:
    leaders = [way for way, count in shown.items() if count == max(shown.values())]
    return leaders[0] if len(leaders) == 1 else None


def _doubt(keys: pl.Series, unsure: pl.Series, could: str, what: str) -> str:
    part = "which" if what == "date" else f"where the {_sign(str(unsure.min()))}"
    return (
        f"Column {keys.name!r} holds {unsure.min()!r}, {part} could {could}, and the other cells "
        f"do not settle it. Say which with {how_to_say(what)}."
    )


def _sign(cell: str) -> str:
    return "comma" if "," in cell else "point"
