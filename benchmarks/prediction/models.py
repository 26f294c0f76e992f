"""The models of the prediction benchmark, each at its defaults."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from askwise import GapClassifier, LearnPPMFClassifier
from askwise.data import Layout, Schema, Standardizer

# IterativeImputer regresses every column on all the others, which takes hours on 617 columns.
WIDE, NEAREST_COLUMNS = 100, 30


class _Standardize(TransformerMixin, BaseEstimator):
    """Standardised numbers and one-hot categories, with the gaps left in for an imputer."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def fit(self, X: np.ndarray, y: object = None) -> "_Standardize":
        self.standardizer_ = Standardizer.fit(X, self.layout)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.standardizer_.transform(X)


def _iterative(layout: Layout, seed: int) -> Any:
    nearest = NEAREST_COLUMNS if len(layout.levels) > WIDE else None
    return make_pipeline(
        IterativeImputer(n_nearest_features=nearest, random_state=seed),
        HistGradientBoostingClassifier(random_state=seed),
    )


def _lightgbm(layout: Layout, seed: int) -> Any:
    categories = np.flatnonzero(layout.categorical).tolist()
    return LGBMClassifier(random_state=seed, n_jobs=1, verbose=-1, categorical_column=categories)


def _own(classifier: Callable[..., Any], layout: Layout, seed: int) -> Any:
    categories = [f"x{j}" for j in np.flatnonzero(layout.categorical)]
    return classifier(schema=Schema(categorical=categories), random_state=seed)


Builder = Callable[[Layout, int], Any]
PEERS: dict[str, Builder] = {
    "mean + logistic": lambda layout, _: make_pipeline(
        _Standardize(layout), SimpleImputer(), LogisticRegression()
    ),
    "kNN + SVM": lambda layout, _: make_pipeline(_Standardize(layout), KNNImputer(), SVC()),
    "iterative + boosting": _iterative,
    "forest": lambda _, seed: RandomForestClassifier(random_state=seed),
    "LightGBM": _lightgbm,
}
OURS = "GapClassifier"
EFFORTS = {f"effort {effort:g}": effort for effort in (0.1, 0.3, 3.0)}
MODELS: dict[str, Builder] = {
    **PEERS,
    "Learn++.MF": partial(_own, LearnPPMFClassifier),
    OURS: partial(_own, GapClassifier),
    **{name: partial(_own, partial(GapClassifier, effort)) for name, effort in EFFORTS.items()},
}
