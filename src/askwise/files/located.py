"""A table that remembers where in its file each row stood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from askwise.table import check_names


@dataclass(frozen=True)
class Located:
    """`frame`, and for each of its rows the line (or spreadsheet row) of the file `name`."""

    frame: pl.DataFrame
    lines: NDArray[np.int64]
    name: str
    unit: str = "line"
    separator: str = ","  # of a CSV file

    def __post_init__(self) -> None:
        check_names(self.frame.columns)

    def place(self, row: int) -> str:
        """Where a person finds the frame's row number `row`, such as "visits.csv, line 7"."""
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def keep(self, rows: NDArray[np.bool_]) -> "Located":
        if rows.all():
            return self
        return replace(self, frame=self.frame.filter(rows), lines=self.lines[rows])


def text_frame(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pl.DataFrame:
    """A frame of text from rows of equal length. An empty cell is null."""
    schema = dict.fromkeys(names, pl.String)
    columns = list(zip(*rows, strict=True))
    return pl.DataFrame(columns, schema, orient="col").select(pl.all().replace("", None))
