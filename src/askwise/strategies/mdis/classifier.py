"""The classifier that a strategy fits on complete rows, and the margins that it gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin, OutlierMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, NuSVC

from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.models.adapter import Adapter, Fitted
from askwise.models.base import TableClassifier
from askwise.models.capabilities import reads_tables
from askwise.models.inputs import Frames, Numbers, typical_values
from askwise.models.logistic import logistic_regression
from askwise.text import listed

_BUILT_IN = {"logistic": lambda: logistic_regression(max_iter=1000), "svm": SVC}
_LEAST_PROBABILITY = 1e-12  # keeps a logarithm finite


def resolve_estimator(estimator: Any) -> Any:
    """The estimator that a name stands for, or the given one if it can give margins."""
    if isinstance(estimator, str) and estimator in _BUILT_IN:
        return _BUILT_IN[estimator]()
    scores = hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")
    if isinstance(estimator, type | OutlierMixin | DensityMixin) or not (
        scores and hasattr(estimator, "get_params")
    ):
        raise AskwiseError(
            f"The estimator must be one of {listed(_BUILT_IN)}, or an instance of a scikit-learn "
            f"classifier with decision_function or predict_proba; got {estimator!r}."
        )
    return estimator


def weka_estimator(name: str) -> Pipeline:
    """Weka's defaults for "logistic" (hardly any penalty) or "svm" (which can underfit badly)."""
    if name == "logistic":
        return make_pipeline(StandardScaler(), logistic_regression(alpha=2e-8, max_iter=1000))
    if name == "svm":
        return make_pipeline(MinMaxScaler(), SVC(C=1.0, gamma=0.01))
    raise AskwiseError(f"The preset is for 'logistic' or 'svm'; got {name!r}.")


def adapter_for(estimator: Any, state: State) -> Adapter:
    """The paper's classifiers take no gaps, so only askwise's own models are given any."""
    model, X, layout = resolve_estimator(estimator), state.X, state.layout
    inputs: Numbers | Frames
    if state.encoder is None or not reads_tables(model):
        inputs = Numbers.fit(X, layout, standardise=isinstance(estimator, str))
    elif isinstance(model, TableClassifier):
        inputs = Frames(state.encoder, np.full(X.shape[1], np.nan))
    else:
        inputs = Frames(state.encoder, typical_values(X, layout))
    return Adapter(model, inputs, state.target, int(state.rng.integers(2**31 - 1)))


@dataclass(frozen=True)
class Classifier(Fitted):
    """A fitted estimator with its margins, and the rows that it was fitted on."""

    training: np.ndarray

    @classmethod
    def fit(cls, adapter: Adapter, X: np.ndarray, y: np.ndarray) -> Self:
        model = adapter.fit(X, y).model
        if isinstance(last := _last_step(model), SVC | NuSVC):
            # Margins need the one-against-one values; the fit is the same either way.
            last.decision_function_shape, last.break_ties = "ovo", False
        return cls(adapter, model, X)

    def refit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """A fresh copy, fitted on other rows."""
        return self.fit(self.adapter, X, y)

    @cached_property
    def known(self) -> np.ndarray:
        """For each class of the table, whether the classifier has seen it."""
        return np.isin(self.adapter.labels, self.model.classes_)

    def right(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Which rows it classifies correctly, with the mean or mode in each gap."""
        return np.asarray(self.predict(X) == y)

    def margins(self, X: np.ndarray, label: int) -> np.ndarray:
        """By how much the class `label` beats its strongest rival in each row."""
        return np.asarray((self._outputs(X) @ self.contrasts(label)).min(axis=1))

    def contrasts(self, label: int) -> np.ndarray:
        """Turns the model's outputs into the lead of `label` over each rival: outputs by rivals."""
        n_classes = len(self.model.classes_)
        own = np.flatnonzero(self.model.classes_ == self.adapter.labels[label])[0]
        if n_classes == 2 and hasattr(self.model, "decision_function"):
            return np.array([[1.0 if own else -1.0]])
        if isinstance(_last_step(self.model), SVC | NuSVC):
            first, second = np.triu_indices(n_classes, 1)
            contests = np.flatnonzero((first == own) | (second == own))
            contrasts = np.zeros((len(first), len(contests)))
            contrasts[contests, np.arange(len(contests))] = np.where(first[contests] == own, 1, -1)
            return contrasts
        each = np.eye(n_classes)
        return np.delete(each[:, [own]] - each, own, axis=1)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        inputs = self.adapter.inputs(X)
        if hasattr(self.model, "decision_function"):
            return np.reshape(self.model.decision_function(inputs), (len(X), -1))
        return np.log(np.maximum(self.model.predict_proba(inputs), _LEAST_PROBABILITY))


def _last_step(model: Any) -> Any:
    """The estimator that makes the decisions inside pipelines and parameter searches."""
    if isinstance(model, Pipeline):
        return _last_step(model.steps[-1][1])
    return _last_step(model.best_estimator_) if hasattr(model, "best_estimator_") else model
