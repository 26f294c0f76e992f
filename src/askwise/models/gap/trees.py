"""The boosted-trees member, which finds thresholds, rare categories and gaps that carry signal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import lightgbm
import numpy as np

from askwise.data import Layout

TOTAL_RATE = 9.0  # the learning rate times the number of rounds
SPLIT_SHARE = 0.2  # of the columns, that one split chooses from


@dataclass
class Trees:
    """LightGBM on the values as they are. Further columns after the layout's hold numbers."""

    layout: Layout
    n_classes: int
    n_rounds: int
    growth: float  # 1 for a short table; a longer one bears larger, greedier trees
    column_share: float  # that one tree may use
    seed: int
    n_fits: int = 1  # whose trees the booster holds

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        data = lightgbm.Dataset(
            X,
            y,
            weight=weight,
            init_score=offset[:, 1] - offset[:, 0] if self.n_classes == 2 else offset,
            categorical_feature=np.flatnonzero(self.layout.categorical).tolist(),
        )
        settings = self._settings(copies=len(y) // len(np.unique(groups)))
        self.booster = lightgbm.train(settings, data, self.n_rounds)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        raw = np.asarray(self.booster.predict(X, raw_score=True, num_threads=1)) / self.n_fits
        return raw[:, None] * [-0.5, 0.5] if self.n_classes == 2 else raw

    def averaged(self, fits: Sequence[Self]) -> Self:
        """LightGBM cannot join boosters, but its text format is a header and a list of trees."""
        texts = [fit.booster.model_to_string() for fit in fits]
        trees = "".join(text[text.index("Tree=0") : text.index("end of trees")] for text in texts)
        header = texts[0][: texts[0].index("feature_infos=")]
        # The rest of the header is optional, or holds each column's extremes, which are private.
        blank = " ".join(["none"] * self.booster.num_feature())
        text = f"{header}feature_infos={blank}\n\n{trees}end of trees\n"
        joined = replace(self, n_fits=len(fits))
        joined.booster = lightgbm.Booster(model_str=text)
        return joined

    def _settings(self, copies: int) -> dict[str, Any]:
        """Sizes that count rows are multiplied by how many `copies` each row has."""
        binary = self.n_classes == 2
        split_share = min(SPLIT_SHARE * self.growth**0.4, 0.5)
        return {
            "objective": "binary" if binary else "multiclass",
            "num_class": 1 if binary else self.n_classes,
            "learning_rate": min(TOTAL_RATE * self.growth**0.2 / self.n_rounds, 0.4),
            "num_leaves": int(20 * self.growth**0.25),
            "max_depth": int(6 * self.growth**0.15),
            "min_data_in_leaf": 3 * copies,
            "lambda_l2": 1,
            "min_gain_to_split": 0.2,
            "feature_fraction": self.column_share,
            "feature_fraction_bynode": min(split_share / self.column_share, 1),
            "max_bin": int(63 * self.growth**0.33),
            "max_cat_to_onehot": 16,
            "min_data_per_group": 10 * copies,
            "cat_smooth": 5 * copies,
            "seed": self.seed,
            "num_threads": 1,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbose": -1,
        }
