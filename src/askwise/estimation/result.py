"""Estimates with their intervals, as a frame, as text and as HTML."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

import polars as pl

from askwise.design.glm import FAMILIES
from askwise.estimation.equations import INTERCEPT
from askwise.estimation.estimand import Estimand
from askwise.text import counted, listed

_FIGURES = ("estimate", "std_error", "low", "high")
_REASONS = {
    "too few": "too few completed records are in the categories compared",
    "collinear": "among the completed records, it is constant or follows from the other terms",
    "separation": "among the completed records it predicts the outcome perfectly (separation)",
    "small subgroup": "the subgroup has too few answers",
}
_MOST_LINES = 12  # of the table in a repr


@dataclass(frozen=True)
class Estimate:
    """One mean, share or coefficient. Its figures are NaN where the answers give none.

    Attributes:
        term: Such as "mean", "age", "stage=3" or "age:sex=male".
        subgroup: The value of the subgroups' column, or None.
        estimate, std_error, low, high: Log odds for a logistic model, log rates for Poisson.
        p_value: Two-sided, for a coefficient of 0. NaN for a mean or a share.
        effective_size: How many records, picked at random and analysed as they are, would give
            the same standard error.
        reason: Why there is no figure: "too few", "collinear", "separation" or "small subgroup".
        rare: Whether it names a category of fewer than five persons. The report leaves it out.
    """

    term: str
    subgroup: str | None = None
    estimate: float = math.nan
    std_error: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    effective_size: float = math.nan
    reason: str = ""
    rare: bool = False

    @property
    def ratios(self) -> tuple[float, ...]:
        """The exponentials of the estimate and of its interval's ends."""
        return exponentials((self.estimate, self.low, self.high))


@dataclass(frozen=True)
class Counts:
    """The records behind a set of estimates.

    Attributes:
        records: Those that the estimates describe.
        completed: Those that have every value needed.
        certain: Of these, the ones that were not drawn at random: the certainty stratum.
        asked: Those that lacked a value and were asked for it.
        answered: Of these, the ones that gave it.
        groups: The number of groups, or None if each record is its own.
    """

    records: int
    completed: int
    certain: int
    asked: int
    answered: int
    groups: int | None


