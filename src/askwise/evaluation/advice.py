"""Advice on a campaign: its model's quality, whether to go on, and which columns to keep buying."""

from dataclasses import asdict, dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from askwise.campaign import Campaign
from askwise.campaign.settings import checked_seed
from askwise.data.decisions import loss_matrix
from askwise.errors import AskwiseError
from askwise.evaluation.assessment import Assessment
from askwise.evaluation.column_value import (
    MOST_BUNDLES,
    ColumnWorth,
    Panel,
    best_panel,
    column_worths,
    priced_bundles,
    wanted_columns,
)
from askwise.evaluation.stopping import (
    DEFAULT_DEMAND,
    TOO_FEW_ROWS,
    NextRound,
    Verdict,
    is_judgeable,
    judge,
)
from askwise.evaluation.validation import metric_for
from askwise.files.losses import read_losses
from askwise.metrics import Calibration, Interval, Metric, metric_named
from askwise.metrics.metric import cost_metric
from askwise.text import as_html

_MOST_ROUNDS = 8  # that are refitted for the curve
_POINT = 0.01  # of a metric: what `worth` is the price of


@dataclass(frozen=True)
class RoundQuality:
    """The model as it stood after a round, judged on today's rows. Round 0 is buying nothing."""

    round: int
    completed: int  # records completed by purchases so far
    spent: float
    quality: Interval


@dataclass(frozen=True, repr=False)
class Advice:
    """How good a campaign's model is, and whether to pay for another round.

    Intervals are 90%, and a figure that cannot be told is None.

    Attributes:
        metric: The metric's name.
        verdict: "go on", "stop", "buy nothing" or "too early to tell".
        reason: A plain sentence or two.
        next_round: Its size, cost and forecast gain. None if nothing is left to buy.
        quality: The model's figure on held-out rows.
        judged_on: "complete records", "records with the chosen columns" or "records with gaps".
        gained: By the purchases so far.
        rounds: The quality before any purchase and now, and on request in between.
        columns: What each column or bundle adds, the best value first.
        panel: The columns worth measuring on a new record, and their price.
        calibration: What was observed beside what was predicted, on held-out rows.
        notes: How the figures were got, and their limits.
    """

    metric: str
    verdict: Verdict
    reason: str
    next_round: NextRound | None = None
    quality: Interval | None = None
    judged_on: str = "records with gaps"
    gained: Interval | None = None
    rounds: list[RoundQuality] = field(default_factory=list)
    columns: list[ColumnWorth] = field(default_factory=list)
    panel: Panel | None = None
    calibration: Calibration | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def stops(self) -> bool:
        """Whether the advice is to buy no more."""
        return self.verdict in ("stop", "buy nothing")

    @property
    def saving_by_columns(self) -> float | None:
        """The next round's `saving`, if the campaign goes on and choosing columns pays."""
        coming = self.next_round
        return coming.saving if coming and coming.saving > 1 and not self.stops else None

    @property
    def forecast(self) -> RoundQuality | None:
        """Where the next round should leave the model, with the range of its gain."""
        if not (self.rounds and self.next_round and self.next_round.gain):
            return None
        now, coming = self.rounds[-1], self.next_round
        sign = 1 if metric_named(self.metric).higher_is_better else -1
        quality = self.next_round.gain * sign + now.quality.value
        spent = now.spent + coming.cost
        return RoundQuality(now.round + 1, now.completed + coming.records, spent, quality)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"forecast": self.forecast and asdict(self.forecast)}

    def to_frame(self) -> pl.DataFrame:
        """The quality against the money spent, with the forecast as the last row."""
        steps = [*self.rounds, *filter(None, [self.forecast])]
        rows = [
            (s.round, s.completed, s.spent, *asdict(s.quality).values(), at == len(self.rounds))
            for at, s in enumerate(steps)
        ]
        figures = dict.fromkeys(["spent", self.metric, "low", "high"], float)
        schema = {"round": int, "completed": int, **figures, "forecast": bool}
        return pl.DataFrame(rows, schema, orient="row")

    def __repr__(self) -> str:
        return f"Advice: {self.verdict}. {self.reason}"

    def _repr_html_(self) -> str:
        return as_html(repr(self), self.to_frame())


