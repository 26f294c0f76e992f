"""Generalised linear models with canonical links, fitted by Newton's method in NumPy alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_MAX_STEPS = 25  # under separation a step adds about 1 to the log odds
_TOLERANCE = 1e-8
_MAX_EXPONENT = 300.0


@dataclass(frozen=True)
class Family:
    """An exponential family with its canonical link.

    Attributes:
        name: The name that users give.
        mean: The inverse link, from the linear predictor to the mean.
        variance: The variance function of the mean.
        cumulant: The log partition function of the linear predictor.
        ratio: What the exponential of a coefficient is called, or "" for the identity link.
    """

    name: str
    mean: Callable[[np.ndarray], np.ndarray]
    variance: Callable[[np.ndarray], np.ndarray]
    cumulant: Callable[[np.ndarray], np.ndarray]
    ratio: str = ""


def _exp(eta: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(np.minimum(eta, _MAX_EXPONENT)))


def expit(eta: np.ndarray) -> np.ndarray:
    """The logistic function, without the cost of importing SciPy."""
    return 1 / (1 + _exp(-eta))


LINEAR = Family("linear", lambda eta: eta, np.ones_like, lambda eta: eta**2 / 2)
LOGISTIC = Family(
    "logistic",
    expit,
    lambda mean: mean * (1 - mean),
    lambda eta: np.logaddexp(0, eta),
    "odds ratio",
)
POISSON = Family("poisson", _exp, lambda mean: mean, _exp, "rate ratio")
FAMILIES = {family.name: family for family in (LINEAR, LOGISTIC, POISSON)}


class Fit(NamedTuple):
    """The coefficients, and the last Newton step, which is not near 0 where one diverges."""

    coefficients: np.ndarray
    last_step: np.ndarray


def fit_glm(
    X: np.ndarray,
    y: np.ndarray,
    family: Family,
    weights: np.ndarray | float = 1.0,
    offset: np.ndarray | float = 0.0,
    penalty: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
) -> Fit:
    """Maximise the weighted log likelihood, less half of `penalty` times the squared coefficients.

    Args:
        X: The model matrix, shape (n_rows, n_terms), with any intercept as a column. Its columns
            should be on a scale of about 1.
        y: The outcomes, shape (n_rows,).
        family: `LINEAR`, `LOGISTIC` or `POISSON`.
        weights: A weight per row.
        offset: A known part of each row's linear predictor.
        penalty: The ridge penalty, for all terms or for each.
        start: The coefficients to start from, by default 0.
    """
    beta = step = np.zeros(X.shape[1]) if start is None else start
    penalty = np.broadcast_to(penalty, beta.shape)

    def loss(beta: np.ndarray) -> float:
        eta = X @ beta + offset
        return float(np.sum(weights * (family.cumulant(eta) - y * eta)) + penalty @ beta**2 / 2)

    least = loss(beta)
    for _ in range(_MAX_STEPS):
        mean = family.mean(X @ beta + offset)
        gradient = X.T @ (weights * (y - mean)) - penalty * beta
        hessian = (X.T * (weights * family.variance(mean))) @ X + np.diag(penalty)
        step = np.linalg.lstsq(hessian, gradient, rcond=1e-15)[0]
        if np.abs(step).max() <= _TOLERANCE * (1 + np.abs(beta).max()):
            return Fit(beta + step, step)
        taken = step
        while (reached := loss(beta + taken)) > least + 1e-10 * abs(least):
            taken = taken / 2
        beta, least = beta + taken, reached
    return Fit(beta, step)
