"""How narrow the intervals would get with more rounds of `Precision`, and at what cost."""

from bisect import bisect_left
from dataclasses import asdict, dataclass
from itertools import compress
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from askwise.data import several
from askwise.design import State, at_strata
from askwise.errors import AskwiseError
from askwise.estimation.allocation import focused, neyman_utilities, scale_for, top_up
from askwise.estimation.estimand import Estimand
from askwise.estimation.estimating import intervals, last_precision
from askwise.estimation.influence import expected_influences, influence_variances
from askwise.estimation.population import Population
from askwise.estimation.result import exponentials, rounded
from askwise.estimation.solving import check_answers, solve
from askwise.estimation.variables import equations_of
from askwise.text import about, counted

if TYPE_CHECKING:
    from askwise.campaign import Campaign

_LEVEL, _NORMAL_QUANTILE = 0.95, 1.96
_MOST_ROWS = 50_000  # of a longer table, a systematic sample serves
_MOST_LINES = 5


@dataclass(frozen=True)
class TermForecast:
    """The 95% interval of one estimate, and its width with more records.

    Widths are `high - low`, so for a logistic or Poisson model they are on the log scale.

    Attributes:
        next_width: After the sheets that are out, and the next round.
        least_width: If every record that is left were asked.
        rare: Whether the term names a category of fewer than five persons.
    """

    term: str
    estimate: float
    low: float
    high: float
    next_width: float
    least_width: float
    rare: bool = False

    @property
    def width(self) -> float:
        return self.high - self.low


@dataclass(frozen=True)
class Forecast:
    """What `forecast` expects. Printing it gives a few plain sentences.

    Attributes:
        terms: The estimates in focus. Empty while the answers are too few.
        ratio: What the exponential of an estimate is called, or "".
        rows, cost: The size and the price of the next round.
        width: The width that was named, or None.
        rows_needed, cost_needed: What it takes for every interval in focus to be that narrow.
            None if no width was named, or if not even all the records would do.
        note: Why there is no forecast, or "".
    """

    terms: tuple[TermForecast, ...] = ()
    ratio: str = ""
    rows: int = 0
    cost: float = 0.0
    width: float | None = None
    rows_needed: int | None = None
    cost_needed: float | None = None
    note: str = ""

    def to_frame(self) -> pl.DataFrame:
        """A row per estimate in focus."""
        return pl.DataFrame([asdict(term) | {"width": term.width} for term in self.terms]).drop(
            "rare", strict=False
        )

    def lines(self) -> list[str]:
        """The forecast as sentences."""
        if not self.terms:
            return [self.note]
        widest = sorted(self.terms, key=lambda term: -term.width)[:_MOST_LINES]
        lines = [self._now(term) for term in self.terms if term in widest]
        which = "The interval" if len(self.terms) == 1 else "The widest interval"
        if self.rows:
            narrower = max(term.next_width for term in self.terms)
            lines.append(
                f"{which} would be about {narrower:.2g} wide after "
                f"{counted(self.rows, 'more record')}, which cost about {about(self.cost)}."
            )
        if self.width is not None:
            lines.append(self._goal())
        return lines

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _now(self, term: TermForecast) -> str:
        figures = term.estimate, term.low, term.high
        value, low, high = rounded(exponentials(figures) if self.ratio else figures)
        return (
            f"{term.term}: {self.ratio or 'estimate'} {value}, 95% interval {low} to {high}, "
            f"{term.width:.2g} wide{' on the log scale' if self.ratio else ''}."
        )

    def _goal(self) -> str:
        if self.rows_needed is None:
            least = max(term.least_width for term in self.terms)
            return (
                f"A width of {self.width:g} is out of reach: asking every record that is left "
                f"would give about {least:.2g}."
            )
        if not self.rows_needed:
            return f"A width of {self.width:g} needs no further round."
        return (
            f"A width of {self.width:g} takes about {counted(self.rows_needed, 'more record')}, "
            f"which cost about {about(self.cost_needed or 0)}."
        )


