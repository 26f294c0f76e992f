"""Working models: small stepwise regressions on a value matrix, for response and imputation."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from askwise.design.glm import LINEAR, LOGISTIC, expit, fit_glm

_MAX_ROWS = 10_000
_MAX_CHOSEN = 12
_MIN_COUNT = 3  # of the rows with a category, or a gap, for it to be a candidate
LEAST_RESPONSE = 0.05  # bounds the weight of a lone respondent

# Weakly informative normal priors (Gelman and others, 2008), as ridge penalties.
_SLOPE_PENALTY, _INTERCEPT_PENALTY = 2.5**-2, 10.0**-2

_VALUE, _GAP = -1, -2  # the features of a column that are not the indicator of a category


@dataclass(frozen=True)
class _Features:
    """Centred features of a value matrix. Every array has an entry per feature."""

    columns: np.ndarray
    kinds: np.ndarray  # a category's code, _VALUE or _GAP
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def candidates(cls, X: np.ndarray, levels: Sequence[int]) -> Self:
        found = []
        for j, values in enumerate(X.T):
            known = values[~np.isnan(values)]
            counts = {_GAP: len(values) - len(known)}
            if levels[j]:
                counts |= dict(enumerate(np.bincount(known.astype(int))))
            elif len(known) and known.min() < known.max():
                found.append((j, _VALUE, known.min(), known.max(), known.mean(), 2 * known.std()))
            found += [
                (j, kind, 0, 1, count / len(values), 1)
                for kind, count in counts.items()
                if min(count, len(values) - count) >= _MIN_COUNT
            ]
        columns, kinds, *rest = np.array(found, dtype=float).reshape(-1, 6).T
        return cls(columns.astype(int), kinds, *rest)

    def take(self, chosen: list[int] | np.ndarray) -> Self:
        return type(self)(*(array[chosen] for array in vars(self).values()))

    def of(self, X: np.ndarray) -> np.ndarray:
        """Values are clipped to the fitted range, and a gap counts as the mean."""
        features = np.empty((len(X), len(self.columns)), order="F")
        for k, (j, kind) in enumerate(zip(self.columns, self.kinds, strict=True)):
            if kind == _VALUE:
                values = X[:, j].clip(self.low[k], self.high[k])
                values[np.isnan(values)] = self.centre[k]
            else:
                values = np.isnan(X[:, j]) if kind == _GAP else X[:, j] == kind
            features[:, k] = (values - self.centre[k]) / self.scale[k]
        return features


@dataclass(frozen=True)
class WorkingModel:
    """A ridge regression on features chosen stepwise. It is quick, and need not be right.

    Attributes:
        n_classes: How many classes it predicts, each against the rest, or 0 for a number.
        spread: The standard deviation of a number's residuals.
    """

    features: _Features
    coefficients: np.ndarray  # (1 + n_features, n_outputs), the intercept first
    n_classes: int
    spread: float = 0.0

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        levels: Sequence[int],
        y: np.ndarray,
        n_classes: int = 0,
        always: Collection[int] = (),
    ) -> Self:
        """Fit to at least one row.

        Args:
            X: A value matrix, shape (n_rows, n_columns), with NaN for a gap.
            levels: Each column's number of categories, or 0 for numbers.
            y: Class positions or numbers, shape (n_rows,).
            n_classes: The number of classes, or 0 for numbers.
            always: The columns that enter without being chosen.
        """
        every = -(-len(y) // _MAX_ROWS)
        X, y = X[::every], y[::every]
        first_class = 1 if n_classes == 2 else 0
        outputs = y[:, None] == np.arange(first_class, n_classes) if n_classes else y[:, None]
        outputs = outputs.astype(float)
        features = _Features.candidates(X, levels)
        values = features.of(X)
        chosen = _stepwise(values, outputs, np.isin(features.columns, list(always)))
        matrix = np.column_stack([np.ones(len(y)), values[:, chosen]])
        penalty = np.append(_INTERCEPT_PENALTY if n_classes else 0, [_SLOPE_PENALTY] * len(chosen))
        family = LOGISTIC if n_classes else LINEAR
        fits = [fit_glm(matrix, output, family, penalty=penalty) for output in outputs.T]
        coefficients = np.column_stack([fit.coefficients for fit in fits])
        if n_classes:
            return cls(features.take(chosen), coefficients, n_classes)
        variance = np.sum((outputs - matrix @ coefficients) ** 2) / max(len(y) - len(penalty), 1)
        return cls(features.take(chosen), coefficients, 0, float(np.sqrt(variance)))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Class probabilities, shape (n_rows, n_classes), or means, shape (n_rows, 1)."""
        scores = self.coefficients[0] + self.features.of(X) @ self.coefficients[1:]
        if not self.n_classes:
            return np.asarray(scores)
        odds = expit(scores)
        return np.hstack([1 - odds, odds]) if self.n_classes == 2 else odds / odds.sum(1)[:, None]


