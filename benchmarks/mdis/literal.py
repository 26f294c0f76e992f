"""MDIS as its definition reads, one row at a time: the oracle of the tests and the speed peer."""

from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC


def margins(model: Any, rows: np.ndarray, label: Any) -> np.ndarray:
    """The lead of `label` in each row. An SVC must have `decision_function_shape="ovo"`."""
    own = list(model.classes_).index(label)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(rows)
    else:
        scores = np.log(np.maximum(model.predict_proba(rows), 1e-12))
    if scores.ndim == 1:
        return np.asarray(scores if own == 1 else -scores)
    if isinstance(model[-1] if isinstance(model, Pipeline) else model, SVC | NuSVC):
        n = len(model.classes_)
        duels = [(a, b) for a in range(n) for b in range(a + 1, n)]
        leads = [
            s if a == own else -s
            for s, (a, b) in zip(scores.T, duels, strict=True)
            if own in (a, b)
        ]
        return np.asarray(np.min(leads, axis=0))
    return np.asarray(scores[:, own] - np.delete(scores, own, axis=1).max(axis=1))


def filled_from(row: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """A copy of the row for each candidate that has all that it lacks."""
    gaps = np.isnan(row)
    return np.where(gaps, candidates[~np.isnan(candidates[:, gaps]).any(axis=1)], row)


def chance_of_error(values: np.ndarray, cut: float = 0.0) -> float:
    values = np.round(values / 0.01) * 0.01
    bandwidth = max((values.max() - values.min()) / np.sqrt(len(values)), 0.01 / 6)
    return float(ndtr((cut - values) / bandwidth).mean())


def scores(
    model: Any,
    X: np.ndarray,
    y: np.ndarray,
    candidates: np.ndarray,
    k: int = 10,
    multiplier: float = 2.0,
    odds: bool = False,
) -> np.ndarray:
    """Fit `model` on the complete rows and score the others, with donors from `candidates`."""
    complete = ~np.isnan(X).any(axis=1)
    model.fit(X[complete], y[complete])
    b = min(0.5 + k / (multiplier * complete.sum()), 0.95)
    result = np.full(len(X), np.nan)
    for row in np.flatnonzero(~complete):
        values = margins(model, filled_from(X[row], candidates), y[row])
        P = chance_of_error(np.exp(values), cut=1.0) if odds else chance_of_error(values)
        result[row] = P * (1 - P) / ((1 - 2 * b) * P + b**2)
    return result
