"""Any scikit-learn classifier as a member."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn import config_context

from askwise.data import Encoder
from askwise.models.inputs import (
    Frames,
    Numbers,
    imputed,
    reads_tables,
    seeded_clone,
    typical_values,
)
from askwise.models.weighting import fit_weighted

_LEAST_PROBABILITY = 1e-3  # trees and neighbours give exact zeros
_MOST_WEIGHT = 10.0  # times the median


class Borrowed:
    """Gives the estimator what it can take: gaps filled, text as indicators, offsets as weights."""

    def __init__(self, estimator: Any, encoder: Encoder, classes: np.ndarray, seed: int) -> None:
        self.estimator, self.encoder, self.seed = estimator, encoder, seed
        # scikit-learn takes labels such as 1.5 for a regression's.
        fractional = classes.dtype.kind == "f" and (classes % 1).any()
        self.classes = np.arange(len(classes)) if fractional else classes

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
        failures = []
        for inputs in self._forms(X):
            self.inputs = inputs
            try:
                with config_context(assume_finite=False):  # or gaps would pass unnoticed
                    self._fit(X, y, weight)
                    self.scores(np.full((1, X.shape[1]), np.nan))
                return self
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                failures.append(error)
        raise failures[1]  # the first may be only about the gaps

    def scores(self, X: np.ndarray) -> np.ndarray:
        known = self._log_probabilities(self._inputs(X))
        scores = np.full((len(X), len(self.classes)), np.log(_LEAST_PROBABILITY))
        scores[:, (self.model.classes_[:, None] == self.classes).argmax(axis=1)] = known
        return scores

    def _forms(self, X: np.ndarray) -> Iterator[Frames | Numbers]:
        """The ways to hand over the values, best first. Only a trial shows which will do."""
        typical = typical_values(X, self.encoder.layout)
        # Gaps stay where there are some to learn from.
        with_gaps = np.where(np.isnan(X).any(axis=0) & ~self.empty, np.nan, typical)
        if not reads_tables(self.estimator):
            numbers = Numbers.fit(X, self.encoder.layout, standardise=False)
            yield replace(numbers, typical=with_gaps)
            yield numbers
        yield Frames(self.encoder, with_gaps)
        yield Frames(self.encoder, typical)
        # An encoder may take numbers for categories, and then refuses their mean.
        nearest = np.nan_to_num(np.abs(X - typical), nan=np.inf).argmin(axis=0)
        yield Frames(self.encoder, imputed(X[nearest, np.arange(X.shape[1])], typical))

    def _fit(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> None:
        estimator, rng = seeded_clone(self.estimator, self.seed), np.random.default_rng(self.seed)
        # An SVC may be set to score pairs of classes.
        shapes = (name for name in estimator.get_params() if name.endswith("function_shape"))
        estimator.set_params(**dict.fromkeys(shapes, "ovr"))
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
