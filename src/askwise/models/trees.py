"""The boosted-trees member."""

from dataclasses import dataclass
from typing import Self

import lightgbm
import numpy as np

from askwise.models.storage import storable
from askwise.table import Layout


@storable
@dataclass
class Trees:
    """LightGBM on the values as they are."""

    layout: Layout
    n_classes: int
    n_rounds: int
    seed: int

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        copies = len(y) / len(np.unique(groups))
        binary = self.n_classes == 2
        settings = {
            "objective": "binary" if binary else "multiclass",
            "num_class": 1 if binary else self.n_classes,
            "learning_rate": min(0.3, 8 / self.n_rounds),
            "num_leaves": 12,
            "min_data_in_leaf": round(4 * copies),
            "lambda_l2": 3 * copies,
            "feature_fraction": 0.4,
            "max_bin": 63,
            "seed": self.seed,
            "num_threads": 1,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbose": -1,
        }
        data = lightgbm.Dataset(
            X,
            y,
            weight=weight,
            init_score=offset[:, 1] - offset[:, 0] if binary else offset,
            categorical_feature=np.flatnonzero(self.layout.categorical).tolist(),
        )
        self.booster = lightgbm.train(settings, data, self.n_rounds)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        raw = np.asarray(self.booster.predict(X, raw_score=True, num_threads=1))
        return raw[:, None] * [-0.5, 0.5] if self.n_classes == 2 else raw
