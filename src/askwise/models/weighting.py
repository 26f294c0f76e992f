"""Fitting any scikit-learn estimator with row weights and groups."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFECV
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from askwise.models.capabilities import parts, predictors

_BOOSTERS = AdaBoostClassifier, AdaBoostRegressor
_UNROUTABLE = *_BOOSTERS, TargetEncoder  # these fail while metadata routing is on
_DEFAULT_FOLDS = 5  # as in scikit-learn
_SURELY_KEPT = 0.75  # the quantile of the weights from which a subsample keeps every row


def fit_weighted(
    estimator: Any,
    X: Any,
    y: np.ndarray,
    weight: np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
) -> Any:
    """Fit the estimator itself, whose settings may change, so that each row counts by its weight.

    The weights reach every predictor inside it, and a search's scorers. If one of the predictors
    takes none, the estimator gets a sample drawn by the weights.
    """
    last, prefix = estimator, ""
    while isinstance(last, Pipeline):
        name, last = last.steps[-1]
        prefix += f"{name}__"
    weights, routed = {}, False
    if _uses_weights_itself(last):
        weights = {f"{prefix}sample_weight": weight}
    elif _can_route_weights(estimator):
        weights, routed = {"sample_weight": weight}, True
    if np.allclose(weight, 1):
        weights, routed = {}, False
    elif not weights:
        rows = _sample(estimator, y, weight, rng)
        X, y = X.iloc[rows] if hasattr(X, "iloc") else X[rows], y[rows]
        groups = None if groups is None else groups[rows]
    if groups is not None:
        _keep_groups_together(estimator, y, groups)
    with config_context(enable_metadata_routing=routed):
        if routed:
            _request_weights(estimator)
        return estimator.fit(X, y, **weights)


def _uses_weights_itself(estimator: Any) -> bool:
    """Whether it takes weights, and does not merely hand them to the estimators inside it."""
    simple = isinstance(estimator, _BOOSTERS) or predictors(estimator) == [estimator]
    return simple and bool(has_fit_parameter(estimator, "sample_weight"))


def _can_route_weights(estimator: Any) -> bool:
    """Whether metadata routing can take weights to every predictor inside it."""
    return not any(isinstance(part, _UNROUTABLE) for part in parts(estimator)) and all(
        has_fit_parameter(part, "sample_weight") and hasattr(part, "set_fit_request")
        for part in predictors(estimator)
    )


def _request_weights(estimator: Any) -> None:
    """Predictors and scorers ask for the weights, and transformers decline them."""
    for part in parts(estimator):
        for method in ("fit", "score"):
            request = getattr(part, f"set_{method}_request", None)
            if request and "sample_weight" in request.__signature__.parameters:
                request(sample_weight=hasattr(part, "predict"))
        if isinstance(part, RFECV) and part.scoring is None:  # its own default asks for no weights
            part.scoring = "accuracy" if is_classifier(part) else "r2"
        if hasattr(part, "scoring") and hasattr(part, "cv"):
            part.scoring = _weighted_scoring(part.scoring)


def _weighted_scoring(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted_scoring(scorer) for name, scorer in scoring.items()}
    scorer = get_scorer(scoring)
    if hasattr(scorer, "set_score_request"):
        takes = "sample_weight" in get_routing_for_object(scorer).score.requests
        return scorer.set_score_request(sample_weight=True) if takes else scorer
    return scorer


def _sample(estimator: Any, y: np.ndarray, weight: np.ndarray, rng: np.random.Generator) -> Any:
    """Row positions, each as often as its weight says, rounded at random. No class drops out.

    Where the estimator has folds of its own, no row comes twice, or it would be judged by itself.
    """
    if any(hasattr(part, "cv") for part in parts(estimator)):
        copies = rng.random(len(y)) < weight / np.quantile(weight, _SURELY_KEPT)
    else:
        copies = np.floor(weight / weight.mean() + rng.random(len(y)))
    if is_classifier(estimator):
        firsts = np.unique(y, return_index=True)[1]
        copies[firsts] = np.maximum(copies[firsts], 1)
    return np.repeat(np.arange(len(y)), copies.astype(int))


def _keep_groups_together(estimator: Any, y: np.ndarray, groups: np.ndarray) -> None:
    """Replace the folds of each part that sees all the rows by folds of whole groups."""
    if isinstance(estimator, Pipeline):
        _keep_groups_together(estimator.steps[-1][1], y, groups)
    elif isinstance(estimator, VotingClassifier | VotingRegressor):
        for _, member in estimator.estimators:
            _keep_groups_together(member, y, groups)
    elif hasattr(estimator, "cv"):
        cv, n_groups = estimator.cv, len(np.unique(groups))
        needs_groups = get_routing_for_object(cv).consumes("split", ["groups"])
        if n_groups < 2 or (n_groups == len(y) and not needs_groups):
            return
        wanted = cv if isinstance(cv, int) else getattr(cv, "n_splits", _DEFAULT_FOLDS)
        splitter = StratifiedGroupKFold if is_classifier(estimator) else GroupKFold
        estimator.cv = list(splitter(min(wanted, n_groups)).split(y, y, groups))
