"""Row weights for any scikit-learn classifier."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def fit_weighted(
    estimator: Any, X: Any, y: np.ndarray, weight: np.ndarray, rng: np.random.Generator
) -> Any:
    """Fit with weights, routed to a pipeline's last step, or on a resample if it takes none."""
    if np.allclose(weight, 1):
        return estimator.fit(X, y)
    last, route = estimator, ""
    while isinstance(last, Pipeline):
        name, last = last.steps[-1]
        route += f"{name}__"
    if has_fit_parameter(last, "sample_weight"):
        return estimator.fit(X, y, **{f"{route}sample_weight": weight})
    rows = _resample(y, weight, rng)
    return estimator.fit(X.iloc[rows] if hasattr(X, "iloc") else X[rows], y[rows])


def _resample(y: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows repeated in proportion to their weights, rounded at random; no class drops out."""
    copies = np.floor(weight / weight.mean() + rng.random(len(y))).astype(int)
    firsts = np.unique(y, return_index=True)[1]
    copies[firsts] = np.maximum(copies[firsts], 1)
    return np.repeat(np.arange(len(y)), copies)
