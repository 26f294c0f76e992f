"""Raked estimates from a two-phase sample, and their variance over both phases."""

from dataclasses import dataclass

import numpy as np

from askwise.errors import AskwiseError
from askwise.estimation.equations import Equations
from askwise.estimation.raking import orthonormal_basis, rake
from askwise.estimation.sample import Sample
from askwise.text import counted

MIN_ANSWERS = 10
MIN_PER_TERM = 5  # answers for each term, auxiliary, and category or class in a regression
_LEAST_SHRINKAGE = 0.25  # of a residual by its leverage


@dataclass(frozen=True)
class Solution:
    """Estimates on the scale of the link. The arrays have an entry per parameter.

    Attributes:
        estimates: NaN where the answers do not determine one.
        variance: From both phases: of the table about its population, and of the sample.
        sampling_variance: The part that completing every record would remove.
        degrees_of_freedom: Satterthwaite's, for the variance.
        n_members: The estimated number of records in the population or subgroup.
        kish_size: Kish's effective sample size, which the weights alone give.
        raked: Whether the weights were calibrated on the expected influences.
        reasons: For each estimate that is NaN, its name and why.
    """

    estimates: np.ndarray
    variance: np.ndarray
    sampling_variance: np.ndarray
    degrees_of_freedom: np.ndarray
    n_members: float
    kish_size: float
    raked: bool
    reasons: dict[str, str]


def check_answers(sample: Sample, equations: Equations) -> None:
    """Refuse a sample too small for its intervals to be trusted."""
    values = sample.values[sample.observed]
    values = values[equations.members(values)]
    needed = max(MIN_ANSWERS, MIN_PER_TERM * len(equations.terms))
    if len(values) < needed:
        raise _too_few(f"{_have(len(values))} all the values needed", needed)
    uncertain = ~sample.certain
    drawn = int(np.sum(sample.observed & uncertain))
    unobserved = int(np.sum(~sample.observed))
    if drawn < min(MIN_ANSWERS, unobserved):
        others = counted(unobserved, "other")
        raise _too_few(f"{_have(drawn)} been drawn at random to stand for {others}", MIN_ANSWERS)
    if (n_groups := len(np.unique(sample.groups[sample.observed]))) < MIN_ANSWERS:
        raise _too_few(f"the answers come from {counted(n_groups, 'group')}", MIN_ANSWERS)
    if equations.family.ratio:
        y = equations.responses(values)[:, 0]
        rarer = int(np.count_nonzero(y))
        if equations.family.name == "logistic":
            rarer = min(rarer, len(y) - rarer)
        if rarer < MIN_PER_TERM:
            raise _too_few(f"{_have(rarer)} the rarer outcome", MIN_PER_TERM)


def _have(count: int) -> str:
    return f"{counted(count, 'record')} {'has' if count == 1 else 'have'}"


def _too_few(what: str, needed: int) -> AskwiseError:
    return AskwiseError(
        f"There are too few answers for an estimate: {what}, and it takes at least {needed}.",
        code="too-few-answers",
    )


def solve(sample: Sample, equations: Equations, expected: np.ndarray | None = None) -> Solution:
    """Solve the equations on phase two.

    Args:
        sample: The two phases. Every row has a probability above 0.
        equations: What to estimate.
        expected: Each row's expected influence given phase one, shape (n_rows, n_parameters).
            The weights are raked on these and on the strata. None leaves the design weights.
    """
    rows = np.flatnonzero(sample.observed)
    values, probability = sample.values[rows], sample.probability[rows]
    equations = equations.standardised(values[equations.members(values)])
    drawn, weights, auxiliaries = ~sample.certain[rows], 1 / probability, None
    if expected is not None and drawn.any():
        auxiliaries, weights[drawn] = _calibrated(sample, expected)

    fit = equations.solve(values, weights)
    inverse = np.linalg.pinv(equations.information(values, fit.coefficients, weights), rcond=1e-14)
    residuals = equations.scores(values, fit.coefficients) @ (equations.to_original @ inverse).T
    shrinkage = np.ones(len(rows))
    if auxiliaries is not None:
        own = auxiliaries.of(rows[drawn])
        slopes, leverage = _regression(own, 1 / probability[drawn], residuals[drawn])
        # A drawn row pulls both fits towards itself, mostly in the same way. As the jackknife
        # does, undo the stronger pull.
        in_model = equations.leverages(values[drawn], fit.coefficients, inverse) * weights[drawn]
        pull = (1 - probability[drawn]) * np.maximum(leverage, in_model)
        shrinkage[drawn] = np.maximum(1 - pull, _LEAST_SHRINKAGE)
        residuals[drawn] -= own @ slopes

    # A row adds its influence as phase one predicts it, and if observed, its weighted residual.
    variance, sampling_variance, degrees_of_freedom = np.empty((3, len(equations.names)))
    for k in range(len(equations.names)):
        parts = np.zeros(len(sample)) if auxiliaries is None else auxiliaries.times(slopes[:, k])
        # Rows are drawn one by one, so phase two's part of the variance ignores the groups.
        if_complete = parts @ parts + weights @ residuals[:, k] ** 2
        parts[rows] += residuals[:, k] * weights / shrinkage
        sampling_variance[k] = parts @ parts - if_complete if drawn.any() else 0
        by_group = parts if sample.n_groups == len(sample) else np.bincount(sample.groups, parts)
        variance[k], degrees_of_freedom[k] = _variance_of_sum(by_group, sample.n_groups)

    reasons = _undetermined(equations, values, fit.coefficients, fit.last_step)
    estimates = equations.to_original @ fit.coefficients
    estimates[np.isin(equations.names, list(reasons))] = np.nan
    members = weights[equations.members(values)]
    return Solution(
        estimates,
        variance,
        sampling_variance.clip(0, variance),
        np.minimum(degrees_of_freedom, len(values) - len(equations.terms)),
        float(members.sum()),
        float(members.sum() ** 2 / (members @ members)),
        auxiliaries is not None and bool(auxiliaries.influences.size),
        reasons,
    )


