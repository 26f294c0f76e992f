"""Measuring a campaign's model: how good it is, and how fast it is still improving."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from askwise.campaign.training import fit_member
from askwise.design import State
from askwise.evaluation.completeness import known_counts, unseen_columns
from askwise.evaluation.learning_curve import KEPT, LearningCurve, expected_gain
from askwise.evaluation.subsampling import affordable_effort, sample_rows, thinned
from askwise.evaluation.validation import ValidationSet, can_judge
from askwise.metrics import Interval, Metric
from askwise.models.correction import Stages
from askwise.models.gap import N_FOLDS

if TYPE_CHECKING:
    from askwise.campaign import Campaign

_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Assessment:
    """The one source of a campaign's figures of quality, for advice, training and the report.

    Each model is fitted when it is first wanted. A large table gets quicker models: they learn
    from a sample of the rows, and with less effort.

    Attributes:
        table: The campaign's labelled rows.
        estimator: What `Campaign.fit` is given.
        effort: That of the default model, on a table that is not large.
        seed: For the draws that are made here.
        n_jobs: The threads for fitting.
        fitted: The model of the whole table. If it is at hand, it is the one that is judged.
    """

    table: State
    estimator: Any = None
    effort: float = 1.0
    seed: int = 0
    n_jobs: int | None = None
    fitted: Stages | None = None

    @classmethod
    def of(cls, campaign: "Campaign", **options: Any) -> Self:
        table = campaign.evidence()
        return cls(table, **{"seed": table.seed, "n_jobs": campaign.n_jobs, **options})

    @cached_property
    def rows(self) -> np.ndarray:
        if self.fitted is not None:
            return np.arange(len(self.table.y))
        return sample_rows(self.table, np.random.default_rng(self.table.seed))

    @cached_property
    def state(self) -> State:
        """The rows that the models here learn from."""
        return self.table if len(self.rows) == len(self.table.y) else self.table.take(self.rows)

    @property
    def spent_effort(self) -> float:
        if self.fitted is not None or self.estimator not in (None, "gap"):
            return self.effort
        return affordable_effort(self.state, self.effort)

    @property
    def possible(self) -> bool:
        """Whether there are enough rows for any figure."""
        return len(self.rows) >= _FEWEST_ROWS and can_judge(self.state.target, self.state.y)

    @cached_property
    def model(self) -> Stages:
        return self.fitted or fit_member(self.state, self.spent_effort, self.n_jobs, self.estimator)

    @cached_property
    def phase_one_model(self) -> Stages:
        return self.fit(self._phase_one) if self.state.filled.any() else self.model

    @cached_property
    def validation(self) -> ValidationSet:
        """The fullest rows that can stand for the table, or else the phase-one data."""
        return self._complete_rows or self._panel_rows or ValidationSet.of_phase_one(self.state)

    @property
    def judged_on(self) -> str:
        """The kind of record that the figures are for."""
        if self._complete_rows:
            return "complete records"
        return "records with the chosen columns" if self._panel_rows else "records with gaps"

    @cached_property
    def predictions(self) -> np.ndarray:
        return self.validation.predict(self.model)

    @cached_property
    def fullest(self) -> ValidationSet | None:
        """Rows that have enough of the columns to be bought to show what those add."""
        if self.validation.complete:
            return self.validation
        rows = None if self.unseen_columns else ValidationSet.of_fuller_rows(self.state)
        return rows if rows and can_judge(rows.target, rows.y) else None

    @cached_property
    def unseen_columns(self) -> list[str]:
        return unseen_columns(self.table)

    def quality(self, metric: Metric) -> Interval:
        return self.validation.quality(metric, self.predictions)

    def gained(self, metric: Metric) -> Interval | None:
        """What the purchases brought, if there are complete rows to see it on."""
        if not (self.validation.complete and self.state.filled.any()):
            return None
        before = self.validation.predict(self.phase_one_model)
        return self.validation.gain(metric, before, self.predictions)

    def span(self, metric: Metric) -> float:
        """The gain from guessing to being always right."""
        rows = self.validation
        return float(
            metric.gain(rows.score(metric, rows.guesses), rows.score(metric, rows.perfect))
        )

    def headroom(self, metric: Metric) -> Interval:
        """The gain from today's model to one that is always right.

        Rows with gaps are judged without the columns to be bought: which of them a row has may
        give its label away, and a new, complete record gives no such hint.
        """
        rows, predictions = self.validation, self.predictions
        if not rows.complete:
            predictions = rows.predict(self.model, np.asarray(self.state.open_first.any(axis=0)))
        return rows.gain(metric, predictions, rows.perfect)

    def learning_curve(self, metric: Metric) -> LearningCurve | None:
        """From a comparison with a model that knew less. None if too little is known."""
        if self._two_points is None or self.fullest is None:
            return None
        fewer, more, before, after = self._two_points
        trend = expected_gain(self.fullest, metric, before, after, self.rng(1))
        return LearningCurve(self.table, trend, fewer, more, self.headroom(metric).value)

    def notes(self) -> list[str]:
        """How the figures were got."""
        rows = self.validation
        note = f"Intervals are 90%, from {len(rows.y):,} held-out rows"
        if not rows.complete:
            note += (
                " with their original gaps. Too few complete ones can stand for the rest; on those "
                "the model may do better or worse"
            )
        elif rows.size < 0.95 * len(rows.y):
            note += f", weighted to match the table and worth {rows.size:,.0f} picked at random"
        if rows.complete and not self._complete_rows:
            note += ". Whole records are still few, so these have only the columns asked of all"
        cuts = []
        if self.state is not self.table:
            cuts.append(f"of {len(self.rows):,} of the {len(self.table.y):,} rows")
        if self.spent_effort < self.effort:
            cuts.append(f"at effort {self.spent_effort:.2g}")
        if not cuts:
            return [f"{note}."]
        return [
            f"{note}.",
            f"To save time the figures are for a model {', '.join(cuts)}. The one that you train "
            "may do better.",
        ]

    def fit(self, state: State) -> Stages:
        """The model of these rows with fewer of their cells. Phase one is fitted only once."""
        same = np.array_equal(state.X_first, self.state.X_first, equal_nan=True)
        first = self.model.first if same else None
        return fit_member(state, self.spent_effort, self.n_jobs, self.estimator, first)

    def rng(self, purpose: int) -> np.random.Generator:
        """Each figure has random numbers of its own, so that their order does not matter."""
        return np.random.default_rng([self.seed, purpose])

    @cached_property
    def _complete_rows(self) -> ValidationSet | None:
        return ValidationSet.of_complete_rows(self.state)

    @cached_property
    def _panel_rows(self) -> ValidationSet | None:
        """Where rounds chose their columns, the rows with those that every drawn record got."""
        shares = np.array([past.shares for past in self.state.rounds if past.asked.any()])
        if not (shares % 1).any():
            return None
        panel = self.state.askable & (shares == 1).all(axis=0)
        return ValidationSet.of_complete_rows(replace(self.state, askable=panel))

    @cached_property
    def _phase_one(self) -> State:
        now, nothing = self.state, np.zeros_like(self.state.filled)
        return replace(now, X=now.X_first, filled=nothing, tried=nothing, rounds=[])

    @cached_property
    def _two_points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None:
        """The values per column of a thinned model and of today's, then their predictions."""
        if not self.state.open_first.any() or (rows := self.fullest) is None:
            return None
        state = self.state if rows.complete else self._phase_one
        less = thinned(state, KEPT, self.rng(0))
        # A row is scored by the part of a model that saw only the other folds.
        fewer, more = (known_counts(one) * (1 - 1 / N_FOLDS) for one in (less, state))
        if np.average(more - fewer, weights=state.open_first.sum(axis=0)) < 1:
            return None
        after = self.predictions if rows.complete else rows.predict(self.phase_one_model)
        return fewer, more, rows.predict(self.fit(less)), after
