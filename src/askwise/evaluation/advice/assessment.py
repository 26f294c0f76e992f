"""Measuring a campaign's model: how good it is, and how fast it is still improving."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np

from askwise.campaign import Status
from askwise.campaign.training import fit_member
from askwise.design.evidence import Evidence
from askwise.evaluation.advice.leak import Leak
from askwise.evaluation.advice.panel import (
    Panel,
    first_panel,
    fuller_panel,
    has_two_classes,
    quality_panel,
)
from askwise.evaluation.advice.shrinking import sample_rows
from askwise.evaluation.advice.trend import Trend
from askwise.evaluation.backtesting.completeness import known_counts, unseen_columns
from askwise.metrics import Interval, Metric
from askwise.models.cross_fitting import CrossFitted

_FEWEST_ROWS, _FEWEST_POSITIVES = 20, 5
_LEAST_ALLOWANCE = 0.1  # of the error: about what averaging the folds' models removes


@dataclass(frozen=True)
class Assessment:
    """Each figure is worked out when first wanted, on a sample if the table is large."""

    table: Evidence
    books: Status
    metric: Metric
    effort: float
    seed: int
    n_jobs: int | None

    @cached_property
    def rows(self) -> np.ndarray:
        return sample_rows(self.table, self.rng(0))

    @cached_property
    def evidence(self) -> Evidence:
        return self.table.take(self.rows)

    @property
    def possible(self) -> bool:
        """Whether there are enough rows for any figure."""
        return len(self.rows) >= _FEWEST_ROWS and self._can_judge(self.evidence.y)

    @cached_property
    def unbought(self) -> Evidence:
        now = self.evidence
        return replace(now, X=now.X_first, filled=np.zeros_like(now.filled), rounds=[])

    @cached_property
    def model(self) -> CrossFitted:
        return self.fit(self.evidence)

    @cached_property
    def first_model(self) -> CrossFitted:
        return self.fit(self.unbought) if self.evidence.filled.any() else self.model

    @cached_property
    def panel(self) -> Panel:
        panel = quality_panel(self.evidence)
        return panel if self._can_judge(panel.y) else first_panel(self.evidence)

    @cached_property
    def fullest_panel(self) -> Panel | None:
        """Rows that have enough of the columns to be bought to show what those are worth."""
        if self.panel.complete:
            return self.panel
        panel = None if self.unseen_columns else fuller_panel(self.evidence)
        return panel if panel and self._can_judge(panel.y) else None

    @cached_property
    def unseen_columns(self) -> list[str]:
        return unseen_columns(self.table, self.books)

    @cached_property
    def counts(self) -> np.ndarray:
        return known_counts(self.table)

    @cached_property
    def trend(self) -> Trend | None:
        if not self.evidence.open_first.any() or (panel := self.fullest_panel) is None:
            return None
        evidence = self.evidence if panel.complete else self.unbought
        model = self.model if panel.complete else self.first_model
        return Trend.measure(evidence, model, self.fit, panel, self.metric, self.rng(1))

    @cached_property
    def leak(self) -> Leak | None:
        if not self.evidence.open_first.any() or (panel := self.fullest_panel) is None:
            return None
        return Leak.measure(self.evidence, panel, panel.predict(self.model), self.metric)

    @cached_property
    def span(self) -> float:
        """The gain from always guessing the class shares to being perfect."""
        y = self.evidence.y
        certain = np.eye(len(self.evidence.classes))[y]
        guess = np.broadcast_to(certain.mean(axis=0), certain.shape)
        return float(self.metric.gain(self.metric(y, guess), self.metric(y, certain)))

    @cached_property
    def headroom(self) -> Interval:
        """The gain from today's model to a perfect one.

        Rows with gaps all lose the columns to be bought: which of them a row has may give its
        class away, and a new, complete record gives no such hint.
        """
        panel, certain = self.panel, np.eye(len(self.evidence.classes))
        hidden = None if panel.complete else np.asarray(self.evidence.open_first.any(axis=0))
        return panel.gain(self.metric, panel.predict(self.model, hidden), certain[panel.y])

    def expected(self, bought: np.ndarray) -> Interval | None:
        """The gain from so many more values of each column, if it can be told."""
        if self.trend is None:
            return None
        gain = np.array(astuple(self.trend.expected(self.counts, self.counts + bought)))
        if self.leak:
            gaps = self.table.open_first
            filled, wanted = (self.table.filled & gaps).sum(axis=0), np.maximum(gaps.sum(axis=0), 1)
            undone = self.leak.expected(filled / wanted, (filled + bought) / wanted)
            # Not their sum: once rows are bought, the trend holds some of the undoing too.
            gain = np.maximum(gain, astuple(undone))
        if self.panel.complete:
            gain = np.minimum(gain, self.headroom.high)
        return Interval(*gain.tolist())

    def quality(self, model: CrossFitted) -> Interval:
        """The held-out figure. Its interval allows for the whole model's having seen more."""
        found = self.panel.quality(self.metric, self.panel.predict(model))
        error = 1 - found.value if self.metric.higher_is_better else found.value
        better = _LEAST_ALLOWANCE * error
        if self.trend and self.panel.complete:
            better = max(better, self.trend.unseen(self.counts))
        if self.metric.higher_is_better:
            return self.panel.capped(self.metric, replace(found, high=found.high + better))
        return replace(found, low=max(found.low - better, found.low / 2))

    def gained(self) -> Interval | None:
        """What the purchases brought, if there are complete rows to see it on."""
        if not (self.panel.complete and self.evidence.filled.any()):
            return None
        before, after = map(self.panel.predict, (self.first_model, self.model))
        return self.panel.gain(self.metric, before, after)

    def fit(self, evidence: Evidence) -> CrossFitted:
        return fit_member(evidence, self.effort, self.n_jobs)

    def rng(self, purpose: int) -> np.random.Generator:
        """Each figure has random numbers of its own, so that their order does not matter."""
        return np.random.default_rng([self.seed, purpose])

    def _can_judge(self, y: np.ndarray) -> bool:
        positive = self.metric.positive
        return has_two_classes(y) and (
            positive is None or (y == positive).sum() >= _FEWEST_POSITIVES
        )
