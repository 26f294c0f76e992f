"""Balanced sampling: equal numbers from each class, or from each of the given strata."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.data import match_names, several
from askwise.design import State, at_strata
from askwise.design.strata import levels_by_stratum

_MOST_LEVELS = 10  # a numeric feature with more distinct values is cut at its quartiles


@dataclass(frozen=True)
class Balanced:
    """A round takes equally many rows from each stratum, or all that a small stratum has left.

    With two classes this is case-control sampling. A numeric target's strata are its bins.

    Args:
        by: The columns whose combinations are the strata. Name the target too, to cross them with
            its classes. By default the target alone. A feature counts as it was before any
            purchase.

    Example:
        >>> from askwise import Campaign
        >>> table = {"ill": [1] * 10 + [0] * 90, "age": [40, 50] * 50, "lab": [None] * 100}
        >>> Campaign(table, "ill").plan(10, strategy=Balanced()).class_shares
        {'0': 0.5, '1': 0.5}
    """

    name: ClassVar[str] = "balanced"
    by: str | Sequence[str] = ()

    def utilities(self, state: State) -> np.ndarray:
        strata = self._strata(state)
        own = at_strata(strata, state.strata)
        sizes = np.bincount(own[state.eligible], minlength=strata.max() + 1)
        return np.where(state.candidates[:, None], 1 / np.maximum(sizes, 1)[strata], np.nan)

    def blocks(self, state: State) -> np.ndarray:
        """Each row's stratum, within which the draw keeps its numbers exact."""
        return at_strata(self._strata(state), state.strata)

    def _strata(self, state: State) -> np.ndarray:
        """The stratum that each row would be in under each class, shape (n_rows, n_classes)."""
        strata = np.zeros((len(state.y), state.n_classes), dtype=int)
        for name in several(self.by) or [state.target_name]:
            codes = _codes(state, name)
            crossed = strata * (codes.max() + 1) + codes
            strata = np.unique(crossed, return_inverse=True)[1].reshape(strata.shape)
        return strata


def _codes(state: State, name: str) -> np.ndarray:
    name = match_names([name], [*state.encoder.names, state.target_name]).get(name, name)
    if name not in state.encoder.names:
        return levels_by_stratum(state, name)[1]
    j = state.encoder.names.index(name)
    values = state.X_first[:, j]
    if not state.layout.categorical[j] and len(np.unique(values)) > _MOST_LEVELS:
        bins = np.searchsorted(np.nanquantile(values, [0.25, 0.5, 0.75]), values)
        values = np.where(np.isnan(values), np.nan, bins)
    return np.unique(values, return_inverse=True)[1][:, None]
