"""Any scikit-learn classifier as a member."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax

from askwise.models.inputs import Frames, Numbers, reads_tables, seeded_clone, typical_values
from askwise.models.weighting import fit_weighted
from askwise.table import Encoder

_LEAST_PROBABILITY = 1e-3  # trees and neighbours give exact zeros
_MOST_WEIGHT = 10.0  # times the median


class Borrowed:
    """Gives the estimator what it can take: gaps filled, text as indicators, offsets as weights."""

    def __init__(self, estimator: Any, encoder: Encoder, classes: np.ndarray, seed: int) -> None:
        self.estimator, self.encoder, self.classes, self.seed = estimator, encoder, classes, seed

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
        self.seen = {j: np.unique(X[:, j]) for j in np.flatnonzero(layout.categorical)}
        inverse = np.exp(-log_softmax(offset, axis=1)[np.arange(len(y)), y])
        weight = weight * np.minimum(inverse, _MOST_WEIGHT * np.median(inverse))
        typical = typical_values(X, layout)
        # Gaps stay where there are some to learn from, if a trial shows that the estimator can.
        gappy = np.isnan(X).any(axis=0) & ~self.empty
        try:
            self._fit(X, y, weight, np.where(gappy, np.nan, typical))
            self.scores(np.full((1, X.shape[1]), np.nan))
        except (ValueError, TypeError):
            self._fit(X, y, weight, typical)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        known = self._log_probabilities(self._inputs(X))
        scores = np.full((len(X), len(self.classes)), np.log(_LEAST_PROBABILITY))
        scores[:, (self.model.classes_[:, None] == self.classes).argmax(axis=1)] = known
        return scores

    def _fit(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray, filling: np.ndarray) -> None:
        self.inputs: Frames | Numbers
        if reads_tables(self.estimator):
            self.inputs = Frames(self.encoder, filling)
        else:
            numbers = Numbers.fit(X, self.encoder.layout, standardise=False)
            self.inputs = replace(numbers, typical=filling)
        estimator, rng = seeded_clone(self.estimator, self.seed), np.random.default_rng(self.seed)
        inputs, labels = self._inputs(X), self.classes[y]
        self.model = fit_weighted(estimator, inputs, labels, weight / weight.mean(), rng)

    def _log_probabilities(self, inputs: Any) -> np.ndarray:
        if hasattr(self.model, "predict_proba"):
            return np.asarray(np.log(self.model.predict_proba(inputs) + _LEAST_PROBABILITY))
        if hasattr(self.model, "decision_function"):
            values = self.model.decision_function(inputs)
            values = values if values.ndim == 2 else np.outer(values, [0, 1])
        else:
            values = 1.0 * (self.model.predict(inputs)[:, None] == self.model.classes_)
        return np.asarray(log_softmax(values, axis=1))

    def _inputs(self, X: np.ndarray) -> Any:
        """Columns and categories that the training rows lacked count as gaps."""
        X = np.where(self.empty, np.nan, X)
        for j, codes in self.seen.items():
            X[~np.isin(X[:, j], codes), j] = np.nan
        return self.inputs(X)
