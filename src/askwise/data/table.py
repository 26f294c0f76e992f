"""A table as a reader returns it: typed columns, a codebook, and each row's place in its file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from askwise.data.codebook import Codebook
from askwise.data.names import check_names
from askwise.data.parsing import MIXED, marks_shown, mixed, plain
from askwise.errors import AskwiseError, CellError


@dataclass(frozen=True)
class Table:
    """A frame, and what its file knows about it.

    Attributes:
        frame: The cells. A column whose cells have one type in the file has that type. Any other
            is text, with dates in ISO form.
        lines: The line or spreadsheet row of each row, shape (n_rows,).
        name: What messages call the file.
        unit: "line" or "row".
        separator: That of a CSV file.
        codebook: The labels, codes and types that the file declares.
        numbers: For each text column that also has number cells, as in a workbook, those cells as
            floats, and null for the others. They are read from here and never from their text.
        per_cent: By column, the lines on which a workbook shows a number such as 0.7 as 70%.

    Example:
        >>> Table(pl.DataFrame({"age": [41, 57]}), np.array([2, 3]), "visits.csv").place(1)
        'visits.csv, line 3'
    """

    frame: pl.DataFrame
    lines: NDArray[np.int64]
    name: str
    unit: str = "line"
    separator: str = ","
    codebook: Codebook = field(default_factory=Codebook)
    numbers: Mapping[str, pl.Series] = field(default_factory=dict)
    per_cent: Mapping[str, Sequence[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_names(self.frame.columns)
        if both := self.frame.select(pl.col(MIXED)).get_columns():
            numbers = {cells.name: cells.struct.field("number") for cells in both}
            object.__setattr__(self, "numbers", {**self.numbers, **numbers})
            object.__setattr__(self, "frame", self.frame.with_columns(map(plain, both)))

    @property
    def cells(self) -> pl.DataFrame:
        """The frame to read values from, in which a mixed column holds its numbers too."""
        both = [(self.frame[n], each) for n, each in self.numbers.items() if n in self.frame]
        return self.frame.with_columns(mixed(*pair) for pair in both) if both else self.frame

    @property
    def comma_locale(self) -> bool:
        """Whether semicolons separate the cells, as where 1,5 is a number, and not 1.5.

        A file that has semicolons for another reason shows that by its decimal points.
        """
        top = self.frame.head(200).select(pl.col(pl.String))
        if self.separator != ";" or not top.width:
            return False
        marks = marks_shown(pl.concat(top.get_columns()).unique().str.strip_chars())[0]
        return marks[","] >= marks["."]

    def with_per_cent_signs(self, name: str, known: ArrayLike = ()) -> "Table":
        """With the text 70% for each 0.7 that a workbook shows so, if it is among numbers like 40.

        Args:
            name: The column.
            known: The values that the column has elsewhere, as in a campaign.
        """
        if name not in self.per_cent:
            return self
        numbers = self.numbers.get(name, self.frame[name]).cast(pl.Float64, strict=False)
        sizes = numbers.abs().to_numpy()
        shown = np.isin(self.lines, self.per_cent[name]) & (sizes > 0)
        others = np.abs(np.r_[sizes[~shown], known])
        others = others[others > 0]
        # True percentages may pass 100% too, but then these cells are on their scale.
        if not (shown.any() and len(others)) or np.median(others) < 2:
            return self
        if np.median(sizes[shown]) > np.median(others) / 10:
            return self
        signed = [f"{100 * number:.12g}%" for number in numbers.filter(shown)]
        text = self.frame[name].cast(pl.String).scatter(np.flatnonzero(shown), signed)
        rest = {**self.numbers, name: numbers.set(pl.Series(shown), None)}
        return replace(self, frame=self.frame.with_columns(text), numbers=rest)

    def place(self, row: int) -> str:
        """Where a person finds the frame's row number `row`, such as "visits.csv, line 7"."""
        return f"{self.name}, {self.unit} {self.lines[row]}"

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Let an error in one of the frame's cells name its place in the file."""
        try:
            yield
        except CellError as error:
            message, notice = f"In {self.place(error.row)}, {error.problem}", error.notice
            raise AskwiseError(message, *notice.options, code=notice.code) from None

    def keep(self, rows: NDArray[np.bool_]) -> "Table":
        """The rows of a mask."""
        if rows.all():
            return self
        numbers = {name: cells.filter(rows) for name, cells in self.numbers.items()}
        return replace(self, frame=self.frame.filter(rows), lines=self.lines[rows], numbers=numbers)

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """Only the columns that are keys of `names`, in that order, under their new names."""
        frame = pl.DataFrame([self.frame[old].alias(new) for old, new in names.items()])
        numbers = {new: self.numbers[old] for old, new in names.items() if old in self.numbers}
        variables = {new: self.codebook[old] for old, new in names.items() if old in self.codebook}
        codebook = replace(self.codebook, variables=variables)
        per_cent = {new: self.per_cent[old] for old, new in names.items() if old in self.per_cent}
        return replace(self, frame=frame, numbers=numbers, codebook=codebook, per_cent=per_cent)