def forecast(
    campaign: "Campaign", rows: int | None = None, width: float | None = None
) -> Forecast | None:
    """Forecast the intervals of the estimates that the last `Precision` round was planned for.

    The part of the variance that comes from sampling is scaled by what the working models expect
    of further `Precision` rounds, at the response rates seen so far.

    Args:
        campaign: The campaign.
        rows: The size of the next round. By default that of the last.
        width: The width wanted of each 95% interval in focus, as `high - low`. For an odds or rate
            ratio that is on the log scale: 0.7 means an upper limit of twice the lower.

    Returns:
        The `Forecast`, or None if no round was planned with `Precision`.
    """
    if width is not None and not width > 0:
        raise AskwiseError(f"The width must be above 0, not {width!r}.")
    if rows is not None and rows < 1:
        raise AskwiseError(f"rows must be 1 or more, not {rows!r}.")
    state = campaign.evidence()
    if not (arguments := last_precision(state)):
        return None
    named = several(arguments.pop("focus", None))
    try:
        estimand = Estimand.of(campaign.columns, **{"outcome": state.target_name, **arguments})
        population = Population.of(campaign, state, estimand, None, partial=True)
        sample = population.sample
        equations = equations_of(estimand, sample)[0]
        check_answers(sample, equations)
        focus = focused(named, sample, equations)
    except AskwiseError as error:
        return Forecast(note=error.notice.message)
    expected = expected_influences(sample, equations, state.seed)
    solution = solve(sample, equations, expected if population.can_rake else None)
    focus &= ~np.isnan(solution.estimates)
    if not (focus.any() and sample.gaps.any()):
        return Forecast(note="The answers allow no forecast for the estimates in focus.")
    now = list(compress(intervals(solution, sample, equations, _LEVEL), focus))
    widths = np.array([row.high - row.low for row in now])
    total, reducible = np.maximum(solution.variance, 1e-300), solution.sampling_variance
    errors, share = np.sqrt(total[focus]), (reducible / total)[focus]
    variance = influence_variances(sample, equations, state.seed)[:, focus]
    allocation = _Allocation.of(state, population, variance, (total - reducible)[focus])

    def after(size: int) -> tuple[np.ndarray, float]:
        remaining, cost = allocation.after(size)
        # Student's quantile falls to the normal one as the sampling variance goes.
        quantiles = _NORMAL_QUANTILE + remaining * (widths / errors / 2 - _NORMAL_QUANTILE)
        return 2 * quantiles * errors * np.sqrt(1 - share * (1 - remaining)), cost

    left = int(np.sum(state.eligible[population.rows] & sample.gaps.any(axis=1)))
    rows = min(rows or state.rounds[-1].planned, left)
    (next_widths, cost), least = after(rows), after(left)[0]
    needed = None
    if width is not None and least.max() <= width:
        needed = bisect_left(
            range(left), True, key=lambda size: after(size)[0].max() <= width + 1e-9
        )
    terms = (
        TermForecast(row.term, row.estimate, row.low, row.high, float(soon), float(last), row.rare)
        for row, soon, last in zip(now, next_widths, least, strict=True)
    )
    cost_needed = None if needed is None else after(needed)[1]
    return Forecast(tuple(terms), equations.family.ratio, rows, cost, width, needed, cost_needed)


@dataclass(frozen=True)
class _Allocation:
    """The rows that lacked a value, each standing for `weight` of them."""

    variance: np.ndarray  # of each row's influence on each estimate in focus, given phase one
    utilities: np.ndarray
    inclusion: np.ndarray
    so_far: np.ndarray  # the same, with the sheets that are out
    response: np.ndarray
    eligible: np.ndarray
    price: np.ndarray
    weight: int

    @classmethod
    def of(
        cls, state: State, population: Population, variance: np.ndarray, phase_one: np.ndarray
    ) -> Self:
        """`phase_one` is each estimate's variance on the complete table."""
        wanting, design = np.flatnonzero(population.sample.gaps.any(axis=1)), population.design
        every = len(wanting) // _MOST_ROWS + 1
        rows, variance = (
            np.flatnonzero(population.rows)[wanting[::every]],
            variance[wanting[::every]],
        )
        standardised, price = variance @ (1 / np.maximum(phase_one, 1e-300)), state.cost_first[rows]
        usual = float(np.sqrt(standardised).mean())
        so_far = np.maximum(at_strata(design.drawn_so_far, state.strata), design.probability)
        return cls(
            variance=variance,
            utilities=neyman_utilities(standardised[:, None], price, usual)[:, 0],
            inclusion=design.probability[rows],
            so_far=so_far[rows],
            response=design.response[rows],
            eligible=state.eligible[rows],
            price=price,
            weight=every,
        )

    def after(self, size: int) -> tuple[np.ndarray, float]:
        """The share of each sampling variance that `size` more records leave, and their cost."""
        pool = self.utilities[self.eligible], self.so_far[self.eligible]
        drawn = top_up(self.utilities, self.so_far, scale_for(*pool, size / self.weight))
        later = self.so_far + (1 - self.so_far) * drawn
        now, then = ((1 / (p * self.response) - 1) @ self.variance for p in (self.inclusion, later))
        cost = self.weight * float((drawn * self.price)[self.eligible].sum())
        return np.divide(then, now, np.ones_like(now), where=now > 0), cost