def _stepwise(values: np.ndarray, outputs: np.ndarray, forced: np.ndarray) -> list[int]:
    """Forward selection by least squares, under the risk inflation criterion (2 log p)."""
    n_rows, n_candidates = values.shape
    chosen = np.flatnonzero(forced).tolist()
    threshold = 2 * np.log(max(n_candidates, 3)) + 2 * (outputs.shape[1] - 1)
    centred = np.hstack([values, outputs - outputs.mean(axis=0)])
    rest = centred - values[:, chosen] @ np.linalg.lstsq(values[:, chosen], centred)[0]
    candidates, residuals = rest[:, :n_candidates], rest[:, n_candidates:]
    for _ in range(min(_MAX_CHOSEN, n_rows // 10, n_candidates)):
        lengths, unexplained = (candidates**2).sum(axis=0), (residuals**2).mean(axis=0)
        explained = (candidates.T @ residuals) ** 2 @ (1 / np.maximum(unexplained, 1e-300))
        gains = np.where(lengths > 1e-8, explained / np.maximum(lengths, 1e-8), 0)
        if gains[best := int(gains.argmax())] < threshold:
            break
        chosen.append(best)
        rest -= np.outer(candidates[:, best], candidates[:, best] @ rest / lengths[best])
    return chosen


def response_probability(
    X: np.ndarray,
    levels: Sequence[int],
    strata: np.ndarray,
    n_strata: int,
    tried: np.ndarray,
    answered: np.ndarray,
    always: Collection[int] = (),
) -> np.ndarray:
    """Each record's probability of answering if tried, had it been of each stratum.

    Args:
        X: The phase-one values, shape (n_rows, n_columns).
        levels: Each column's number of categories, or 0 for numbers.
        strata: Each record's stratum, shape (n_rows,).
        n_strata: The number of strata.
        tried: Mask of the records that were asked, and whose attempt is over.
        answered: Mask of the records that answered.
        always: The columns on which response may depend without evidence, as the strata do.

    Returns:
        An array of shape (n_rows, n_strata). It is all 1 if every record tried has answered.
    """
    if answered[tried].all():
        return np.ones((len(X), n_strata))
    known = np.column_stack([X[tried], strata[tried]])
    last = X.shape[1]
    model = WorkingModel.fit(known, [*levels, n_strata], answered[tried], 2, [*always, last])
    # The model is additive, so the strata shift the log odds of the other columns.
    features, slopes = model.features, model.coefficients[1:, 0]
    own = features.columns == last
    each_stratum = np.tile(np.arange(n_strata, dtype=float)[:, None], last + 1)
    shifts = model.coefficients[0] + features.take(own).of(each_stratum) @ slopes[own]
    scores = features.take(~own).of(X) @ slopes[~own]
    return np.asarray(np.maximum(expit(scores[:, None] + shifts), LEAST_RESPONSE))
