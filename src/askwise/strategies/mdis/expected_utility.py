"""Expected utility: complete the rows whose gaps promise the most accuracy."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from askwise.design.state import State
from askwise.progress import track
from askwise.strategies.mdis.base import RowStrategy, per_cost, require_cap
from askwise.strategies.mdis.classifier import Classifier
from askwise.strategies.mdis.trials import Trials, sample

_VALUES = 3  # tried in each gap


@dataclass(kw_only=True)
class ExpectedUtility(RowStrategy):
    """Per gap, the expected accuracy gained by refitting with its value, per cost; summed per row.

    Each value of each gap takes a refit, so `max_cells` gaps are tried (None for all), and the
    rest count 0.
    """

    name: ClassVar[str] = "expected-utility"

    max_cells: int | None = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        require_cap("max_cells", self.max_cells)

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        trials = Trials.on_table(state, classifier)
        cells = sample(np.flatnonzero(state.open & rows[:, None]), self.max_cells, state.rng)
        gains = np.zeros(len(rows))
        for cell in track(cells, "Trying gaps"):
            row, column = divmod(cell, state.X.shape[1])
            filled = state.X[row].copy()
            for value, chance in zip(*_outcomes(state, row, column), strict=True):
                filled[column] = value
                gains[row] += chance * trials.gain(filled, state.y[row])
        # A row's cost is shared evenly among its gaps.
        return per_cost(gains * state.open.sum(axis=1), state)


def _outcomes(state: State, row: int, column: int) -> tuple[np.ndarray, np.ndarray]:
    """A few values that a gap may hold, and their chances by naive Bayes.

    Given the row's label, naive Bayes learns nothing more from its other cells.
    """
    known = ~np.isnan(state.X[:, column])
    cells = state.X[known, column]
    values, group = np.unique(cells, return_inverse=True)
    if len(values) > _VALUES and not state.layout.levels[column]:
        edges = np.quantile(cells, np.arange(1, _VALUES) / _VALUES)
        # Where most cells hold the lowest value, such as 0, that value gets a bin to itself.
        bins = np.digitize(cells, edges, right=edges[0] == values[0])
        group = np.unique(bins, return_inverse=True)[1]
        values = np.bincount(group, cells) / np.bincount(group)
    counts = 1 + np.bincount(group[state.y[known] == state.y[row]], minlength=len(values))
    likeliest = np.argsort(-counts, kind="stable")[:_VALUES]
    return values[likeliest], counts[likeliest] / counts[likeliest].sum()
