"""The best case: what a strategy could reach if it saw the answers before paying for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import comb
from typing import Any, ClassVar

import numpy as np

from askwise.data import folds
from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.models.base import seed_from
from askwise.progress import track
from askwise.strategies.mdis.base import RowStrategy, require_cap
from askwise.strategies.mdis.classifier import Classifier
from askwise.strategies.mdis.trials import Trials, sample

_EXHAUSTIVE = 1000  # batches that are all tried; beyond this the search is greedy

Gain = Callable[[Sequence[int]], float]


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
        # Rows that were complete from the start are trained on, and cannot judge as well.
        judges = validation & ~state.complete
        if not judges.any():
            return values
        trials = Trials(state, classifier, truth[judges], state.y[judges])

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
