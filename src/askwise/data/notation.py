"""Which way to read 1,234 and 01/02/2024. Each column decides alone.

An option decides first, then the column's cells that read one way only, then the way stored with
the column. Failing those, the decimal mark is a dot, or a comma in a file of semicolons, and the
other mark stands for thousands if the column looks so. Any other doubt is an error.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from askwise.data.dates import orders_shown
from askwise.data.parsing import AMBIGUOUS, AMPLE, bare_numbers, marks_shown, parse_numbers
from askwise.data.schema import Schema
from askwise.data.table import Table
from askwise.errors import AskwiseError
from askwise.notices import Option

# A column's numbers in its first table. "fine": below 100, some with three decimals or more.
# "small": below 1,000. "whole": no fractions, and some of 1,000 or more.
Size = Literal["fine", "small", "whole"]

DECIMAL_OPTIONS = (
    Option("If the file has decimal commas", "decimal", ","),
    Option("If it has decimal points", "decimal", "."),
)
DATE_OPTIONS = (
    Option("If the file's dates start with the day", "date_order", "dmy"),
    Option("If they start with the month", "date_order", "mdy"),
)


@dataclass(frozen=True)
class Notation:
    """How one file is written. All its batches share one, so that they are read the same way.

    Attributes:
        decimal: The decimal mark that the user gave for this file.
        date_order: The order that the user gave for this file.
        comma_locale: Whether its separator suggests decimal commas (`Table.comma_locale`).
        foreign: Whether someone else wrote it, so that a stored order of dates is not assumed.
        taken: The mark or order that each column has had so far.
        assumed: The columns in which an ambiguous cell was read by `taken`. There, a cell
            written the other way is a misfit.
    """

    decimal: str | None = None
    date_order: str | None = None
    comma_locale: bool = False
    foreign: bool = False
    taken: dict[str, str] = field(default_factory=dict)
    assumed: set[str] = field(default_factory=set)

    @classmethod
    def given(cls, schema: Schema) -> "Notation":
        """A new one for the table that `schema` describes."""
        return cls(schema.decimal, schema.date_order, schema.comma_locale)

    @classmethod
    def of(cls, table: Table, options: Schema, foreign: bool = False) -> "Notation":
        """A new one for a later table, or its first batch, and the `options` given with it."""
        return cls(options.decimal, options.date_order, table.comma_locale, foreign)

    def is_decimal(self, mark: str, text: pl.Series, stored: str | None, size: Size | None) -> bool:
        """A quick test that `mark`, the only one in these cells, is their decimal mark."""
        if settled := self.decimal or self.taken.get(text.name):
            return settled == mark
        if mark == "." and stored != "," and not self.comma_locale and size != "whole":
            return bool(stored or size) or not _beside_hundreds(text.head(10 * AMPLE).to_list())
        top = text.head(50 * AMPLE)
        sure = top.str.contains(mark, literal=True) & ~top.str.contains(AMBIGUOUS)
        return top.filter(sure).n_unique() >= AMPLE

    def mark(
        self, keys: pl.Series, stored: str | None, size: Size | None = None
    ) -> tuple[str | None, bool]:
        """The decimal mark of distinct folded cells, and whether all of them must have it."""
        if self.decimal:
            return self.decimal, True
        if size == "fine":  # 2,483 and 2.483 are both fractions there
            return None, False
        shown, ambiguous = marks_shown(keys)
        if not ambiguous.any():
            return self._keep(keys.name, shown, stored), keys.name in self.assumed
        unsure = keys.filter(ambiguous)
        mark = self.taken.get(keys.name)
        if mark is None:
            # One cell may outvote the stored mark, since the scale of the numbers is checked too.
            agreed = stored if stored in shown else None
            mark = _way_shown(shown, len(unsure), agreed)
            mark = mark or self._usual_mark(keys, unsure, stored, size)
            if mark is None or (shown and mark not in shown):
                raise _ambiguous_number(unsure)
            usual = stored or ("." if _all_hold(unsure, ".") else None)
            few = shown.total() < AMPLE and (shown or _all_hold(unsure, mark))
            if mark != usual and few and _out_of_scale(keys, ambiguous, mark):
                raise _ambiguous_number(unsure)
        self.assumed.add(keys.name)
        return self.taken.setdefault(keys.name, mark), True

    def order(self, keys: pl.Series, stored: str | None) -> tuple[str | None, bool]:
        """As `mark`, for the order of day and month."""
        if self.date_order:
            return self.date_order, True
        shown, unsure = orders_shown(keys)
        if unsure.is_empty():
            strict = len(shown) > 1 or keys.name in self.assumed
            return self._keep(keys.name, shown, stored), strict
        order = self.taken.get(keys.name) or _way_shown(shown, len(unsure), stored)
        if order is None:
            dotted = unsure.str.contains(r"^\D*\d+\.").all()  # nobody writes the month first so
            order = (None if self.foreign else stored) or ("dmy" if dotted else None)
        if order is None or (shown and order not in shown and keys.name not in self.taken):
            raise AskwiseError(
                f"Column {keys.name!r} holds {unsure.min()!r}, which could start with the day or "
                "the month, and its other cells do not settle it.",
                *DATE_OPTIONS,
                code="ambiguous-date",
            )
        self.assumed.add(keys.name)
        return self.taken.setdefault(keys.name, order), True

    def _keep(self, column: str, shown: Counter[str], stored: str | None) -> str | None:
        """The way of a column with no ambiguous cell, kept for the file's later batches."""
        if way := _way_shown(shown, 0, stored):
            self.taken.setdefault(column, way)
        return self.taken.get(column, stored)

    def _usual_mark(
        self, keys: pl.Series, unsure: pl.Series, stored: str | None, size: Size | None
    ) -> str | None:
        """The mark of ambiguous cells that their column does not settle, or None if in doubt."""
        mark = stored or ("," if self.comma_locale else ".")
        contradicted = self.comma_locale and mark == "."
        grouped = not stored and _beside_hundreds(bare_numbers(keys).to_list())
        if _all_hold(unsure, mark):  # they would be fractions
            doubt = grouped or size == "whole" or (contradicted and size != "small")
            return None if doubt else mark
        round_numbers = bare_numbers(unsure).str.ends_with("00").sum() > max(1, len(unsure) / 2)
        thousands = stored or grouped or round_numbers
        return mark if thousands and size != "small" and not contradicted else None