def advise(
    campaign: Campaign,
    metric: Any = None,
    *,
    positive: Any = None,
    rows: int | None = None,
    worth: float | None = None,
    losses: Any = None,
    volume: int | None = None,
    estimator: Any = None,
    every_round: bool = False,
    effort: float = 1.0,
    seed: int | None = None,
) -> Advice:
    """Judge the campaign's model on held-out rows, and say whether another round would pay.

    Args:
        campaign: It is not changed.
        metric: "log_loss" (the default), "accuracy", "auc" or "top_tenth" for classes; "rmse" (the
            default), "mae" or "r2" for a number; or any scikit-learn metric or scorer.
        positive: The class of interest; by default the rarest.
        rows: The size of the round to consider; by default that of the last.
        worth: The money that a gain of 0.01 in the metric is worth, in the costs' currency.
        losses: What wrong decisions cost, as for `suggest`, in place of `metric` and `worth`.
        volume: With `losses`, how many records the model will decide; by default the table's.
        estimator: Your own model, as in `Campaign.fit`.
        every_round: Refit the earlier rounds too, up to eight, for a curve.
        effort: That of the default model, as in `Campaign.fit`. A large table gets less.
        seed: For the advice's own draws, in place of the campaign's.

    Example:
        >>> table = {"y": [0, 1] * 50, "age": [30, 45, 60, 75, 90] * 20, "lab": [None] * 100}
        >>> advice = advise(Campaign(table, "y"), effort=0.1)
        >>> advice.verdict, advice.next_round.records
        ('too early to tell', 50)
    """
    _check(campaign, metric, rows, worth, losses, volume)
    seed = checked_seed(campaign.settings.seed if seed is None else seed)
    found = Assessment.of(campaign, estimator=estimator, effort=effort, seed=seed)
    table = found.table
    if losses is None:
        chosen, rate = metric_for(table, metric, positive), worth and worth / _POINT
    else:
        chosen, rate = (
            cost_metric(loss_matrix(read_losses(losses), table.target)),
            volume or len(table.y),
        )
    verdict, reason, round_ = judge(found, campaign.status(), chosen, rows, rate)
    advice = Advice(chosen.name, verdict, reason, round_)
    if not is_judgeable(found, chosen):
        return replace(advice, notes=[] if reason == TOO_FEW_ROWS else [TOO_FEW_ROWS])
    notes = found.notes()
    if chosen.positive is not None:
        notes.append(f"The positive class is {str(table.classes[chosen.positive])!r}.")
    if losses is not None:
        notes.append(f"A gain is counted in money over {rate:,} decisions.")
    elif worth is None and round_ and round_.gain:
        notes.append(
            f"With no price on quality, a round is taken to pay if each tenth of the records "
            f"closes {DEFAULT_DEMAND / 10:.0%} of the way from guessing to perfection."
        )
    n_bundles, columns = len(table.offers.bundles_with(wanted_columns(table))), []
    if n_bundles > MOST_BUNDLES:
        notes.append(f"Over {MOST_BUNDLES} columns are weighed only if the costs bundle them.")
    elif n_bundles and found.fullest is not None:
        # Otherwise a useless column would get credit just for making a record fuller.
        names, model = table.encoder.names, found.model.fully_covered()
        columns = column_worths(
            priced_bundles(table), names, model, found.fullest, chosen, found.rng(2)
        )
    return replace(
        advice,
        quality=found.quality(chosen),
        judged_on=found.judged_on,
        gained=found.gained(chosen),
        rounds=_rounds(campaign, found, chosen, every_round),
        columns=columns,
        panel=best_panel(table, columns) if columns else None,
        calibration=found.validation.calibration(found.predictions, chosen.positive),
        notes=notes,
    )


def _check(campaign: Any, metric: Any, rows: Any, worth: Any, losses: Any, volume: Any) -> None:
    if not isinstance(campaign, Campaign):
        raise AskwiseError("Advice is given on a Campaign. Read a saved one with Campaign.load.")
    for name, count in (("rows", rows), ("volume", volume)):
        if count is not None and not (isinstance(count, Integral) and int(count) >= 1):
            raise AskwiseError(f"{name} must be a whole number of 1 or more, not {count!r}.")
    if worth is not None and not (isinstance(worth, Real) and 0 < float(worth) < np.inf):
        raise AskwiseError(f"worth must be a sum of money above 0, not {worth!r}.")
    if losses is not None and (metric is not None or worth is not None):
        raise AskwiseError("The losses set the metric and its worth, so give neither with them.")
    if losses is None and volume is not None:
        raise AskwiseError("A volume of decisions counts only together with their losses.")


def _rounds(
    campaign: Campaign, found: Assessment, metric: Metric, every_round: bool
) -> list[RoundQuality]:
    past, rows = found.table.rounds, found.validation
    spent = np.cumsum([0.0, *(one.spent for one in past)]).round(10).tolist()
    completed = int(found.table.filled.any(axis=1).sum())
    now = RoundQuality(len(past), completed, spent[-1], found.quality(metric))
    if not (past and rows.complete):
        return [now]
    steps = [RoundQuality(0, 0, 0.0, rows.quality(metric, rows.predict(found.phase_one_model)))]
    numbers = np.unique(np.linspace(0, len(past), _MOST_ROUNDS + 1).round().astype(int))[1:-1]
    for number in numbers.tolist() if every_round else []:
        then = campaign.evidence(number)
        quality = rows.quality(metric, rows.predict(found.fit(then.take(found.rows))))
        completed = int(then.filled.any(axis=1).sum())
        steps.append(RoundQuality(number, completed, spent[number], quality))
    return [*steps, now]
