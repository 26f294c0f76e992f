"""A campaign as a two-phase sample: the whole table at first, and the records that were bought."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from askwise.data import Target
from askwise.models.correction.gap_pattern import equalising_gaps
from askwise.models.offsets import weights_from_offsets

# A column counts as having had this many more values at first. Without them, two dozen bought rows
# can take over the model and cost 20 points of accuracy.
PRIOR_VALUES = 200


@dataclass(frozen=True)
class TwoPhaseSample:
    """Phase one is every row before any purchase. Phase two is `rows`, as they are now.

    Attributes:
        target: The classes, or the bins of a number.
        X_first: The phase-one values, shape (n_rows, n_columns).
        y: Class positions or numbers, shape (n_rows,).
        groups: Rows that share a value stay in one fold, shape (n_rows,).
        open_first: The cells that could be asked at first, shape (n_rows, n_columns).
        empty: Those of them that were asked and came back empty.
        askable: The columns that are still being bought, shape (n_columns,).
        rows: The rows that gained a value, and those complete from the start, shape (n_bought,).
        X: Their values now, shape (n_bought, n_columns).
        log_inclusion: The log probability that each would have been bought in each stratum,
            shape (n_bought, n_strata).
    """

    target: Target
    X_first: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    open_first: np.ndarray
    empty: np.ndarray
    askable: np.ndarray
    rows: np.ndarray
    X: np.ndarray
    log_inclusion: np.ndarray

    @cached_property
    def baseline(self) -> np.ndarray:
        """The scores that fit the whole table best without its values, shape (n_outputs,)."""
        none = np.zeros((len(self.y), self.target.n_outputs))
        return self.target.loss.baseline(self.y, np.ones(len(self.y)), none)

    @cached_property
    def filled(self) -> np.ndarray:
        """The bought cells, shape (n_bought, n_columns)."""
        return np.asarray(np.isnan(self.X_first[self.rows]) & ~np.isnan(self.X))

    @cached_property
    def gained(self) -> np.ndarray:
        """Mask of the `rows` that have more values than at first."""
        return np.asarray(self.filled.any(axis=1))

    @cached_property
    def novelty(self) -> float:
        """Bought values over all known ones and `PRIOR_VALUES`, averaged over the bought cells.

        It nears 1 where the bought columns were empty and many values were bought. It is small
        where the gaps were scattered, or the purchases few.
        """
        new, old = self.filled.sum(axis=0), np.sum(~np.isnan(self.X_first), axis=0)
        return float(np.average(new / (new + old + PRIOR_VALUES), weights=new))

    def selection(self) -> tuple[np.ndarray, np.ndarray]:
        """The offsets (n_bought, n_outputs) and weights (n_bought,) that undo the selection.

        Given that a row was bought, its class follows softmax(scores + log inclusion). No offset
        does that for a number, whose rows count by the inverse of their inclusion probability.
        """
        if not self.target.numeric:
            return self.log_inclusion, np.ones(len(self.rows))
        weight, gained = np.ones(len(self.rows)), self.gained
        strata = self.target.strata(self.y[self.rows[gained]])
        weight[gained] = weights_from_offsets(self.log_inclusion[gained], strata)
        return np.zeros((len(weight), 1)), weight

    def equalising_gaps(self, rng: np.random.Generator) -> np.ndarray | None:
        """The phase-one cells to hide, if the pattern of open cells gives the label away."""
        filled = np.zeros_like(self.open_first)
        filled[self.rows] = self.filled
        strata = self.target.strata(self.y)
        return equalising_gaps(self.X_first, strata, self.open_first, rng, filled, self.empty)

    def hiding(self, cells: np.ndarray) -> Self:
        """The sample without these phase-one cells, and with only the bought rows in phase two."""
        gained = self.gained
        return replace(
            self,
            X_first=np.where(cells, np.nan, self.X_first),
            rows=self.rows[gained],
            X=self.X[gained],
            log_inclusion=self.log_inclusion[gained],
        )
