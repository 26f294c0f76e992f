"""The margin of every row with every donor's values in its gaps, by the quickest exact route."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC

from askwise.models.inputs import Numbers
from askwise.strategies.mdis.classifier import Classifier
from askwise.strategies.mdis.density import near_rounding_edge
from askwise.strategies.mdis.donors import Block
from askwise.strategies.mdis.shortcuts import Linear, Parts, Polynomial, Radial, Shortcut

# Exact types only: a subclass may decide in its own way.
_LINEAR = LogisticRegression, LinearSVC, RidgeClassifier, SGDClassifier, LinearDiscriminantAnalysis
_KERNELS = {"linear": Linear, "poly": Polynomial, "rbf": Radial}
# Scaling a column at a time gives the same before and after values are swapped.
_SCALERS = StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler
_SUBSTITUTED_CELLS = 2**20  # at a time


def donor_margins(classifier: Classifier) -> Callable[[Block], np.ndarray]:
    """A function that gives a block's margins, one for each pair of row and donor."""
    model, numbers = classifier.model, classifier.learner.inputs
    *scalers, last = [step for _, step in model.steps] if type(model) is Pipeline else [model]
    kind = _shortcut_for(last)
    scaled_only = all(type(scaler) in _SCALERS for scaler in scalers)
    if kind is None or not scaled_only or not isinstance(numbers, Numbers):
        return partial(substitute, classifier)

    def seen_by_model(X: np.ndarray) -> np.ndarray:
        Z = numbers(X)
        for scaler in scalers:
            Z = scaler.transform(Z)
        return np.asarray(Z)

    shortcut = kind(last, lambda: seen_by_model(classifier.training))

    def quick_margins(block: Block) -> np.ndarray:
        gaps = block.gaps.take(numbers.one_hot.source, axis=1)
        parts = Parts(seen_by_model(block.X), gaps, seen_by_model(block.donors), block.pairs)
        margins = shortcut.margins(parts, classifier.contrasts(block.label))
        if shortcut.error:
            doubtful = near_rounding_edge(margins, shortcut.error)
            margins[doubtful] = substitute(classifier, block, doubtful)
        return margins

    return quick_margins


def substitute(
    classifier: Classifier, block: Block, which: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Margins found by filling in the rows and asking the model, for all pairs or for some."""
    pairs = np.flatnonzero(block.pairs)[which]
    margins = np.empty(len(pairs))
    step = max(1, _SUBSTITUTED_CELLS // classifier.learner.inputs.width)
    for start in range(0, len(pairs), step):
        rows, donors = np.divmod(pairs[start : start + step], len(block.donors))
        filled = np.where(block.gaps[rows], block.donors[donors], block.X[rows])
        margins[start : start + step] = classifier.margins(filled, block.label)
    return margins


def _shortcut_for(model: Any) -> type[Shortcut] | None:
    if type(model) in (SVC, NuSVC):
        return _KERNELS.get(model.kernel)
    return Linear if type(model) in _LINEAR else None
