"""The pilot and propensity models: quick, cross-fitted models of the phase-one data."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import cpu_count, effective_n_jobs

from askwise.data import Target, folds
from askwise.design.state import State
from askwise.models.boosting import BoostedTrees
from askwise.models.cross_fitting import fit_plain
from askwise.models.gap import GapEnsemble

_MOST_ROWS = 10_000
_TREES = 20
_MOST_ENSEMBLE_CELLS = 300_000
_SCATTERED = 0.1  # the share of gaps, in the columns that have values, from which trees do badly
_SETTINGS: dict[str, Any] = {
    "learning_rate": 0.3,
    "max_delta_step": 4.0,  # a rare class would otherwise overshoot
    "num_leaves": 8,
    "min_data_in_leaf": 5,
    "min_data_per_group": 10,
    "lambda_l2": 3.0,
    "feature_fraction": 0.5,
    "max_bin": 31,
    "bin_construct_sample_cnt": 3000,
}
# A selection may turn on the stratum and a value together, so every tree sees both.
_FOR_PROPENSITY = {"feature_fraction": 1.0, "min_data_in_leaf": 20}
_FOR_GAINS: dict[str, Any] = _SETTINGS | {"learning_rate": 0.1, "num_leaves": 4}


def pilot_probabilities(state: State, rng: np.random.Generator) -> np.ndarray:
    """Each row's predicted probability of each stratum, from a model that never saw its group.

    Returns:
        An array of shape (n_rows, n_strata).
    """
    strata = Target.of_classes(state.target.n_strata)
    return _cross_fitted(state, state.strata, strata, rng)


def pilot_means(state: State, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's prediction of the numbers `y`, from a model that never saw its group."""
    centre, scale = y.mean(), y.std() or 1.0
    standardised = _cross_fitted(
        state, (y - centre) / scale, Target.of_numbers((y - centre) / scale), rng
    )
    return np.asarray(centre + scale * standardised[:, 0])


def propensity_by_stratum(state: State, picked: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Each row's probability of being `picked` had it been of each stratum, learnt from the `pool`.

    Args:
        state: The rows.
        picked: Mask of the rows that were picked.
        pool: Mask of the rows that could have been.

    Returns:
        An array of shape (n_rows, n_strata).
    """
    rng, X, strata = np.random.default_rng(state.seed), state.X_first, state.strata
    likely = pilot_probabilities(state, rng)
    categorical = np.append(state.layout.categorical, True)

    def described(rows: np.ndarray, stratum: Any) -> np.ndarray:
        values, own = X[rows], np.broadcast_to(stratum, len(rows))
        return np.c_[values, own, likely[rows, own], np.isnan(values).sum(axis=1)]

    propensity, picked = np.empty(likely.shape), picked.astype(int)
    for train, test in _splits(picked, state.groups, pool, rng):
        inputs = described(train, strata[train])
        predict = _fit(inputs, picked[train], Target.of_classes(2), categorical, _FOR_PROPENSITY)
        for stratum in range(likely.shape[1]):
            propensity[test, stratum] = predict(described(test, stratum))[:, 1]
    return propensity


def split_gains(state: State, predictions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How much the splits on each feature lower the loss of small trees, shape (n_features,).

    The bought rows are fitted on top of the pilot's `predictions`. Where phase one already has
    values of the columns for sale, a fit to it counts too.
    """
    if state.target.numeric:
        centre, scale = state.y.mean(), state.y.std() or 1.0
        y, prior, scores = (state.y - centre) / scale, np.zeros(1), (predictions - centre) / scale
    else:
        y, prior = state.y, _log_counts(state.y, state.target)
        scores = np.log(predictions + 1e-3) + state.design.offsets

    def gains(X: np.ndarray, rows: np.ndarray, offset: np.ndarray) -> np.ndarray:
        loss, categorical = state.target.loss, state.layout.categorical
        trees = BoostedTrees.fit(X[rows], y[rows], loss, offset, categorical, 60, **_FOR_GAINS)
        return trees.booster.feature_importance("gain")

    total = np.zeros(state.X.shape[1])
    if len(bought := rng.permutation(np.flatnonzero(state.filled.any(axis=1)))[:_MOST_ROWS]) > 1:
        total += gains(state.X, bought, scores[bought])
    if (state.open_first.any(axis=0) & ~np.isnan(state.X_first).all(axis=0)).any():
        total += gains(state.X_first, rng.permutation(len(y))[:_MOST_ROWS], prior)
    return total


def _log_counts(y: np.ndarray, target: Target) -> np.ndarray:
    return np.asarray(np.log(np.bincount(y, minlength=target.n_outputs) + 0.5))


def _cross_fitted(
    state: State, y: np.ndarray, target: Target, rng: np.random.Generator
) -> np.ndarray:
    """Trees predict records with scattered gaps poorly, so a small table of them gets the default
    model at its least effort."""
    X, predictions = state.X_first, np.empty((len(y), target.n_outputs))
    if X.size <= _MOST_ENSEMBLE_CELLS and _scattered(X):
        ensemble = GapEnsemble(state.layout, target, 0.1, int(rng.integers(2**31)), state.n_jobs)
        fitted = fit_plain(ensemble, X, y, target, state.groups)
        return target.loss.predictions(fitted.held_out_scores(X, np.arange(len(y))))
    # On a cluster, joblib counts every worker's threads.
    threads = {"num_threads": min(effective_n_jobs(state.n_jobs), cpu_count())}
    for train, test in _splits(state.strata, state.groups, np.ones(len(y), dtype=bool), rng):
        predict = _fit(X[train], y[train], target, state.layout.categorical, threads)
        predictions[test] = predict(X[test])
    return predictions


def _scattered(X: np.ndarray) -> bool:
    gaps = np.isnan(X).mean(axis=0)
    return bool(np.sum(gaps[gaps < 1]) > _SCATTERED * np.sum(gaps < 1))


def _splits(
    strata: np.ndarray, groups: np.ndarray, usable: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test positions. A long table gets fewer folds, and a sample of each."""
    fold = folds(strata, 2 if usable.sum() > 2 * _MOST_ROWS else 3, rng, groups)
    for number in np.unique(fold):
        train = rng.permutation(np.flatnonzero(usable & (fold != number)))[:_MOST_ROWS]
        yield train, np.flatnonzero(fold == number)


def _fit(
    X: np.ndarray, y: np.ndarray, target: Target, categorical: np.ndarray, settings: dict[str, Any]
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from values to predictions. A number must have a mean of about 0."""
    loss, start = target.loss, np.zeros(1) if target.numeric else _log_counts(y, target)
    if len(np.unique(y)) < 2:
        return lambda values: loss.predictions(np.tile(start, (len(values), 1)))
    trees = BoostedTrees.fit(X, y, loss, start, categorical, _TREES, **_SETTINGS | settings)
    return lambda values: loss.predictions(start + trees.scores(values))
