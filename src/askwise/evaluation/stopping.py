"""Go on, stop, buy nothing or too early to tell: the rule, and its reason in plain words."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from askwise.campaign import Status
from askwise.design import State
from askwise.design.columns import choose_columns
from askwise.evaluation.assessment import Assessment
from askwise.evaluation.validation import can_judge
from askwise.metrics import Interval, Metric
from askwise.text import about, counted, listed

Verdict = Literal["go on", "stop", "too early to tell", "buy nothing"]

# The default willingness to pay: completing every record must close this share of the way from
# guessing to perfection, and a smaller round in proportion.
DEFAULT_DEMAND = 0.1
TOO_FEW_ROWS = "There are too few labelled rows, or too few of a class, to judge a model."
_FIRST_SHARE, _FIRST_LIMITS = 0.1, (50, 500)  # the size of a first round
_ROWS_TO_STOP = 30  # the least effective sample size
_NEARLY_PERFECT = 0.03  # of the way from guessing to perfection


@dataclass(frozen=True)
class NextRound:
    """A round that could be planned now.

    Attributes:
        records: Its size.
        cost: Its expected price.
        saving: Above 1 if the round is one of `plan(columns="auto")`: how many times more whole
            records are expected to cost for the same gain.
        gain: The forecast of its gain in the metric, with a 90% range. Positive is better.
        needed: The gain at which it pays for itself.
        value: The forecast gain in money, if a price was put on quality.
    """

    records: int
    cost: float
    saving: float = 1.0
    gain: Interval | None = None
    needed: float | None = None
    value: Interval | None = None


def judge(
    found: Assessment, status: Status, metric: Metric, rows: int | None, rate: float | None
) -> tuple[Verdict, str, NextRound | None]:
    """The verdict on a round of `rows` records, its reason, and that round's figures.

    `rate` is the money that one unit of the metric is worth, if the user has said.
    """
    round_ = _size_round(found.table, status, rows)
    if round_ is None:
        return *_without_a_round(status), None
    if not is_judgeable(found, metric):
        return "too early to tell", TOO_FEW_ROWS, round_
    round_ = _forecast_round(round_, found, metric, rate)
    if not found.table.cost.any():
        return "go on", "What is left to ask costs nothing.", round_
    return *_decide(round_, found, metric, priced=rate is not None), round_


def is_judgeable(found: Assessment, metric: Metric) -> bool:
    return found.possible and can_judge(found.table.target, found.validation.y, metric.positive)


def _size_round(state: State, status: Status, rows: int | None) -> NextRound | None:
    """A round as large as the last, within what is left to ask and to spend."""
    prices = state.cost[state.eligible]
    if rows is None and state.rounds:
        rows = state.rounds[-1].planned
    records = min(rows or int(np.clip(_FIRST_SHARE * len(state.y), *_FIRST_LIMITS)), len(prices))
    if not records:
        return None
    choice = choose_columns(state)
    price = choice.price if choice.pays else prices.mean()
    cost, left = records * price, status.remaining
    if left is not None and cost > max(left, 0):
        if prices.min() > max(left, 0):
            return None
        records, cost = max(int(left / price), 1), left
    return NextRound(records, float(cost), choice.saving)


def _without_a_round(status: Status) -> tuple[Verdict, str]:
    """The verdict when no round can be planned."""
    if pending := sum(past.pending for past in status.rounds):
        return "too early to tell", (
            f"Nothing more can be planned. Answers are due from {counted(pending, 'record')}."
        )
    if status.plannable:
        return "stop", "What is left of the budget does not pay for another record."
    if status.rounds:
        return "stop", "No record has anything left to ask."
    return "buy nothing", "No record has a gap that can be asked."


def _forecast_round(
    round_: NextRound, found: Assessment, metric: Metric, rate: float | None
) -> NextRound:
    """The round with the gain that it should bring, and the gain that it must."""
    table = found.table
    # A round with its columns chosen counts as the whole records that its money would buy.
    whole = round_.cost / table.cost[table.eligible].mean() if round_.saving > 1 else round_.records
    default = DEFAULT_DEMAND * found.span(metric) * whole / len(table.y)
    needed = default if rate is None else round_.cost / rate
    if (curve := found.learning_curve(metric)) is None:
        return replace(round_, needed=needed)
    gain = curve.forecast(min(whole * round_.saving, round_.records))
    # The columns that were seen can show that a round pays, but never that it does not.
    if found.unseen_columns and gain.value < needed:
        return replace(round_, needed=needed)
    return replace(round_, gain=gain, needed=needed, value=None if rate is None else gain * rate)


def _decide(
    round_: NextRound, found: Assessment, metric: Metric, priced: bool
) -> tuple[Verdict, str]:
    gain, needed = round_.gain, round_.needed or 0.0
    enough: Verdict = "stop" if found.table.filled.any() else "buy nothing"
    lead = "" if enough == "stop" else "The rows as they stand already suffice. "
    action = "Asking the chosen columns of" if round_.saving > 1 else "Completing"
    offer = f"{action} {counted(round_.records, 'record')} would cost about {about(round_.cost)}"
    if gain is not None:
        offer += f" and should improve the {metric.label} by {gain.format_gain(metric)}"
        bar = f"the {metric.format_gain(needed)} that would pay for it"
        if round_.value is not None:
            offer, bar = f"{offer}. That is worth about {about(round_.value.value)}", "its cost"
        if gain.value >= needed:
            return "go on", f"{offer}, more than {bar}."
        if found.fullest is not None and found.fullest.size >= _ROWS_TO_STOP:
            return enough, f"{lead}{offer}, less than {bar}."
        return "too early to tell", f"{offer}. Too few records are complete to rule out more."
    room = found.headroom(metric)
    is_small = room.high < needed if priced else room.value < _NEARLY_PERFECT * found.span(metric)
    if is_small and found.validation.size >= _ROWS_TO_STOP:
        return enough, (
            f"{lead}Even a perfect model would improve the {metric.label} by only "
            f"{metric.format_gain(room.value)}."
        )
    lack = "Too few complete records can stand for the rest"
    if found.unseen_columns:
        lack = f"Almost no values of {listed(found.unseen_columns, 3)} are known"
        if found.table.tried[:, np.isin(found.table.encoder.names, found.unseen_columns)].any():
            offer += ". Stop asking for any column that cannot be had"
    return "too early to tell", f"{lack}, so the gain cannot be estimated yet. {offer}."
