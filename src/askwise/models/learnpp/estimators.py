"""Members that are clones of any scikit-learn classifier, fitted one by one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from askwise.models.learnpp.batches import Batch, inverse_chances
from askwise.models.learnpp.scores import reduced
from askwise.models.weighting import fit_weighted

_BLOCK_CELLS = 8_000_000  # of scores; large, because every block costs a call per member
_SMALLEST_CHANCE = 1e-12


@dataclass(frozen=True)
class Clones:
    """A kind of member that sees numbers unscaled, as it would outside the ensemble."""

    estimator: Any
    n_classes: int
    standardise = False

    def fit(self, batch: Batch) -> tuple[list[Any], np.ndarray]:
        """The members and their training accuracies."""
        weights = inverse_chances(batch.y, batch.weight, batch.offset)
        members, accuracies = [], []
        for member, positions in enumerate(batch.positions):
            own = member % len(weights)
            rows = weights[own] > 0
            X = batch.inputs[member, 1 : len(positions)].T[rows]
            y, weight = batch.y[own, rows], weights[own, rows]
            rng = np.random.default_rng(batch.seeds[member])
            members.append(_fit_clone(self.estimator, X, y, weight, rng))
            accuracies.append(np.average(members[-1].predict(X) == y, weights=weight))
        return members, np.array(accuracies)

    def combine(self, members: list[Any], positions: list[np.ndarray]) -> "FittedClones":
        return FittedClones(members, [own[1:] for own in positions], self.n_classes)


@dataclass(frozen=True)
class FittedClones:
    estimators: list[Any]
    positions: list[np.ndarray]
    n_classes: int

    @property
    def block_rows(self) -> int:
        return max(1, _BLOCK_CELLS // (len(self.estimators) * self.n_classes))

    def scores(self, inputs: np.ndarray, voters: np.ndarray | None) -> np.ndarray:
        """Members, outputs, rows. A member is asked only about the rows that it votes on."""
        chances = np.zeros((len(self.estimators), self.n_classes, inputs.shape[1]), np.float32)
        for member, estimator in enumerate(self.estimators):
            rows = np.arange(inputs.shape[1]) if voters is None else np.flatnonzero(voters[member])
            if not len(rows):
                continue
            X = inputs[np.ix_(self.positions[member], rows)].T
            if hasattr(estimator, "predict_proba"):
                chances[member][np.ix_(estimator.classes_, rows)] = estimator.predict_proba(X).T
            else:
                chances[member, estimator.predict(X), rows] = 1
        return reduced(np.log(np.fmax(chances, _SMALLEST_CHANCE)))


def _fit_clone(
    estimator: Any, X: np.ndarray, y: np.ndarray, weight: np.ndarray, rng: np.random.Generator
) -> Any:
    if (y == y[0]).all():
        return DummyClassifier().fit(X, y)
    estimator = clone(estimator)
    seeds = [name for name in estimator.get_params() if name.endswith("random_state")]
    estimator.set_params(**{name: int(rng.integers(2**31)) for name in seeds})
    return fit_weighted(estimator, X, y, weight, rng)
