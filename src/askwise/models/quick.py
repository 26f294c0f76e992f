"""A rough model in a fraction of a second, for steering rather than for predicting."""

import lightgbm
import numpy as np
from joblib import effective_n_jobs
from scipy.special import softmax

from askwise.table import Layout, folds

MAX_ROWS = 15_000
FOLDS = 3
TREES = 30


def quick_probabilities(
    X: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    n_classes: int,
    rng: np.random.Generator,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Class probabilities for every row, from small boosted trees that never saw that row."""
    prior = np.log(np.bincount(y, minlength=n_classes) + 0.5)
    scores = np.tile(prior, (len(y), 1))
    fold = folds(y, FOLDS, rng)
    for number in range(FOLDS):
        train = rng.permutation(np.flatnonzero(fold != number))[:MAX_ROWS]
        test = fold == number
        if len(train) < 10:
            continue
        start = (
            np.tile(prior, (len(train), 1))
            if n_classes > 2
            else np.full(len(train), prior[1] - prior[0])
        )
        data = lightgbm.Dataset(
            X[train],
            y[train],
            init_score=start,
            categorical_feature=np.flatnonzero(layout.categorical).tolist(),
        )
        settings = {
            "objective": "multiclass" if n_classes > 2 else "binary",
            "num_class": n_classes if n_classes > 2 else 1,
            "learning_rate": 0.2,
            "num_leaves": 8,
            "min_data_in_leaf": 5,
            "lambda_l2": 5.0,
            "feature_fraction": 0.5,
            "max_bin": 31,
            "verbose": -1,
            "deterministic": True,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "num_threads": effective_n_jobs(n_jobs),
        }
        booster = lightgbm.train(settings, data, TREES)
        raw = booster.predict(X[test], raw_score=True, num_threads=effective_n_jobs(n_jobs))
        scores[test, -(n_classes if n_classes > 2 else 1) :] += np.reshape(raw, (test.sum(), -1))
    return np.asarray(softmax(scores, axis=1))
