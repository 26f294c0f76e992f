"""Trying a purchase out: refit with more rows, and see what that does to accuracy."""

from typing import Self

import numpy as np

from askwise.design.state import State
from askwise.strategies.mdis.classifier import Classifier

_JUDGED_ROWS = 1000


class Trials:
    """Compares refitted classifiers with the current one, on the rows `X` with labels `y`."""

    def __init__(self, state: State, classifier: Classifier, X: np.ndarray, y: np.ndarray) -> None:
        self.learner = classifier.learner
        self.complete = state.X[state.complete], state.y[state.complete]
        self.inputs, self.labels = self.learner.inputs(X), self.learner.labels[y]
        self.baseline = self._accuracy(classifier)

    @classmethod
    def on_table(cls, state: State, classifier: Classifier) -> Self:
        """Judged on a sample of the labelled rows as they stand."""
        rows = sample(np.arange(len(state.y)), _JUDGED_ROWS, state.rng)
        return cls(state, classifier, state.X[rows], state.y[rows])

    def gain(self, X: np.ndarray, y: np.ndarray) -> float:
        """The accuracy gained by adding these rows to the complete ones."""
        refitted = self.learner.fit(
            np.vstack([self.complete[0], X]), np.append(self.complete[1], y)
        )
        return self._accuracy(refitted) - self.baseline

    def _accuracy(self, classifier: Classifier) -> float:
        return float(np.mean(classifier.model.predict(self.inputs) == self.labels))


def sample(items: np.ndarray, most: int | None, rng: np.random.Generator) -> np.ndarray:
    """All the items, or `most` of them at random."""
    return items if most is None or len(items) <= most else rng.choice(items, most, replace=False)
