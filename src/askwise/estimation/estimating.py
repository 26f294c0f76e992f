"""Estimates for the whole table from the records that a campaign completed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.estimation.equations import INTERCEPT, Equations
from askwise.estimation.estimand import Estimand, Predictors
from askwise.estimation.influence import expected_influences
from askwise.estimation.population import Population
from askwise.estimation.result import Estimate, Estimates
from askwise.estimation.sample import Sample
from askwise.estimation.solving import Solution, check_answers, solve
from askwise.estimation.variables import categories, equations_of

if TYPE_CHECKING:
    from askwise.campaign import Campaign


def estimate(
    campaign: "Campaign",
    outcome: str | None = None,
    predictors: Predictors | None = None,
    *,
    by: str | None = None,
    family: str | None = None,
    event: Any = None,
    categorical: str | Sequence[str] | None = None,
    reference: Mapping[str, Any] | None = None,
    exposure: str | None = None,
    level: float = 0.95,
    rake: bool = True,
    partial: bool = False,
) -> Estimates:
    """Estimate what the table would show if every record had been completed.

    The completed records are weighted by the inverse of their inclusion and response
    probabilities, and the weights are raked on the whole table. The intervals are for the
    population that the table came from, and respect the campaign's groups.

    Args:
        campaign: A campaign that has some answers.
        outcome: Any column. By default the estimand of the last `Precision` round, or the target.
        predictors: Column names. "a:b" or ("a", "b") is an interaction, and "a*b" stands for a, b
            and a:b. Without predictors the result is a mean, or the share of each class.
        by: A column of categories, each of which gets its own estimates.
        family: "linear", "logistic" or "poisson". By default logistic for two classes, and linear
            for numbers.
        event: The outcome's class that counts as the event. By default the second of two in
            sorted order, such as 1 or "yes".
        categorical: Columns of numbers that are to count as categories.
        reference: A predictor's reference category, by column. By default its first when sorted.
        exposure: The column of time at risk, for a Poisson model of rates.
        level: The confidence level of the intervals.
        rake: Whether to rake. If not, the weights are the design weights.
        partial: If some records had no chance of being picked, estimate for the others.

    Returns:
        The `Estimates`. Their `to_frame()` has the term, estimate, std_error, low and high.

    Raises:
        AskwiseError: If the answers are too few, or some records had no chance of being picked.

    Example:
        >>> from askwise import Campaign
        >>> rng = np.random.default_rng(0)
        >>> age = rng.uniform(20, 80, 1000)
        >>> lab = age / 10 + rng.normal(0, 0.2, 1000)
        >>> campaign = Campaign({"old": age > 70, "age": age, "lab": [None] * 1000}, "old")
        >>> ids = campaign.plan(100, strategy="random").ids
        >>> _ = campaign.record({"lab": lab[ids]}, ids=ids)
        >>> mean = estimate(campaign, "lab")["mean"]
        >>> bool(mean.low < lab.mean() < mean.high), mean.effective_size > 500
        (True, True)
    """
    if not 0.5 <= level < 1:
        raise AskwiseError(f"The level must be from 0.5 to below 1, such as 0.95, not {level!r}.")
    given = {
        "outcome": outcome,
        "predictors": predictors,
        "family": family,
        "event": event,
        "categorical": categorical,
        "reference": reference,
        "exposure": exposure,
    }
    state = campaign.evidence()
    if outcome is None:
        given = {name: value for name, value in given.items() if value is not None}
        given = {"outcome": state.target_name, **last_precision(state), **given}
        given.pop("focus", None)
    estimand = Estimand.of(campaign.columns, **given)
    if by is not None and (by := Estimand.of(campaign.columns, by).outcome) in estimand.columns:
        raise AskwiseError(f"{by!r} is in the model, so it cannot also make the subgroups.")
    population = Population.of(campaign, state, estimand, by, partial)
    equations, event = equations_of(estimand, population.sample)

    rows: list[Estimate] = []
    raked = False
    for subgroup, sample, within in _subgroups(population.sample, equations, by):
        try:
            check_answers(sample, within)
        except AskwiseError:
            if subgroup is None:
                raise
            found = [replace(row, reason="small subgroup") for row in _named(within, sample)]
        else:
            raking = rake and population.can_rake and not sample.certain.all()
            expected = expected_influences(sample, within, state.seed) if raking else None
            solution = solve(sample, within, expected)
            found, raked = intervals(solution, sample, within, level), raked or solution.raked
        rows += (replace(row, subgroup=subgroup) for row in found)
    result = Estimates(
        estimand=estimand,
        kind=equations.kind,
        event=event,
        by=by,
        level=level,
        rows=tuple(rows),
        counts=population.counts,
        raked=raked,
        assumptions=(*_references(equations, population.sample), *population.notes),
    )
    if all(row.reason for row in rows if row.term != INTERCEPT or not estimand.predictors):
        raise AskwiseError(" ".join(result.blanks), code="no-estimate")
    return result


def last_precision(state: State) -> dict[str, Any]:
    """The parameters of the last `Precision` round, or {}."""
    rounds = (past.parameters for past in reversed(state.rounds) if past.strategy == "precision")
    return dict(next(rounds, {}))


def _subgroups(
    sample: Sample, equations: Equations, by: str | None
) -> Iterator[tuple[str | None, Sample, Equations]]:
    """Each subgroup's label, the rows that phase one does not rule out, and its equations."""
    if by is None or not sample.variables[-1].support:
        yield None, sample, equations
        return
    first = sample.first[:, sample.sources[-1]]
    for label, domain in categories(sample.variables[-1], len(sample.variables) - 1).items():
        possible = np.isnan(first) | (first == domain.level)
        yield label, sample.take(possible), replace(equations, domain=domain)


