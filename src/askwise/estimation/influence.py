"""What phase one says about each record's influence on the estimates.

Working models predict the bought columns from phase one. They are cross-fitted: no record's own
answers enter its prediction. Raking uses the expected influence, and planning its variance.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from askwise.design.regression import WorkingModel
from askwise.estimation.equations import Equations
from askwise.estimation.sample import Sample, Variable

N_FOLDS = 5
_MAX_SCENARIOS = 32
_PILOT_ROWS = 5_000
_PILOT_PENALTY = 0.1  # keeps the pilot fit finite under separation
_BLOCK_ROWS = 20_000

# Three-point Gauss-Hermite quadrature, which has a normal distribution's first five moments.
_NODES, _MASSES = np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6

Scenario = tuple[np.ndarray, np.ndarray]  # the variables' values, and each row's probability


@dataclass(frozen=True)
class _Conditional:
    """One variable's distribution, given phase one and the variables before it."""

    position: int
    variable: Variable
    model: WorkingModel
    limits: tuple[float, float]

    def outcomes(self, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Possible values and their probabilities, each of shape (n_rows, n_points)."""
        predicted = self.model.predict(known)
        if self.variable.support:
            return np.broadcast_to(self.variable.support, predicted.shape), predicted
        points = (predicted + self.model.spread * _NODES).clip(*self.limits)
        return points, np.broadcast_to(_MASSES, points.shape)


@dataclass(frozen=True)
class Imputer:
    """A chain of working models, one for each variable that has gaps in phase one."""

    sources: list[int]
    chain: list[_Conditional]

    @classmethod
    def fit(cls, sample: Sample, rows: np.ndarray, absent: np.ndarray) -> Self:
        """Fit to the observed `rows`, given as positions, without the columns in `absent`."""
        known, sources, chain = sample.first[rows], sample.sources, []
        known[:, absent] = np.nan
        for position in np.flatnonzero(sample.gaps.any(axis=0)).tolist():
            variable, y = sample.variables[position], sample.values[rows, position]
            known[:, variable.source] = np.nan
            labels = np.searchsorted(variable.support, y) if variable.support else y
            model = WorkingModel.fit(known, sample.levels, labels, len(variable.support), sources)
            chain.append(_Conditional(position, variable, model, (y.min(), y.max())))
            known[:, variable.source] = y
        return cls(sources, chain)

    def scenarios(self, first: np.ndarray, rng: np.random.Generator) -> list[Scenario]:
        """Ways to fill the gaps of these phase-one rows. Each row's probabilities sum to 1.

        Every combination of values is listed while there are few. Later variables are drawn.
        """
        known = first.copy()
        scenarios = [(known[:, self.sources], np.ones(len(known)))]
        for link in self.chain:
            gap, branches = np.isnan(first[:, link.variable.source]), []
            for values, probability in scenarios:
                known[:, self.sources] = values
                points, masses = link.outcomes(known)
                if len(scenarios) > 1 and len(scenarios) * points.shape[1] > _MAX_SCENARIOS:
                    points, masses = _drawn(points, masses, rng), np.ones((len(known), 1))
                for point, mass in zip(points.T, masses.T, strict=True):
                    filled = values.copy(order="F")
                    np.copyto(filled[:, link.position], point, where=gap)
                    branches.append((filled, probability * mass))
            scenarios = branches
        return scenarios


def _drawn(points: np.ndarray, masses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    passed = masses.cumsum(axis=1)[:, :-1] < rng.random((len(points), 1))
    return np.take_along_axis(points, passed.sum(axis=1, keepdims=True), axis=1)


@dataclass(frozen=True)
class InfluenceModel:
    """An imputer, and the fit of the equations to the table as it imputes it."""

    imputer: Imputer
    equations: Equations
    parameters: np.ndarray
    to_influence: np.ndarray  # the inverse information of the table, in the terms as given
    variance: np.ndarray  # of each estimate, were the table complete

    def moments(self, first: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the influence of these phase-one rows: (n_rows, n_params)."""
        mean, square = np.zeros((2, len(first), len(self.parameters)))
        for values, probability in self.imputer.scenarios(first, rng):
            influence = self.equations.scores(values, self.parameters) @ self.to_influence
            weighted = influence * probability[:, None]
            mean += weighted
            square += weighted * influence
        return mean, np.maximum(square - mean**2, 0)


def cross_fitted(
    sample: Sample, equations: Equations, seed: int
) -> Iterator[tuple[np.ndarray, InfluenceModel]]:
    """Blocks of row positions, each with a model that has seen no answer of their groups."""
    rng = np.random.default_rng(seed)
    fold = (rng.permutation(sample.groups.max() + 1) % N_FOLDS)[sample.groups]
    pilot = sample.first[rng.choice(len(sample), min(len(sample), _PILOT_ROWS), replace=False)]
    # Rows that were complete from the start may have columns that most of the others lack.
    lacking = np.isnan(pilot[np.isnan(pilot[:, sample.sources]).any(axis=1)])
    absent = 2 * lacking.sum(axis=0) > len(lacking)
    parameters = None
    for number in range(N_FOLDS):
        training = np.flatnonzero(sample.observed & (fold != number))
        if not len(training):  # one group holds every answer
            training = np.flatnonzero(sample.observed)
        imputer = Imputer.fit(sample, training, absent)
        values, weights = map(np.concatenate, zip(*imputer.scenarios(pilot, rng), strict=True))
        if parameters is None:
            equations = equations.standardised(values)
        parameters = equations.solve(values, weights, _PILOT_PENALTY, parameters).coefficients
        information = equations.information(values, parameters, weights)
        information += _PILOT_PENALTY * np.eye(len(parameters))
        inverse = np.linalg.inv(information * len(sample) / len(pilot))
        to_influence = inverse @ equations.to_original.T
        squares = weights @ (equations.scores(values, parameters) @ to_influence) ** 2
        variance = np.maximum(squares * len(sample) / len(pilot), 1e-300)
        model = InfluenceModel(imputer, equations, parameters, to_influence, variance)
        rows = np.flatnonzero(fold == number)
        for start in range(0, len(rows), _BLOCK_ROWS):
            yield rows[start : start + _BLOCK_ROWS], model


def expected_influences(sample: Sample, equations: Equations, seed: int) -> np.ndarray:
    """The mean of every row's influence given phase one, shape (n_rows, n_parameters)."""
    return _moment(0, sample, equations, seed)


def influence_variances(sample: Sample, equations: Equations, seed: int) -> np.ndarray:
    """The variance of every row's influence given phase one, in the same shape."""
    return _moment(1, sample, equations, seed)


def _moment(which: int, sample: Sample, equations: Equations, seed: int) -> np.ndarray:
    moment, rng = np.empty((len(sample), len(equations.names))), np.random.default_rng(seed)
    for rows, model in cross_fitted(sample, equations, seed):
        moment[rows] = model.moments(sample.first[rows], rng)[which]
    return moment