def _beside_hundreds(cells: list[str | None]) -> bool:
    """Whether the cells are like 1,250 and 980. Fractions with a last zero would have 980,000."""
    marked = [cell for cell in cells if cell and ("." in cell or "," in cell)]
    if not all(re.match(AMBIGUOUS, cell) for cell in marked):
        return False
    if len(set(marked)) < AMPLE and not any(cell.endswith("0") for cell in marked):
        return False
    return max((len(cell) for cell in cells if cell and cell.isdigit()), default=0) == 3


def _way_shown(shown: Counter[str], n_unsure: int, stored: str | None) -> str | None:
    """The way that the unambiguous cells show, unless they are few enough to be typing slips."""
    if not shown:
        return None
    way = max(shown, key=lambda way: (shown[way], way == stored))
    needed = min(max(2, n_unsure / AMPLE), AMPLE)
    if stored is None:
        needed = min(needed, n_unsure)
    # Where both ways are shown, the cells of the rarer one become misfits.
    return way if way == stored or len(shown) > 1 or shown[way] >= needed else None


def _all_hold(cells: pl.Series, mark: str) -> bool:
    return cells.str.contains(mark, literal=True).all()


def _out_of_scale(keys: pl.Series, ambiguous: pl.Series, mark: str) -> bool:
    """Whether the other mark puts the ambiguous cells nearer to the column's other numbers."""
    unsure, other = ambiguous.to_numpy(), "," if mark == "." else "."
    own, rival = (np.abs(parse_numbers(keys, each).to_numpy()) for each in (mark, other))
    rest = np.log(own[~unsure & (own > 0)])
    if not len(rest):
        return False

    def distance(values: np.ndarray) -> float:
        logs = np.log(values[unsure])
        return float(np.median(np.abs(logs - logs.clip(rest.min(), rest.max()))))

    return distance(rival) < distance(own)


def _ambiguous_number(unsure: pl.Series) -> AskwiseError:
    cell = str(unsure.min())
    return AskwiseError(
        f"Column {unsure.name!r} holds {cell!r}, where the {'comma' if ',' in cell else 'point'} "
        "could mark decimals or thousands, and its other cells do not settle it.",
        *DECIMAL_OPTIONS,
        code="ambiguous-number",
    )
