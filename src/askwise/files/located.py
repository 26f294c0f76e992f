"""A table that remembers where in its file each row stood."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from askwise.data import Column, check_names, match_names, unmistakable
from askwise.errors import AskwiseError, CellError

_FRACTION = r"^[-+]?\d*\.\d+([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Located:
    """`frame`, and for each of its rows the line (or spreadsheet row) of the file `name`."""

    frame: pl.DataFrame
    lines: NDArray[np.int64]
    name: str
    unit: str = "line"
    separator: str = ","  # of a CSV file
    # In a format that has true numbers, the cells that only look like them. None for plain text.
    text_numbers: frozenset[str] | None = None

    def __post_init__(self) -> None:
        check_names(self.frame.columns)

    def place(self, row: int) -> str:
        """Where a person finds the frame's row number `row`, such as "visits.csv, line 7"."""
        return f"{self.name}, {self.unit} {self.lines[row]}"

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Let an error in one of the frame's cells name its place in the file."""
        try:
            yield
        except CellError as error:
            raise AskwiseError(f"In {self.place(error.row)}, {error.problem}") from None

    def keep(self, rows: NDArray[np.bool_]) -> "Located":
        if rows.all():
            return self
        return replace(self, frame=self.frame.filter(rows), lines=self.lines[rows])

    def suited_to(self, columns: Iterable[Column], decimal: str | None) -> "Located":
        """The table as `columns` must see it, given the option `decimal`, to keep its numbers."""
        numeric = [column for column in columns if column.kind in ("numeric", "empty")]
        marks = {decimal or column.decimal for column in numeric}
        if self.text_numbers is None or "," not in marks:
            return self
        names = match_names([column.name for column in numeric], self.frame.columns).values()
        doubtful = self.text_numbers or marks != {","}
        return (self.unmistakable(names) if doubtful else self).with_commas(names)

    def with_commas(self, names: Collection[str]) -> "Located":
        """With the true numbers of these columns written as in a table of decimal commas."""
        return self._respelled(names, lambda cell: cell.str.replace(".", ",", literal=True))

    def unmistakable(self, names: Collection[str]) -> "Located":
        """With the true numbers of these columns written so that none reads as thousands."""
        return self._respelled(names, unmistakable)

    def _respelled(self, names: Collection[str], spell: Callable[[pl.Expr], pl.Expr]) -> "Located":
        if self.text_numbers is None:
            return self
        text = (pl.selectors.string() & pl.selectors.by_name(names)).as_expr()
        number = text.str.contains(_FRACTION) & ~text.is_in(list(self.text_numbers))
        respelled = pl.when(number).then(spell(text)).otherwise(text)
        return replace(self, frame=self.frame.with_columns(respelled))


def text_frame(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pl.DataFrame:
    """A frame of text from rows of equal length. An empty cell is null."""
    schema = dict.fromkeys(names, pl.String)
    columns = list(zip(*rows, strict=True))
    return pl.DataFrame(columns, schema, orient="col").select(pl.all().replace("", None))
