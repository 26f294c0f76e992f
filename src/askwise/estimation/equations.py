"""The estimating equations of a mean, of class shares and of a regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from askwise.design.glm import FAMILIES, LINEAR, Family, Fit, fit_glm

INTERCEPT = "intercept"


class Factor(NamedTuple):
    """A column of a value matrix, or with a `level`, the indicator of that value."""

    column: int
    level: float | None = None

    def of(self, values: np.ndarray) -> np.ndarray:
        cells = values[:, self.column]
        return cells if self.level is None else cells == self.level


@dataclass(frozen=True)
class Equations:
    """The score equations of a generalised linear model, on rows of a value matrix.

    A regression has one outcome and several terms. A mean has only the intercept, and class shares
    have an outcome per class. So there is a parameter for each term, or else for each outcome.

    Attributes:
        kind: "mean", "shares", or the family of a regression.
        names: The name of each parameter.
        outcomes: The outcome, or the indicator of each class.
        terms: The factors whose product is each column of the model matrix. The intercept has none.
        exposure: The column whose logarithm is the offset.
        domain: The indicator of a subgroup. Other rows add nothing to the equations.
        centre, scale: Standardise the model matrix. Fits and scores are in these coordinates.
    """

    kind: str
    names: tuple[str, ...]
    outcomes: tuple[Factor, ...]
    terms: tuple[tuple[Factor, ...], ...] = ((),)
    exposure: Factor | None = None
    domain: Factor | None = None
    centre: np.ndarray | float = 0.0
    scale: np.ndarray | float = 1.0

    @property
    def family(self) -> Family:
        return FAMILIES.get(self.kind, LINEAR)

    @property
    def factors(self) -> list[tuple[Factor, ...]]:
        """The factors that each parameter is named for."""
        return [(each,) for each in self.outcomes] if self.kind == "shares" else list(self.terms)

    def standardised(self, values: np.ndarray) -> Self:
        """The same equations, with terms of mean 0 and variance 1 in these rows."""
        matrix = replace(self, centre=0.0, scale=1.0).matrix(values)
        centre, scale = matrix.mean(axis=0), matrix.std(axis=0)
        centre[0] = 0
        return replace(self, centre=centre, scale=np.where(scale > 1e-12 * abs(centre), scale, 1))

    @property
    def to_original(self) -> np.ndarray:
        """The matrix that turns standardised parameters into those of the terms as given."""
        change = np.eye(len(self.names)) / self.scale
        change[0] -= self.centre / self.scale
        return np.asarray(change)

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """The model matrix, shape (n_rows, n_terms)."""
        matrix = np.ones((len(values), len(self.terms)), order="F")
        for column, term in zip(matrix.T, self.terms, strict=True):
            for factor in term:
                column *= factor.of(values)
        matrix -= self.centre
        matrix /= self.scale
        return matrix

    def responses(self, values: np.ndarray) -> np.ndarray:
        """The outcomes, shape (n_rows, n_outcomes)."""
        return np.column_stack([outcome.of(values) for outcome in self.outcomes]).astype(float)

    def members(self, values: np.ndarray) -> np.ndarray:
        """Mask of the rows in the subgroup."""
        return np.ones(len(values), dtype=bool) if self.domain is None else self.domain.of(values)

    def solve(
        self,
        values: np.ndarray,
        weights: np.ndarray,
        penalty: float = 0.0,
        start: np.ndarray | None = None,
    ) -> Fit:
        """The parameters at which the weighted scores sum to 0, with a ridge on the slopes."""
        weights, y = weights * self.members(values), self.responses(values)
        if len(self.terms) == 1 and self.family is LINEAR:
            return Fit(weights @ y / max(weights.sum(), 1e-300), np.zeros(len(self.names)))
        ridge = penalty * (np.arange(len(self.terms)) > 0)
        X, offset = self.matrix(values), self._offset(values)
        return fit_glm(X, y[:, 0], self.family, weights, offset, ridge, start)

    def scores(self, values: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        """Each row's part of the equations, shape (n_rows, n_parameters)."""
        X = self.matrix(values)
        residuals = self.responses(values) - self._means(X, values, parameters)
        return np.asarray(X * (residuals * self.members(values)[:, None]))

    def information(
        self, values: np.ndarray, parameters: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The negative derivative of the weighted scores, shape (n_parameters, n_parameters)."""
        X = self.matrix(values)
        curvature = weights * self._curvature(X, values, parameters)
        return np.kron((X.T * curvature) @ X, np.eye(len(self.outcomes)))

    def leverages(
        self, values: np.ndarray, parameters: np.ndarray, inverse_information: np.ndarray
    ) -> np.ndarray:
        """The diagonal of the hat matrix, for a weight of 1."""
        X, n_terms = self.matrix(values), len(self.terms)
        distances = np.sum(X @ inverse_information[:n_terms, :n_terms] * X, axis=1)
        return np.asarray(distances * self._curvature(X, values, parameters))

    def _curvature(self, X: np.ndarray, values: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        variance = self.family.variance(self._means(X, values, parameters)[:, 0])
        return np.asarray(variance * self.members(values))

    def _means(self, X: np.ndarray, values: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        eta = X @ parameters.reshape(len(self.terms), -1)
        return self.family.mean(eta + np.reshape(self._offset(values), (-1, 1)))

    def _offset(self, values: np.ndarray) -> np.ndarray | float:
        return 0.0 if self.exposure is None else np.log(self.exposure.of(values))


def expand(term: Sequence[Mapping[str, Factor]]) -> dict[str, tuple[Factor, ...]]:
    """The named columns of a term, from the named factors of each of its variables."""
    crossed = product(*(factors.items() for factors in term))
    return {":".join(dict(each)): tuple(factor for _, factor in each) for each in crossed}
