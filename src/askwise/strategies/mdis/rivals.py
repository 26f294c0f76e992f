"""The paper's rivals that need no donors: error sampling, expected utility, GODA, the best case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import comb
from typing import Any, ClassVar, Self

import numpy as np

from askwise.data import folds
from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.models.base import seed_from
from askwise.progress import track
from askwise.strategies.mdis.base import RowStrategy, per_cost, require_cap
from askwise.strategies.mdis.classifier import Classifier

_JUDGED_ROWS = 1000
_VALUES = 3  # tried in each gap
_EXHAUSTIVE = 1000  # batches that are all tried; beyond this the search is greedy

Gain = Callable[[Sequence[int]], float]


@dataclass
class ErrorSampling(RowStrategy):
    """Misclassified rows in random order, then the rest drawn with weight 1 / margin.

    Rows are classified with typical values in their gaps. Costs play no part.
    """

    name: ClassVar[str] = "error-sampling"

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        margins = np.zeros(len(rows))
        for label in np.unique(state.y[rows]):
            own = rows & (state.y == label)
            margins[own] = classifier.margins(state.X[own], label)
        uniform = state.rng.random(len(rows))
        # Ordering by uniform ** (1 / weight) is a weighted draw without replacement.
        return np.where(margins > 0, uniform ** np.abs(margins), 1 + uniform)


class Trials:
    """Compares refitted classifiers with the current one, on the rows `X` with labels `y`."""

    def __init__(self, state: State, classifier: Classifier, X: np.ndarray, y: np.ndarray) -> None:
        self.classifier, adapter = classifier, classifier.adapter
        self.complete = state.X[state.complete], state.y[state.complete]
        self.inputs, self.labels = adapter.inputs(X), adapter.labels[y]
        self.baseline = self._accuracy(classifier)

    @classmethod
    def on_table(cls, state: State, classifier: Classifier) -> Self:
        """Judged on a sample of the labelled rows as they stand."""
        rows = sample(np.arange(len(state.y)), _JUDGED_ROWS, state.rng)
        return cls(state, classifier, state.X[rows], state.y[rows])

    def gain(self, X: np.ndarray, y: np.ndarray) -> float:
        """The accuracy gained by adding these rows to the complete ones."""
        refitted = self.classifier.refit(
            np.vstack([self.complete[0], X]), np.append(self.complete[1], y)
        )
        return self._accuracy(refitted) - self.baseline

    def _accuracy(self, classifier: Classifier) -> float:
        return float(np.mean(classifier.model.predict(self.inputs) == self.labels))


def sample(items: np.ndarray, most: int | None, rng: np.random.Generator) -> np.ndarray:
    """All the items, or `most` of them at random."""
    return items if most is None or len(items) <= most else rng.choice(items, most, replace=False)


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
            for value, probability in zip(*_outcomes(state, row, column), strict=True):
                filled[column] = value
                gains[row] += probability * trials.gain(filled, state.y[row])
        # A row's cost is shared evenly among its gaps.
        return per_cost(gains * state.open.sum(axis=1), state)


def _outcomes(state: State, row: int, column: int) -> tuple[np.ndarray, np.ndarray]:
    """A few values that a gap may hold, and their probabilities by naive Bayes.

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


@dataclass(kw_only=True)
class GODA(RowStrategy):
    """The accuracy gained by refitting with a row that has typical values in its gaps, per cost.

    Each row takes a refit, so `max_candidates` are tried (None for all), and the rest score 0.
    """

    name: ClassVar[str] = "goda"

    max_candidates: int | None = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        require_cap("max_candidates", self.max_candidates)

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        trials = Trials.on_table(state, classifier)
        candidates = sample(np.flatnonzero(rows), self.max_candidates, state.rng)
        gains = np.zeros(len(rows))
        for row in track(candidates, "Trying rows"):
            gains[row] = trials.gain(state.X[row], state.y[row])
        return per_cost(gains, state)


@dataclass(kw_only=True)
class BestCase(RowStrategy):
    """For evaluation only: the batch whose true values raise accuracy most on a tenth of the rows.

    That tenth is fixed by `random_state`, and is completed last. Costs play no part.

    Attributes:
        truth: The labelled rows with their gaps filled in.
        max_candidates: How many rows each greedy step tries, or None for all.
    """

    name: ClassVar[str] = "best-case"

    truth: Any = field(repr=False)
    max_candidates: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_cap("max_candidates", self.max_candidates)

    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        truth = self._true_values(state)
        validation = folds(state.y, 10, np.random.default_rng(seed_from(self.random_state))) == 0
        values = np.where(validation, -1.0, 0.0)
        # Rows that were complete from the start are trained on, and so cannot validate.
        scored = validation & ~state.complete
        if not scored.any():
            return values
        trials = Trials(state, classifier, truth[scored], state.y[scored])

        def gain(batch: Sequence[int]) -> float:
            return trials.gain(truth[list(batch)], state.y[list(batch)])

        batch = self._best_batch(np.flatnonzero(rows & ~validation), gain, state)
        values[list(batch)] = np.arange(len(batch), 0, -1)
        return values

    def _best_batch(self, pool: np.ndarray, gain: Gain, state: State) -> Sequence[int]:
        size = min(state.k, len(pool))
        pool = state.rng.permutation(pool)  # ties go to the first
        if comb(len(pool), size) <= _EXHAUSTIVE:
            return max(combinations(pool.tolist(), size), key=gain)
        batch: list[int] = []
        for _ in track(range(size), "Trying rows"):
            candidates = sample(pool[~np.isin(pool, batch)], self.max_candidates, state.rng)
            batch = max(([*batch, row] for row in candidates), key=gain)
        return batch

    def _true_values(self, state: State) -> np.ndarray:
        encoder = state.encoder
        truth = np.asarray(self.truth, float) if encoder is None else encoder.transform(self.truth)
        if truth.shape != state.X.shape:
            raise AskwiseError(
                f"truth must hold the labelled rows, in the shape {state.X.shape}; "
                f"its shape is {truth.shape}."
            )
        return truth