def _named(equations: Equations, sample: Sample) -> list[Estimate]:
    """An `Estimate` without figures for each parameter."""
    domain = () if equations.domain is None else (equations.domain,)
    rare = [
        any(factor.level in sample.variables[factor.column].rare for factor in factors + domain)
        for factors in equations.factors
    ]
    return [Estimate(name, rare=each) for name, each in zip(equations.names, rare, strict=True)]


def _references(equations: Equations, sample: Sample) -> list[str]:
    """A note that names the categories with which the others are compared."""
    used = {factor for term in equations.terms for factor in term}
    references = [
        f"{variable.name}={label}"
        for position, variable in enumerate(sample.variables)
        if variable.labels and any(factor.column == position for factor in used)
        for label, factor in categories(variable, position).items()
        if factor not in used and factor.level not in variable.rare
    ]
    return [f"Reference categories: {', '.join(references)}."] if references else []


def intervals(
    solution: Solution, sample: Sample, equations: Equations, level: float
) -> list[Estimate]:
    """Student intervals. For a share they are Wilson's, which stay within 0 and 1."""
    from scipy.special import stdtr, stdtrit

    value, error = solution.estimates, np.sqrt(solution.variance)
    quantile = stdtrit(solution.degrees_of_freedom, (1 + level) / 2)
    low, high = value - quantile * error, value + quantile * error
    p_value = np.full(len(value), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        size = solution.n_members * np.nan_to_num(1 - solution.sampling_variance / error**2, nan=1)
        if equations.kind == "shares":
            # A share of 0 or 1 has no variance to go by, so the weights alone set its size.
            inside = value * (1 - value) > 1e-12
            size = np.where(inside, size, solution.kish_size)
            shrink = quantile**2 / np.where(inside, value * (1 - value) / error**2, size)
            centre = (value + shrink / 2) / (1 + shrink)
            margin = np.sqrt(shrink * value * (1 - value) + shrink**2 / 4) / (1 + shrink)
            low, high = (centre - margin).clip(0), (centre + margin).clip(max=1)
        elif len(equations.terms) > 1:
            p_value = 2 * stdtr(solution.degrees_of_freedom, -np.abs(value / error))
    figures = np.column_stack([value, error, low, high, p_value, size])
    figures[np.isnan(value)] = np.nan
    return [
        replace(
            Estimate(row.term, None, *own), reason=solution.reasons.get(row.term, ""), rare=row.rare
        )
        for row, own in zip(_named(equations, sample), figures.tolist(), strict=True)
    ]
