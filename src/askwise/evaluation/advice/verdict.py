"""Go on, stop, buy nothing or too early to tell: the rule, and its reason in plain words."""

import numpy as np

from askwise.campaign import Status
from askwise.design.evidence import Evidence
from askwise.evaluation.advice.assessment import Assessment
from askwise.evaluation.advice.result import NextRound, Verdict
from askwise.metrics import Interval
from askwise.text import counted, listed, money

# Unless told what quality is worth: buying for every record would be worth this share of the
# way from guessing to perfection, and a smaller round in proportion.
USUAL_DEMAND = 0.1
TOO_FEW_ROWS = "There are too few labelled rows, or too few of a class, to judge a model."
_POINT = 0.01  # of a metric: what `worth` is the price of
_FIRST_SHARE, _FIRST_LIMITS = 0.1, (50, 500)
_CLEAR_MARGIN = 2.0  # stop only if the gain cannot well be this many times what is needed
_ROWS_TO_STOP = 30
_NEARLY_PERFECT = 0.03  # of the way from guessing to perfection


def judge(
    found: Assessment, rows: int | None, worth: float | None
) -> tuple[Verdict, str, NextRound | None]:
    """The verdict on a round of `rows` records, its reason, and that round's figures."""
    round_ = _size_round(found.table, found.books, rows)
    if round_ is None:
        return *_without_a_round(found.books), None
    if not found.possible:
        return "too early to tell", TOO_FEW_ROWS, round_
    round_ = _weigh_round(round_, found, worth)
    if not found.table.cost.any():
        return "go on", "What is left to ask costs nothing.", round_
    return *_decide(round_, found, priced=worth is not None), round_


def _size_round(evidence: Evidence, books: Status, rows: int | None) -> NextRound | None:
    """A round as large as the last, within what is left to ask and to spend."""
    prices = evidence.cost[evidence.open.any(axis=1)]
    if rows is None and books.rounds:
        rows = books.rounds[-1].planned
    records = min(rows or int(np.clip(_FIRST_SHARE * len(evidence.y), *_FIRST_LIMITS)), len(prices))
    if not records:
        return None
    cost, left = records * prices.mean(), books.remaining
    if left is not None and cost > max(left, 0):
        if prices.min() > max(left, 0):
            return None
        records, cost = max(int(left / prices.mean()), 1), left
    return NextRound(records, float(cost), None, None)


def _weigh_round(round_: NextRound, found: Assessment, worth: float | None) -> NextRound:
    """The round with the gain that it should bring, and the gain that it must."""
    table = found.table
    needed = USUAL_DEMAND * found.span * round_.records / len(table.y)
    if worth is not None:
        needed = _POINT * round_.cost / worth
    # As many of the questions will be answered as were so far.
    rates = {c.name: (c.answered + 1) / (c.asked + 1) for c in found.books.columns}
    answered = np.array([rates.get(name, 1.0) for name in table.encoder.names])
    bought = round_.records * answered * table.open.sum(axis=0) / table.open.any(axis=1).sum()
    gain = found.expected(bought)
    # The other columns can show that a round pays, but never that it does not.
    if found.unseen_columns and not _pays(gain, needed):
        gain = None
    return NextRound(round_.records, round_.cost, gain, needed)


def _pays(gain: Interval | None, needed: float) -> bool:
    return gain is not None and gain.value >= needed and gain.low > 0


def _without_a_round(books: Status) -> tuple[Verdict, str]:
    """The verdict when no round can be planned."""
    if pending := sum(past.pending for past in books.rounds):
        return "too early to tell", (
            f"Nothing more can be planned. Answers are due from {counted(pending, 'record')}."
        )
    if books.plannable:
        return "stop", "What is left of the budget does not pay for another record."
    if books.rounds:
        return "stop", "No record has anything left to ask."
    return "buy nothing", "No record has a gap that can be asked."


def _decide(round_: NextRound, found: Assessment, priced: bool) -> tuple[Verdict, str]:
    """`priced` says that the needed gain comes from the user's own price for quality."""
    metric, gain, needed = found.metric, round_.gain, round_.needed or 0.0
    enough: Verdict = "stop" if found.table.filled.any() else "buy nothing"
    suffice = "The rows as they stand already suffice. " * (enough == "buy nothing")
    cost = money(float(f"{round_.cost:.3g}"))
    offer = f"Completing {counted(round_.records, 'record')} would cost about {cost}"
    if gain is not None:
        offer += f" and should improve the {metric.label} by {gain.format_gain(metric)}"
        bar = f"the {metric.format_gain(needed)} that would pay for it"
        if _pays(gain, needed):
            return "go on", f"{offer}, more than {bar}."
        seen = found.fullest_panel is not None and found.fullest_panel.size >= _ROWS_TO_STOP
        if seen and gain.value < needed and gain.high < _CLEAR_MARGIN * needed:
            return enough, f"{suffice}{offer}, less than {bar}."
    room = found.headroom
    if found.panel.size >= _ROWS_TO_STOP and (
        room.high < needed if priced else room.value < _NEARLY_PERFECT * found.span
    ):
        return enough, (
            f"{suffice}Even a perfect model would improve the {metric.label} by only "
            f"{metric.format_gain(room.value)}."
        )
    if gain is not None:
        return "too early to tell", f"{offer}. The data cannot yet say whether that beats {bar}."
    if found.unseen_columns:
        if found.books.rounds:
            offer += ". Stop asking for any column that cannot be had"
        lack = f"Almost no values of {listed(found.unseen_columns, 3)} are known"
    else:
        lack = "Too few complete records can stand for the rest"
    return "too early to tell", f"{lack}, so the gain cannot be estimated yet. {offer}."
