"""The two-phase design of a campaign: who was selected, with what probability, and who answered."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from askwise.design.rounds import Panel, panel_probabilities

if TYPE_CHECKING:
    from askwise.design.state import State

_LEAST_INCLUSION = 1e-6
_PRIOR_ANSWERS = 2.0  # a stratum's response rate is shrunk towards the overall one by so many rows


class Basis(IntEnum):
    """Where a row's selection probability comes from."""

    NONE = 0  # no round gave it a chance
    LOGGED = 1
    ESTIMATED = 2  # drawn before a top-k pick or a refresh that might have taken it otherwise
    CERTAIN = 3


@dataclass(frozen=True)
class Design:
    """How the rows of a `State` came to have their bought values.

    Arrays have one entry per row, or shape (n_rows, n_strata) for what would hold had the row been
    of each stratum. Models learn from `bought`, `inclusion` and `offsets`. Estimates use
    `observed` and `weights`.

    Attributes:
        state: The campaign's rows and rounds.
        columns: Mask of the features that a row must have, all of them, to be in the phase-two
            sample. None where any bought value will do.

    Example:
        >>> from askwise import Campaign
        >>> table = {"y": [0, 1] * 50, "age": list(range(30, 80)) * 2, "lab": [None] * 100}
        >>> campaign = Campaign(table, "y")
        >>> plan = campaign.plan(20, strategy="random")
        >>> _ = campaign.record({"lab": [1.5] * 20}, ids=plan.ids)
        >>> design = campaign.evidence().design
        >>> design.weights[design.observed].round(3).tolist() == [5.0] * 20
        True
    """

    state: "State"
    columns: np.ndarray | None = None

    def of_columns(self, columns: np.ndarray | None = None) -> "Design":
        """The design for having all features in this mask. By default, all that can be bought."""
        return replace(self, columns=self.state.askable if columns is None else columns)

    @cached_property
    def needed(self) -> np.ndarray:
        """Mask of the phase-two cells: the gaps in `columns` that could be bought."""
        return self._for_sale if self.columns is None else self._for_sale & self.columns

    @cached_property
    def selection(self) -> np.ndarray:
        """The logged probability of having been asked in any draw, by stratum."""
        total = np.zeros((len(self.state.y), self.state.target.n_strata))
        for panel, probability in self._panels.items():
            total += probability * self._suffices(panel)[:, None]
        return np.minimum(total, 1)

    @cached_property
    def drawn_so_far(self) -> np.ndarray:
        """Like `selection`, once the sheets that are still out have come back."""
        rounds = [replace(r, returned=np.ones_like(r.returned)) for r in self.state.rounds]
        return replace(self, state=replace(self.state, rounds=rounds)).selection

    @cached_property
    def selected(self) -> np.ndarray:
        """Mask of the rows whose attempt is over, and of those that needed none."""
        return np.asarray(self.observed | self._reached(self.state.tried | self.state.filled))

    @cached_property
    def observed(self) -> np.ndarray:
        """Mask of the phase-two sample: the selected rows whose values came."""
        if self.columns is None:
            return self.bought
        return self._reached(self.state.filled | self.state.inapplicable)

    @cached_property
    def certain(self) -> np.ndarray:
        """Mask of the certainty stratum: the selected rows that no draw left to chance.

        They were complete from the start, forced in, taken from the top, or filled in elsewhere.
        """
        sure = at_strata(self.selection, self.state.strata) > 1 - 1e-9
        return np.asarray(self.selected & (sure | ~self._drawn))

    @cached_property
    def round(self) -> np.ndarray:
        """The number of the first round that asked each row, or 0."""
        first = np.zeros(len(self.state.y), dtype=int)
        for number, past in reversed(list(enumerate(self.state.rounds, start=1))):
            first[past.asked] = number
        return first

    @cached_property
    def probability(self) -> np.ndarray:
        """Each row's selection probability, without response. 0 where it had no chance."""
        logged, taken = at_strata(self.selection, self.state.strata), self._taken_later
        # A drawn row that would have joined the certainty stratum anyway stands only for itself.
        # Otherwise that stratum would count twice.
        shared = logged / np.maximum(taken * logged + 1 - taken, 1e-300)
        return np.where(self.certain, 1.0, shared)

    @cached_property
    def basis(self) -> np.ndarray:
        """Each row's `Basis`."""
        cases = [self.certain, self.probability == 0, self._taken_later > 0]
        return np.select(cases, [Basis.CERTAIN, Basis.NONE, Basis.ESTIMATED], Basis.LOGGED)

    @cached_property
    def response(self) -> np.ndarray:
        """Each row's estimated probability of answering if asked, given its phase-one data."""
        from askwise.design.regression import response_probability

        state = self.state
        asked = self.selected & (state.tried & self.needed).any(axis=1)
        by_stratum = response_probability(
            state.X_first, state.layout.levels, state.strata, state.n_classes, asked, self.observed
        )
        return np.where(self.selected & ~asked, 1.0, at_strata(by_stratum, state.strata))

    @cached_property
    def weights(self) -> np.ndarray:
        """The design weight adjusted for response, and 0 outside the phase-two sample."""
        inclusion = self.probability * self.response
        return np.asarray(np.divide(1, inclusion, np.zeros(len(inclusion)), where=self.observed))

    @cached_property
    def bought(self) -> np.ndarray:
        """Mask of the rows that gained a value, and of those that had nothing to gain."""
        return np.asarray(self.state.filled.any(axis=1) | ~self._wanting)

    @cached_property
    def inclusion(self) -> np.ndarray:
        """The probability of being `observed`, by stratum.

        A model needs it for every stratum, so nothing is taken as certain here: the probability of
        a top-k pick, or of being filled in elsewhere, is estimated.
        """
        gained = self.observed & self._wanting
        drawn = gained & self._drawn
        inclusion = _calibrated(self.selection, drawn, self.state.strata)
        if (gained & ~drawn).any():
            inclusion += (1 - inclusion) * self._propensity(gained, self._wanting & ~drawn)
        return np.where(self._wanting[:, None], np.clip(inclusion, _LEAST_INCLUSION, 1), 1.0)

    @cached_property
    def offsets(self) -> np.ndarray:
        """The log probability, by stratum, of having gained the cells that a row has.

        Given that, a row's class follows softmax(scores + offsets). Each row's offsets are defined
        up to a constant. They differ from log `inclusion` where rounds asked different panels.
        """
        offsets = np.log(self.inclusion)
        if len(self._panels) > 1:
            rows = np.flatnonzero(self._drawn)
            wanted, tried = self.state.open_first[rows], self.state.tried[rows]
            own = np.zeros((len(rows), offsets.shape[1]))
            for panel, probability in self._panels.items():
                same = ((wanted & self._mask(panel)) == (wanted & tried)).all(axis=1)
                own += probability[rows] * same[:, None]
            shift = np.log(own + 1e-12) - np.log(self.selection[rows] + 1e-12)
            shift -= shift.mean(axis=1, keepdims=True)
            offsets[rows] += shift * own.any(axis=1, keepdims=True)
        return np.asarray(offsets)

    @cached_property
    def _panels(self) -> dict[Panel, np.ndarray]:
        return panel_probabilities(self.state.rounds, self._for_sale, self.state.n_classes)

    @cached_property
    def _for_sale(self) -> np.ndarray:
        """The cells open at first. For an estimate, also those of columns no longer asked for."""
        state = self.state
        if self.columns is None or not (stopped := state.tried.any(axis=0) & ~state.askable).any():
            return state.open_first
        gaps = np.isnan(state.X_first) & (state.tried | ~state.inapplicable)
        return np.asarray(state.open_first | (gaps & stopped))

    @cached_property
    def _wanting(self) -> np.ndarray:
        return np.asarray(self.needed.any(axis=1))

    @cached_property
    def _drawn(self) -> np.ndarray:
        """Mask of the rows that were selected by a draw."""
        asked = np.zeros(len(self.state.y), dtype=bool)
        for past in self.state.rounds:
            if past.probabilities is not None:
                asked |= past.asked
        asked &= self.selected & (self.state.tried & self.needed).any(axis=1)
        return np.asarray(asked & (at_strata(self.selection, self.state.strata) > 0))

    @cached_property
    def _taken_later(self) -> np.ndarray:
        """For each drawn row, the estimated probability that it would have been taken after its
        draw without one, by a top-k pick or a refresh."""
        taken = np.zeros(len(self.state.y))
        undrawn = self.selected & self._wanting & ~self._drawn
        estimates: dict[bytes, np.ndarray] = {}
        for past in reversed(self.state.rounds):
            later, rows = undrawn & past.eligible, past.asked & self._drawn
            if later.any() and rows.any():
                if (key := later.tobytes()) not in estimates:
                    pool = later | (self._wanting & ~self.selected)
                    estimates[key] = at_strata(self._propensity(later, pool), self.state.strata)
                taken[rows] = estimates[key][rows]
        return taken

    def _reached(self, cells: np.ndarray) -> np.ndarray:
        """Mask of the rows for which `cells` hold what the design asks for."""
        if self.columns is None:
            return np.asarray(cells.any(axis=1) | ~self._wanting)
        return np.asarray(~(self.needed & ~cells).any(axis=1))

    def _suffices(self, panel: Panel) -> np.ndarray:
        """Mask of the rows that are selected once they have been asked this panel."""
        return np.asarray(self._reached(self.needed & self._mask(panel)) & self._wanting)

    def _mask(self, panel: Panel) -> np.ndarray:
        return np.isin(np.arange(len(self.state.askable)), list(panel))

    def _propensity(self, picked: np.ndarray, pool: np.ndarray) -> np.ndarray:
        from askwise.design.pilot import propensity_by_stratum  # LightGBM is slow to import

        return propensity_by_stratum(self.state, picked, pool)


def at_strata(by_stratum: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each row's entry for its own stratum."""
    return np.asarray(by_stratum[np.arange(len(strata)), strata])


def _calibrated(selection: np.ndarray, answered: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Scale each stratum's probabilities to the number of its rows that answered."""
    if not answered.any():
        return np.zeros_like(selection)
    expected = np.bincount(strata, at_strata(selection, strata), selection.shape[1])
    overall = answered.sum() / expected.sum()
    answers = np.bincount(strata[answered], minlength=len(expected)) + _PRIOR_ANSWERS * overall
    return np.asarray(np.minimum(selection * answers / (expected + _PRIOR_ANSWERS), 1))
