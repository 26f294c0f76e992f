"""The one wrapper of scikit-learn estimators, for campaigns, MDIS and Learn++.MF."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from askwise.data import Encoder, Layout, Target
from askwise.models.capabilities import parts
from askwise.models.inputs import Frames, Numbers, inputs_for
from askwise.models.offsets import weights_from_offsets
from askwise.models.weighting import fit_weighted

_LEAST_PROBABILITY = 1e-3  # trees and neighbours give exact zeros


@dataclass(frozen=True)
class Adapter:
    """Fits copies of an estimator on rows of one value matrix, in the form that it needs.

    Attributes:
        estimator: Any scikit-learn classifier or regressor. It stays unfitted.
        inputs: Turns rows of the value matrix into the estimator's input.
        target: Its classes are the labels that the estimator sees.
        seed: For every part of the estimator that has no seed of its own.

    Example:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> X, y = np.array([[1.0], [2.0], [8.0], [9.0]]), np.array([0, 0, 1, 1])
        >>> target = Target.of_classes(["low", "high"])
        >>> adapter = Adapter.of(DecisionTreeClassifier(), X, Layout.numeric(1), target)
        >>> adapter.fit(X, y).predict(np.array([[7.0], [0.0]])).tolist()
        [1, 0]
    """

    estimator: Any
    inputs: Numbers | Frames
    target: Target
    seed: int = 0

    @classmethod
    def of(
        cls,
        estimator: Any,
        X: np.ndarray,
        layout: Layout,
        target: Target,
        *,
        encoder: Encoder | None = None,
        seed: int = 0,
        standardise: bool = False,
    ) -> Self:
        """Choose the form of input from the estimator's tags and the values `X`.

        With an `encoder`, the estimator gets a frame with named columns, and otherwise an array.
        """
        return cls(estimator, inputs_for(estimator, X, layout, encoder, standardise), target, seed)

    @property
    def labels(self) -> np.ndarray:
        """What the estimator sees for each class position."""
        classes = self.target.classes
        # scikit-learn takes labels such as 1.5 for a regression's.
        fractional = classes.dtype.kind == "f" and (classes % 1).any()
        return np.arange(len(classes)) if fractional else classes

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> "Fitted":
        """Fit a copy on values `X` and on class positions or numbers `y`."""
        estimator = self.estimator
        if not self.target.numeric:
            estimator, y = DummyClassifier() if np.ptp(y) == 0 else estimator, self.labels[y]
        weight = np.ones(len(y)) if weight is None else weight / weight.mean()
        estimator, rng = _prepared(estimator, self.seed), np.random.default_rng(self.seed)
        return Fitted(self, fit_weighted(estimator, self.inputs(X), y, weight, rng, groups))


@dataclass(frozen=True)
class Fitted:
    """A fitted copy of the estimator, in `model`, that takes value matrices."""

    adapter: Adapter
    model: Any

    @property
    def seen(self) -> np.ndarray:
        """The position of each of the model's own classes among the target's."""
        return self._positions(self.model.classes_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Class positions, or numbers."""
        predicted = np.ravel(self.model.predict(self.adapter.inputs(X)))
        return predicted if self.adapter.target.numeric else self._positions(predicted)

    def scores(self, X: np.ndarray, least: float = _LEAST_PROBABILITY) -> np.ndarray:
        """The numbers, or the logarithms of probabilities of at least `least`: rows by outputs."""
        if self.adapter.target.numeric:
            return self.predict(X)[:, None].astype(float)
        scores = np.full((len(X), self.adapter.target.n_outputs), np.log(least))
        if hasattr(self.model, "predict_proba"):
            scores[:, self.seen] = np.log(self.model.predict_proba(self.adapter.inputs(X)) + least)
        elif hasattr(self.model, "decision_function"):
            values = self.model.decision_function(self.adapter.inputs(X))
            values = values if values.ndim == 2 else np.outer(values, [0, 1])
            scores[:, self.seen] = log_softmax(values, axis=1)
        else:
            scores[:, self.seen] = log_softmax(1.0 * (self.predict(X)[:, None] == self.seen), 1)
        return scores

    def _positions(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray((np.asarray(labels)[:, None] == self.adapter.labels).argmax(axis=1))


class AdaptedMember:
    """An estimator as a `Member`. Class offsets become weights, and numeric ones residuals."""

    def __init__(self, estimator: Any, encoder: Encoder, target: Target, seed: int) -> None:
        self.estimator, self.encoder, self.target, self.seed = estimator, encoder, target, seed

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        layout = self.encoder.layout
        self.empty = np.isnan(X).all(axis=0)
        self.categories = {j: np.unique(X[:, j]) for j in np.flatnonzero(layout.categorical)}
        loss = self.target.loss
        wanted = loss.baseline(y, weight, offset)
        if self.target.numeric:
            # The residuals keep the target's level and sign, which a Poisson loss or a log needs.
            y = np.maximum(y - offset[:, 0] + offset.mean(), y.min() if y.min() >= 0 else -np.inf)
        else:
            weight = weight * weights_from_offsets(offset, y)
        # Truncated weights undo only part of an offset, so the intercept is set right afterwards.
        self.shift = wanted - loss.baseline(y, weight, np.zeros_like(offset))
        adapter = Adapter.of(
            self.estimator, X, layout, self.target, encoder=self.encoder, seed=self.seed
        )
        self.fitted = adapter.fit(X, y, weight, groups)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Columns and categories that the training rows lacked count as gaps."""
        X = np.where(self.empty, np.nan, X)
        for j, codes in self.categories.items():
            X[~np.isin(X[:, j], codes), j] = np.nan
        return np.asarray(self.fitted.scores(X) + self.shift)


def _prepared(estimator: Any, seed: int) -> Any:
    """An unfitted copy with a seed in every part, which scores each class against the rest."""
    estimator = clone(estimator)
    for part in parts(estimator):
        settings = part.get_params(deep=False)
        if settings.get("random_state", seed) is None:
            part.set_params(random_state=seed)
        if "decision_function_shape" in settings:
            part.set_params(decision_function_shape="ovr")
    return estimator
