"""Strata from any column of the table, for balanced samples, quotas and sheets by site."""

import numpy as np
import polars as pl

from askwise.data import fold
from askwise.data.ids import id_text
from askwise.design.state import State

BLANK = "(blank)"


def levels_of(cells: pl.Series) -> tuple[list[str], np.ndarray]:
    """A column's distinct values as text, and each row's position among them.

    Values that differ only in case or spacing are one level. An empty cell is the level `BLANK`.

    Example:
        >>> levels_of(pl.Series(["York", None, "leeds", "york "]))
        (['(blank)', 'leeds', 'York'], array([2, 0, 1, 2]))
    """
    text = id_text(cells).fill_null(BLANK)
    codes = fold(text).fill_null(BLANK).rank("dense").to_numpy().astype(int) - 1
    return text.gather(np.unique(codes, return_index=True)[1]).to_list(), codes


def levels_by_stratum(state: State, name: str) -> tuple[list[str], np.ndarray]:
    """A column's levels, and the level that each row would have in each of the target's strata.

    Selection by the target must be logged for the classes that a row does not have, too.

    Returns:
        The levels, and an integer array of shape (n_rows, n_strata).
    """
    shape = len(state.y), state.target.n_strata
    if name == state.target_name:
        return state.target.stratum_names(), np.broadcast_to(np.arange(shape[1]), shape)
    levels, codes = levels_of(state.column(name))
    return levels, np.broadcast_to(codes[:, None], shape)
