"""The peers of the prediction benchmarks, each at its defaults."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from askwise.data import Layout, Standardizer, hide_cells

Builder = Callable[[Layout, int], Any]  # from a table's layout and a seed to an unfitted model

# IterativeImputer regresses every column on all the others, which takes hours on 617 columns.
WIDE, NEAREST_COLUMNS = 99, 30
MASKED_SHARES = (0.0, 0.15, 0.3, 0.45)  # hidden in each of the four copies


class _Standardize(TransformerMixin, BaseEstimator):
    """Standardised numbers and one-hot categories, with the gaps left in for an imputer."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def fit(self, X: np.ndarray, y: object = None) -> "_Standardize":
        self.standardizer_ = Standardizer.fit(X, self.layout)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.standardizer_.transform(X)


class _OnMaskedCopies:
    """A model trained on four copies of the table, with cells hidden at random."""

    def __init__(self, builder: Builder, layout: Layout, seed: int) -> None:
        self.model, self.seed = builder(layout, seed), seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Any:
        rng = np.random.default_rng(self.seed)
        copies = [hide_cells(X, share, rng) for share in MASKED_SHARES]
        return self.model.fit(np.vstack(copies), np.tile(y, len(copies)))


def _imputing(imputer: type, model: type, layout: Layout, seed: int) -> Any:
    settings = {"n_jobs": 1, "verbose": -1} if model is LGBMRegressor else {}
    return make_pipeline(_Standardize(layout), imputer(), model(**settings))


def _iterative(model: type, layout: Layout, seed: int) -> Any:
    nearest = NEAREST_COLUMNS if len(layout.levels) > WIDE else None
    imputer = IterativeImputer(n_nearest_features=nearest, random_state=seed)
    return make_pipeline(imputer, model(random_state=seed))


def _lightgbm(model: type, layout: Layout, seed: int) -> Any:
    categories = np.flatnonzero(layout.categorical).tolist()
    return model(random_state=seed, n_jobs=1, verbose=-1, categorical_column=categories)


def _catboost(model: type, layout: Layout, seed: int) -> Any:
    categories = np.flatnonzero(layout.categorical).tolist()

    def with_whole_codes(X: np.ndarray) -> pd.DataFrame:
        """CatBoost takes categories as whole numbers, so a gap becomes one more category."""
        frame = pd.DataFrame(X).fillna(dict.fromkeys(categories, -1))
        return frame.astype(dict.fromkeys(categories, int))

    quiet = {"verbose": False, "allow_writing_files": False}
    catboost = model(cat_features=categories, random_seed=seed, thread_count=1, **quiet)
    return make_pipeline(FunctionTransformer(with_whole_codes), catboost)


CATBOOST, MASKED_CATBOOST = "CatBoost", "CatBoost, masked"
CLASSIFIERS: dict[str, Builder] = {
    "mean + logistic": partial(_imputing, SimpleImputer, LogisticRegression),
    "kNN + SVM": partial(_imputing, KNNImputer, SVC),
    "iterative + boosting": partial(_iterative, HistGradientBoostingClassifier),
    "forest": lambda _, seed: RandomForestClassifier(random_state=seed),
    "LightGBM": partial(_lightgbm, LGBMClassifier),
    CATBOOST: partial(_catboost, CatBoostClassifier),
    MASKED_CATBOOST: partial(_OnMaskedCopies, partial(_catboost, CatBoostClassifier)),
}
REGRESSORS: dict[str, Builder] = {
    "mean + ridge": partial(_imputing, SimpleImputer, Ridge),
    "kNN + LightGBM": partial(_imputing, KNNImputer, LGBMRegressor),
    "iterative + boosting": partial(_iterative, HistGradientBoostingRegressor),
    "forest": lambda _, seed: RandomForestRegressor(random_state=seed),
    CATBOOST: partial(_catboost, CatBoostRegressor),
}
