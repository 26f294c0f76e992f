"""Cells that only give back what the campaign holds, or once held."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from askwise.campaign.merge.cells import same
from askwise.campaign.merge.comparing import Comparison
from askwise.campaign.merge.matching import Matches
from askwise.campaign.rendering import as_words
from askwise.campaign.state import CampaignState, Replaced


def without_known_numbers(
    state: CampaignState, frame: pl.DataFrame, rows: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray]:
    """Blank the numbers as a sheet shows them, which do not tell what decimal mark is typed.

    Also gives the mask of the cells that were blanked.
    """
    columns, blanked = frame.to_dict(), np.zeros((len(rows), len(state.names)), dtype=bool)
    for j, column in enumerate(state.columns):
        cells = columns.get(column.name)
        if column.kind == "numeric" and cells is not None and cells.dtype == pl.String:
            shown = as_words(column, state.X[rows, j], state.start.decimal)
            echoes = (cells == shown).fill_null(False) & pl.Series(rows >= 0)
            columns[column.name], blanked[:, j] = cells.set(echoes, None), echoes.to_numpy()
    return pl.DataFrame(list(columns.values())), blanked


def drop_printed(state: CampaignState, matches: Matches, found: Comparison) -> None:
    """What a sheet printed is no answer, though the campaign may have another value by now."""
    for old, at in _former_values(state, matches.rows, found):
        for number, tally in enumerate(state.rounds[: old.plans], start=1):
            mine = at[matches.keyed[at] == number]
            slots = tally.slots(matches.rows[mine])
            printed = (slots >= 0) & ~tally.plan.questions[slots, old.column]
            found.values[mine[printed], old.column] = np.nan


def corrected(state: CampaignState, rows: np.ndarray, found: Comparison) -> np.ndarray:
    """The cells that still hold a value which a merge has overwritten or withdrawn."""
    cells = np.zeros(found.values.shape, dtype=bool)
    for old, at in _former_values(state, rows, found):
        cells[at, old.column] |= old.by_merge
    return cells


def _former_values(
    state: CampaignState, rows: np.ndarray, found: Comparison
) -> Iterator[tuple[Replaced, np.ndarray]]:
    """Each replacement, with the incoming rows that hold what it replaced."""
    if not state.replaced:
        return
    place = state.places(rows)
    for old in state.replaced:
        at = place[old.rows]
        at, was = at[at >= 0], old.values[at >= 0]
        yield old, at[same(state.columns[old.column], was, found.values[at, old.column])]
