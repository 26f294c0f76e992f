"""scikit-learn's scorers, applied to predictions that are already made."""

from dataclasses import dataclass
from inspect import isfunction
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from askwise.errors import AskwiseError


def find_scorer(metric: Any) -> tuple[str, Any]:
    """The name and the scorer for a name, a metric function or a scorer. None if there is none."""
    if not (isinstance(metric, str) or isfunction(metric)):
        return ("score", metric) if callable(metric) else (str(metric), None)
    name = metric if isinstance(metric, str) else metric.__name__
    stems = name, name.removesuffix("_score"), name.removesuffix("_loss")
    known = get_scorer_names()
    found = [sign + stem for stem in stems for sign in ("", "neg_") if sign + stem in known]
    return (found[0], get_scorer(found[0])) if found else (name, None)


@dataclass(frozen=True)
class ScorerScore:
    """A scorer with the signature of the functions in `scores`.

    With `positive` it sees that class as 1 and all others as 0. With `classes` it sees the labels.
    """

    scorer: Any
    positive: int | None = None
    classes: np.ndarray | None = None

    def __call__(self, y: np.ndarray, predictions: np.ndarray, weight: np.ndarray | None) -> Any:
        if weight is not None and weight.ndim == 2:
            return np.array([self(y, predictions, one) for one in weight])
        if self.positive is not None:
            own = predictions[:, self.positive]
            y, predictions = (y == self.positive).astype(int), np.c_[1 - own, own]
        model: _Means | _Probabilities = _Means()
        if (n_classes := predictions.shape[1]) > 1:
            model = _Probabilities()
            model.classes_ = np.arange(n_classes) if self.classes is None else self.classes
            y = model.classes_[y]
        try:
            return self.scorer(model, predictions, y, sample_weight=weight)
        except (ValueError, TypeError, AttributeError) as error:
            raise AskwiseError(f"This metric cannot judge this target: {error}") from error


class _Means(RegressorMixin, BaseEstimator):
    """A regressor whose input is its prediction."""

    def predict(self, means: np.ndarray) -> np.ndarray:
        return means.ravel()


class _Probabilities(ClassifierMixin, BaseEstimator):
    """A classifier whose input is its probabilities."""

    classes_: np.ndarray

    def predict(self, probabilities: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities
