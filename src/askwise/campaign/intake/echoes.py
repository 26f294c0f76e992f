"""Cells that only give back what the campaign holds, or once held."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from askwise.campaign.intake.cells import same
from askwise.campaign.intake.comparing import Comparison
from askwise.campaign.intake.matching import Matches
from askwise.campaign.state.rendering import as_words
from askwise.campaign.state.standing import Replaced, Standing


def without_known_numbers(
    standing: Standing, frame: pl.DataFrame, rows: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray]:
    """Blank the numbers as a sheet shows them, which do not tell what decimal mark is typed.

    Also gives the mask of the cells that were blanked.
    """
    columns, blanked = frame.to_dict(), np.zeros((len(rows), len(standing.names)), dtype=bool)
    for j, column in enumerate(standing.columns):
        cells = columns.get(column.name)
        if column.kind == "numeric" and cells is not None and cells.dtype == pl.String:
            shown = as_words(column, standing.X[rows, j], standing.start.decimal)
            echoes = (cells == shown).fill_null(False) & pl.Series(rows >= 0)
            columns[column.name], blanked[:, j] = cells.set(echoes, None), echoes.to_numpy()
    return pl.DataFrame(list(columns.values())), blanked


def drop_printed(standing: Standing, matches: Matches, found: Comparison) -> None:
    """What a sheet printed is no answer, though the campaign may have another value by now."""
    for old, at in _former_values(standing, matches.rows, found):
        for number, tally in enumerate(standing.rounds[: old.plans], start=1):
            mine = at[matches.keyed[at] == number]
            slots = tally.slots(matches.rows[mine])
            printed = (slots >= 0) & ~tally.plan.questions[slots, old.column]
            found.values[mine[printed], old.column] = np.nan


def corrected(standing: Standing, rows: np.ndarray, found: Comparison) -> np.ndarray:
    """The cells that still hold a value which a merge has overwritten or withdrawn."""
    cells = np.zeros(found.values.shape, dtype=bool)
    for old, at in _former_values(standing, rows, found):
        cells[at, old.column] |= old.by_merge
    return cells


def _former_values(
    standing: Standing, rows: np.ndarray, found: Comparison
) -> Iterator[tuple[Replaced, np.ndarray]]:
    """Each replacement, with the incoming rows that hold what it replaced."""
    if not standing.replaced:
        return
    place = standing.places(rows)
    for old in standing.replaced:
        at = place[old.rows]
        at, was = at[at >= 0], old.values[at >= 0]
        yield old, at[same(standing.columns[old.column], was, found.values[at, old.column])]
