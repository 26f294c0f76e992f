"""Setting a table that has come in against what the campaign knows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from askwise.campaign.merge.cells import CellReader, Reading, same
from askwise.campaign.rendering import as_words
from askwise.campaign.state import CampaignState
from askwise.data import Column
from askwise.errors import AskwiseError
from askwise.files.problems import Problems
from askwise.progress import track

OVERWRITE = "Correct it, or take the new value with --overwrite (in Python, overwrite=True)."


@dataclass
class Comparison:
    """Matrices with a row per incoming row and a column per feature."""

    values: np.ndarray  # NaN unless the cell holds a value that the campaign does not
    known: np.ndarray  # the campaign's values
    valued: np.ndarray  # the cells that hold a value, new or not
    replies: np.ndarray
    coded: np.ndarray
    outside: np.ndarray  # the values out of range, which are NaN in `values`
    columns: list[Column]  # with the kinds and categories that came in

    @property
    def conflicts(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.values) & ~np.isnan(self.known))

    def drop_conflicts(self, state: CampaignState) -> None:
        """Leave out the values that differ from known ones, and the categories only they bring."""
        self.values[self.conflicts] = np.nan
        for j, (new, old) in enumerate(zip(self.columns, state.columns, strict=True)):
            if old.levels and new.levels != old.levels:
                at = self.values[:, j] >= len(old.levels)
                used, codes = np.unique(self.values[at, j].astype(int), return_inverse=True)
                self.values[at, j] = len(old.levels) + codes
                levels = old.levels + tuple(new.levels[code] for code in used)
                self.columns[j] = replace(new, levels=levels) if len(used) else old

    def redefined(self, state: CampaignState) -> tuple[Column, ...]:
        return tuple(c for c, old in zip(self.columns, state.columns, strict=True) if c != old)

    def new_values(self, state: CampaignState) -> dict[str, list[str]]:
        """The categories never seen before.

        An empty column's first ones are no news, unless they may be numbers, such as "12 mg".
        """
        return {
            new.name: list(new.levels[len(old.levels) :])
            for new, old in zip(self.columns, state.columns, strict=True)
            if new.levels != old.levels
            and (old.levels or any(word[0].isdigit() for word in new.levels))
        }

    def note_conflicts(
        self, frame: pl.DataFrame, ids: pl.Series, problems: Problems, remedy: str = OVERWRITE
    ) -> None:
        conflicts = self.conflicts
        for j in np.flatnonzero(conflicts.any(axis=0)):
            name = self.columns[j].name
            known = as_words(self.columns[j], self.known[:, j])
            note_conflicts(conflicts[:, j], frame[name], known, ids, problems, remedy)


def compare(
    state: CampaignState,
    frame: pl.DataFrame,
    rows: np.ndarray,
    reader: CellReader,
    problems: Problems,
) -> Comparison:
    """Read the features in `frame`, whose rows are the table's `rows` or else -1."""
    known = state.X[rows]
    known[rows < 0] = np.nan
    values, replies = np.full(known.shape, np.nan), np.zeros(known.shape, np.uint8)
    valued, coded, outside = np.zeros((3, *known.shape), bool)
    found = Comparison(values, known, valued, replies, coded, outside, list(state.columns))
    given, has_values = frame.to_dict(), ~np.isnan(known).all(axis=0)
    for j, column in enumerate(track(state.columns, "Checking the cells")):
        if (cells := given.get(column.name)) is None:
            continue
        try:
            reading = reader.read(column, cells)
        except AskwiseError as error:
            raise AskwiseError(f"In {problems.table.name}: {error}") from None
        _note_misfits(reading, cells, problems)
        values = reading.values
        if reading.column.kind == "numeric" and reader.schema.has_range(column.name):
            low, high = reader.schema.limits(column.name)
            found.outside[:, j] = (values < low) | (values > high)
        old = has_values[j] and same(reading.column, known[:, j], values)
        found.values[:, j] = np.where(old | found.outside[:, j], np.nan, values)
        found.valued[:, j] = ~np.isnan(values)
        found.replies[:, j], found.coded[:, j] = reading.replies, reading.coded
        found.columns[j] = reading.column
    return found


def note_conflicts(
    rows: np.ndarray,
    given: pl.Series,
    known: pl.Series,
    ids: pl.Series,
    problems: Problems,
    remedy: str = OVERWRITE,
) -> None:
    problems.add(
        rows,
        lambda row: (
            f"column {given.name!r}: {ids[row]} has {known[row]} in the campaign and "
            f"{str(given[row]).strip()} here. {remedy}"
        ),
    )


def _note_misfits(reading: Reading, cells: pl.Series, problems: Problems) -> None:
    wanted = {"date": "a date", "boolean": "yes or no"}.get(reading.column.kind, "a finite number")

    def describe(row: int) -> str:
        cell = str(cells[row]).strip()
        problem = reading.column.odd_notation(cell) or (
            f"{cell!r} is not {wanted}. Correct it, or write 'unknown'. If the column holds "
            "categories, first say so with `amend --categorical`."
        )
        return f"column {reading.column.name!r}: {problem}"

    problems.add(reading.misfits, describe)
