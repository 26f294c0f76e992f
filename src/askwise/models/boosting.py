"""The one wrapper of LightGBM: boosted trees for any loss, on top of an offset."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import lightgbm
import numpy as np

from askwise.metrics.losses import Loss
from askwise.models.augmentation import Sample
from askwise.models.leaf_tables import LeafTables

_LARGE_BATCH = 1500  # rows, from which building the look-up tables pays
_SETTINGS = {
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "verbose": -1,
}


@dataclass(frozen=True)
class BoostedTrees:
    """Fitted trees. Their scores are what they add to the offset that they were fitted with.

    Attributes:
        booster: The trees.
        n_outputs: The number of classes, or 1 for a number.
        n_fits: How many fits the booster holds, whose scores are averaged.
    """

    booster: lightgbm.Booster
    n_outputs: int
    n_fits: int = 1

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        loss: Loss,
        offset: np.ndarray,
        categorical: np.ndarray,
        n_rounds: int,
        weight: np.ndarray | None = None,
        **settings: Any,
    ) -> Self:
        """Boost for `n_rounds`.

        Args:
            X: Values with NaN for a gap, shape (n_rows, n_columns).
            y: Class positions or numbers, shape (n_rows,).
            loss: What to minimise.
            offset: The scores to start from, shape (n_rows, n_outputs) or (n_outputs,).
            categorical: Mask of the leading columns of `X`, true for category codes.
            n_rounds: The number of trees for each output. Two classes share theirs.
            weight: How much each row counts.
            settings: LightGBM's parameters.
        """
        n_outputs = offset.shape[-1]
        task, data = _problem(X, y, loss, offset, categorical, weight)
        return cls(lightgbm.train(task | settings, data, n_rounds), n_outputs)

    @classmethod
    def cross_fit(
        cls,
        sample: Sample,
        fold: np.ndarray,
        loss: Loss,
        categorical: np.ndarray,
        n_rounds: int,
        patience: int | None,
        **settings: Any,
    ) -> list[Self]:
        """A fit without each fold. With `patience`, they stop together at their best round.

        `fold` holds each row's fold, counted from 0. The other arguments are as in `fit`.
        """
        task, data = _problem(sample.X, sample.y, loss, sample.offset, categorical, sample.weight)
        splits = [
            (np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(fold.max() + 1)
        ]
        found: Any = lightgbm.cv(
            task | settings,
            data,
            n_rounds,
            folds=splits,
            callbacks=[lightgbm.early_stopping(patience, verbose=False)] if patience else [],
            return_cvbooster=True,
        )
        # The text ends at the best round, and is rounded as a copy in another process would be.
        texts = (booster.model_to_string() for booster in found["cvbooster"].boosters)
        return [cls(lightgbm.Booster(model_str=text), sample.offset.shape[1]) for text in texts]

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_outputs)."""
        width = 1 if self.n_outputs == 2 else self.n_outputs
        if len(X) >= _LARGE_BATCH and self._tables:
            raw = self._tables.scores(X, width)
        else:
            raw = np.asarray(self.booster.predict(X, raw_score=True, num_threads=1))
        return np.asarray(raw.reshape(len(X), width) * self._factors)

    @cached_property
    def _factors(self) -> np.ndarray:
        """Two classes share the log odds equally."""
        return np.array([-0.5, 0.5] if self.n_outputs == 2 else [1.0]) / self.n_fits

    def gains(self) -> np.ndarray:
        """How much the splits on each column lowered the training loss, shape (n_columns,)."""
        return np.asarray(self.booster.feature_importance("gain"))

    @cached_property
    def _tables(self) -> LeafTables | None:
        return LeafTables.of(self.booster.model_to_string())

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        """The mean of several fits, in a form that is safe to store.

        LightGBM cannot join boosters, but its text format is a header and a list of trees.
        """
        texts = [fit.booster.model_to_string() for fit in fits]
        trees = "".join(text[text.index("Tree=0") : text.index("end of trees")] for text in texts)
        header = texts[0][: texts[0].index("feature_infos=")]
        # The rest of the header is optional, or holds each column's extremes, which are private.
        blank = " ".join(["none"] * fits[0].booster.num_feature())
        text = f"{header}feature_infos={blank}\n\n{trees}end of trees\n"
        return cls(lightgbm.Booster(model_str=text), fits[0].n_outputs, len(fits))


def _problem(
    X: np.ndarray,
    y: np.ndarray,
    loss: Loss,
    offset: np.ndarray,
    categorical: np.ndarray,
    weight: np.ndarray | None,
) -> tuple[dict[str, Any], lightgbm.Dataset]:
    """LightGBM's parameters for the task, and its data."""
    n_outputs = offset.shape[-1]
    offset = np.broadcast_to(offset, (len(y), n_outputs))
    task: dict[str, Any] = {"objective": loss.objective, "num_class": n_outputs}
    if n_outputs == 2:
        task, offset = {"objective": "binary"}, offset[:, 1:] - offset[:, :1]
    columns = np.flatnonzero(categorical).tolist()
    start = np.array(offset, dtype=float).ravel(order="F")
    data = lightgbm.Dataset(X, y, weight=weight, init_score=start, categorical_feature=columns)
    return _SETTINGS | task, data
