"""Rough models in a fraction of a second, for steering and weighting rather than predicting."""

from collections.abc import Callable, Iterator
from typing import Any

import lightgbm
import numpy as np
from joblib import cpu_count, effective_n_jobs
from scipy.special import expit, softmax

from askwise.data import Layout, folds
from askwise.models.cross_fitting import log_prior

MAX_ROWS = 10_000
TREES = 20
_SETTINGS = {
    "learning_rate": 0.3,
    "max_delta_step": 4.0,  # a rare class would otherwise overshoot
    "num_leaves": 8,
    "min_data_in_leaf": 5,
    "min_data_per_group": 10,
    "lambda_l2": 3.0,
    "feature_fraction": 0.5,
    "max_bin": 31,
    "bin_construct_sample_cnt": 3000,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "verbose": -1,
}
# A selection may turn on the class and a value together, so every tree sees both.
_FOR_CHANCES = {"feature_fraction": 1.0, "min_data_in_leaf": 20, "num_threads": 1}


def pilot_probabilities(
    X: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    n_classes: int,
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Class probabilities for every row, from small boosted trees that never saw that row."""
    scores = np.empty((len(y), n_classes))
    # On a cluster, joblib counts every worker's threads.
    settings = {"num_threads": min(effective_n_jobs(n_jobs), cpu_count())}
    for train, test in _splits(y, np.ones(len(y), dtype=bool), rng):
        score = _boost(X[train], y[train], layout.categorical, n_classes, settings)
        scores[test] = score(X[test])
    return np.asarray(softmax(scores, axis=1))


def propensity_by_class(
    X: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    n_classes: int,
    picked: np.ndarray,
    pool: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each row's chance of being `picked` had it been of each class, learnt from the `pool`."""
    likely = pilot_probabilities(X, y, layout, n_classes, rng, n_jobs=1)
    categorical = np.append(layout.categorical, [True, False, False])

    def described(rows: np.ndarray, label: Any) -> np.ndarray:
        values, labels = X[rows], np.broadcast_to(label, len(rows))
        return np.c_[values, labels, likely[rows, labels], np.isnan(values).sum(axis=1)]

    chances = np.empty((len(y), n_classes))
    picked = picked.astype(int)
    for train, test in _splits(picked, pool, rng):
        score = _boost(described(train, y[train]), picked[train], categorical, 2, _FOR_CHANCES)
        for label in range(n_classes):
            chances[test, label] = expit(score(described(test, label)) @ [-1, 1])
    return chances


def _splits(
    y: np.ndarray, usable: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test positions. A long table gets fewer folds, and a sample of each."""
    n_folds = 2 if usable.sum() > 2 * MAX_ROWS else 3
    fold = folds(y, n_folds, rng)
    for number in np.unique(fold):
        train = rng.permutation(np.flatnonzero(usable & (fold != number)))[:MAX_ROWS]
        yield train, np.flatnonzero(fold == number)


def _boost(
    X: np.ndarray, y: np.ndarray, categorical: np.ndarray, n_classes: int, settings: dict[str, Any]
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from values to class scores."""
    prior = log_prior(y, n_classes)
    if len(np.unique(y)) < 2:
        return lambda values: np.tile(prior, (len(values), 1))
    binary = n_classes == 2
    start = np.full(len(y), prior[1] - prior[0]) if binary else np.tile(prior, (len(y), 1))
    task = {"objective": "binary"} if binary else {"objective": "softmax", "num_class": n_classes}
    columns = np.flatnonzero(categorical).tolist()
    data = lightgbm.Dataset(X, y, init_score=start, categorical_feature=columns)
    booster = lightgbm.train(_SETTINGS | task | settings, data, TREES)

    def score(values: np.ndarray) -> np.ndarray:
        raw = booster.predict(values, raw_score=True, num_threads=settings["num_threads"])
        return np.asarray(prior + (np.outer(np.asarray(raw), [0, 1]) if binary else raw))

    return score