@dataclass(frozen=True)
class _Auxiliaries:
    """The indicators of some margins, then the expected influences, kept apart to save memory.

    They count only in the rows that are `uncertain`.
    """

    margins: np.ndarray
    influences: np.ndarray
    uncertain: np.ndarray

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The matrix of these rows."""
        indicators = self.margins[rows, None] == np.arange(self.margins.max() + 1)
        return np.hstack([indicators, self.influences[rows]])

    def totals(self) -> np.ndarray:
        counts = self.uncertain.astype(float)
        return np.append(np.bincount(self.margins, counts), counts @ self.influences)

    def times(self, slopes: np.ndarray) -> np.ndarray:
        """The product of every row with a vector."""
        n_margins = len(slopes) - self.influences.shape[1]
        product = slopes[self.margins] + self.influences @ slopes[n_margins:]
        return np.asarray(product * self.uncertain)


def _calibrated(sample: Sample, expected: np.ndarray) -> tuple[_Auxiliaries, np.ndarray]:
    """The auxiliaries, and the weights of the drawn rows when raked on them.

    Few answers cannot bear many auxiliaries, so the largest set that can be reached is used.
    """
    uncertain = ~sample.certain
    drawn = np.flatnonzero(sample.observed & uncertain)
    weights = 1 / sample.probability[drawn]
    # A stratum with few answers joins the one with the most.
    sizes = np.bincount(sample.strata[drawn], minlength=sample.strata.max() + 1)
    joined = np.where(sizes >= MIN_PER_TERM, np.arange(len(sizes)), sizes.argmax())
    strata = np.unique(joined, return_inverse=True)[1][sample.strata]
    whole, nothing = np.zeros(len(sample), dtype=int), expected[:, :0]
    for margins, influences in ((strata, expected), (whole, expected), (strata, nothing)):
        auxiliaries = _Auxiliaries(margins, influences, uncertain)
        own = auxiliaries.of(drawn)
        if len(drawn) >= MIN_PER_TERM * own.shape[1]:
            calibrated = rake(own, weights, auxiliaries.totals())
            if calibrated is not None:
                return auxiliaries, calibrated
    return _Auxiliaries(whole, nothing, uncertain), weights * uncertain.sum() / weights.sum()


def _regression(
    auxiliaries: np.ndarray, weights: np.ndarray, influence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weighted least squares: the slopes, and each row's leverage."""
    basis = orthonormal_basis(auxiliaries, weights)
    orthonormal = auxiliaries @ basis
    slopes = basis @ (orthonormal.T * weights) @ influence
    return slopes, weights * (orthonormal**2).sum(axis=1)


def _variance_of_sum(parts: np.ndarray, n_groups: int) -> tuple[float, float]:
    """The sandwich variance from the parts of independent groups, and its degrees of freedom."""
    total = float(parts @ parts)
    shares = parts**2 / max(total, 1e-300)
    spread = max(float(shares @ shares) - 1 / n_groups, 1e-300)
    return total * n_groups / (n_groups - 1), min(2 / spread, n_groups - 1)


def _undetermined(
    equations: Equations, values: np.ndarray, parameters: np.ndarray, last_step: np.ndarray
) -> dict[str, str]:
    """The terms that the answers say too little about, each with the reason."""
    if len(equations.terms) == 1:
        return {}
    values = values[equations.members(values)]
    X, change = equations.matrix(values), equations.to_original
    # In the terms' own units, a change of 1 in any entry moves the linear predictor by about 1.
    units = change * np.reshape(equations.scale, (-1, 1))
    # A constant number is dropped, as other software does, so the intercept keeps its meaning.
    numeric = [all(factor.level is None for factor in term) for term in equations.terms]
    constant = (np.abs(X).max(axis=0) < 1e-9) & numeric
    units[:, constant] = 0
    sizes, directions = np.linalg.eigh(X.T @ X / len(X))
    null = sizes < 1e-10
    aliased = np.abs(units @ directions[:, null]).max(axis=1, initial=0) > 1e-6
    diverging = np.abs(units @ last_step) > 1e-3
    if diverging.any() and np.abs(equations.scores(values, parameters)[:, 0]).max() < 1e-3:
        diverging[:] = True  # the separation is complete
    # A contrast between categories rests on about as many rows as the smaller one has.
    contrasts = (X @ (directions[:, ~null] / sizes[~null] @ directions[:, ~null].T @ units.T)) ** 2
    support = contrasts.sum(axis=0) ** 2 / np.maximum((contrasts**2).sum(axis=0), 1e-300)
    indicator = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)
    thin = indicator & (support < MIN_PER_TERM - 0.5)
    reasons = np.select(
        [thin & ~constant, aliased | constant, diverging],
        ["too few", "collinear", "separation"],
        "",
    )
    return {name: str(why) for name, why in zip(equations.names, reasons, strict=True) if why}