@dataclass(frozen=True, repr=False)
class Estimates:
    """What `estimate` found. Iterate over it for each `Estimate`, or index it by term.

    Attributes:
        estimand: What was estimated.
        kind: "mean", "shares", "linear", "logistic" or "poisson".
        event: The outcome's class that counts as the event, if it has classes.
        by: The subgroups' column, or None.
        level: The confidence level of the intervals.
        rows: The estimates, subgroup by subgroup.
        counts: How many records they describe, and how many they rest on.
        raked: Whether the whole table's values improved the weights of the drawn records.
        assumptions: The reference categories, who is left out, and what is assumed of response.
    """

    estimand: Estimand
    kind: str
    event: str | None
    by: str | None
    level: float
    rows: tuple[Estimate, ...]
    counts: Counts
    raked: bool
    assumptions: tuple[str, ...]

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: str | tuple[str, Any]) -> Estimate:
        """The estimate of a term, or of a (term, subgroup) pair."""
        wanted = (key, None) if isinstance(key, str) else (key[0], str(key[1]))
        return {(row.term, row.subgroup): row for row in self.rows}[wanted]

    @property
    def ratio(self) -> str:
        """What the exponential of a coefficient is called, or "" where it means nothing."""
        if self.kind == "poisson" and self.event is not None and not self.estimand.exposure:
            return "risk ratio"
        return FAMILIES[self.kind].ratio if self.kind in FAMILIES else ""

    @property
    def measure(self) -> str:
        """What the table and the forest plot show, such as "odds ratio" or "mean"."""
        if self.kind in FAMILIES and not self.estimand.predictors:
            return self.ratio.removesuffix(" ratio") or "mean"
        return self.ratio or {"mean": "mean", "shares": "share"}.get(self.kind, "coefficient")

    @property
    def title(self) -> str:
        """Such as "Logistic regression of relapse = yes"."""
        outcome = self.estimand.outcome + ("" if self.event is None else f" = {self.event}")
        what = f"{self.kind} regression" if self.kind in FAMILIES else self.kind
        return f"{what.capitalize()} of {outcome}" + (f", by {self.by}" if self.by else "")

    @property
    def basis(self) -> str:
        """Such as "from 400 completed records of 4,028"."""
        completed = counted(self.counts.completed, "completed record")
        return f"from {completed} of {self.counts.records:,}"

    @property
    def blanks(self) -> list[str]:
        """Which estimates have no figure, and why."""
        names = defaultdict(list)
        for row in self:
            subgroup = f"{self.by}={row.subgroup}"
            name = row.term if self.by is None else f"{row.term} in {subgroup}"
            names[row.reason].append(subgroup if row.reason == "small subgroup" else name)
        names.pop("", None)
        return [
            f"No estimate for {listed(dict.fromkeys(some))}: {_REASONS[reason]}."
            for reason, some in names.items()
        ]

    @property
    def notes(self) -> list[str]:
        """The `blanks`, then the `assumptions`."""
        return [*self.blanks, *self.assumptions]

    def to_frame(self) -> pl.DataFrame:
        """A polars frame with a row per estimate, and null where there is no figure.

        The columns are `term`, `estimate`, `std_error`, `low` and `high`; then `ratio`,
        `ratio_low` and `ratio_high` for a logistic or Poisson model; `p_value` with predictors;
        and `effective_size`. With subgroups, `subgroup` comes first.
        """
        names = ["term", *_FIGURES] if self.by is None else ["subgroup", "term", *_FIGURES]
        columns = {name: [getattr(row, name) for row in self] for name in names}
        if self.ratio:
            for at, name in enumerate(("ratio", "ratio_low", "ratio_high")):
                columns[name] = [row.ratios[at] for row in self]
        if self.estimand.predictors:
            columns["p_value"] = [row.p_value for row in self]
        columns["effective_size"] = [row.effective_size for row in self]
        return pl.DataFrame(columns).fill_nan(None)

    def table(self) -> list[list[str]]:
        """The estimates as a paper gives them: a header, then a row of text for each."""
        header = ["term", self.measure, f"{100 * self.level:g}% interval", "p", "effective size"]
        lines = [header, *map(self._line, self.shown)]
        if not self.estimand.predictors:
            lines = [line[:3] + line[4:] for line in lines]
        if self.by is None:
            return lines
        subgroups = [self.by, *(str(row.subgroup) for row in self.shown)]
        return [[subgroup, *line] for subgroup, line in zip(subgroups, lines, strict=True)]

    @property
    def shown(self) -> list[Estimate]:
        """The estimates in the table. Among ratios it omits the intercept, which is none."""
        hide = bool(self.ratio and self.estimand.predictors)
        return [row for row in self if not (hide and row.term == INTERCEPT)]

    def __repr__(self) -> str:
        heading, header, *lines = self._text()
        more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
        return "\n".join([heading, header, *lines[:_MOST_LINES], *more])

    def __str__(self) -> str:
        """The whole table, and the notes."""
        return "\n".join([*self._text(), *self.notes])

    def _text(self) -> list[str]:
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)
        return [f"{self.title}, {self.basis}", *lines]

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        header, *lines = self.table()
        body = "".join(row("td", line) for line in lines)
        notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes)
        return (
            f"<div><p><b>{escape(self.title)}</b>, {self.basis}</p><table>"
            f"<thead>{row('th', header)}</thead><tbody>{body}</tbody></table>{notes}</div>"
        )

    def _line(self, row: Estimate) -> list[str]:
        term = self.measure if row.term == INTERCEPT and not self.estimand.predictors else row.term
        if math.isnan(row.estimate):
            return [term, "", "no estimate", "", ""]
        figures = row.ratios if self.ratio else (row.estimate, row.low, row.high)
        value, low, high = rounded(figures, share=self.kind == "shares")
        p_value = "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"
        return [term, value, f"{low} to {high}", p_value, f"{row.effective_size:,.0f}"]


def exponentials(figures: Iterable[float]) -> tuple[float, ...]:
    return tuple(math.inf if figure > 709 else math.exp(figure) for figure in figures)


def rounded(figures: Iterable[float], share: bool = False) -> list[str]:
    """An estimate and its interval's ends, with enough decimals to tell them apart."""
    value, low, high = figures
    if max(abs(low), abs(high)) > 1e15 or 0 < max(abs(low), abs(high)) < 1e-6:
        return [f"{figure:.3g}" for figure in (value, low, high)]
    scale, unit = (100, "%") if share else (1, "")
    margin = scale * min(value - low, high - value) or scale * (high - low)
    decimals = 1 - math.floor(math.log10(margin)) if margin > 1e-12 else 2
    if not share and abs(value) < 10:
        decimals = max(decimals, 2)
    return [
        f"{scale * figure:z,.{min(max(decimals, 0), 12)}f}{unit}" for figure in (value, low, high)
    ]
