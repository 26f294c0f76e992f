"""The advice as `status` prints it: the verdict first, then the figures behind it."""

from typing import TYPE_CHECKING

from askwise.cli.output import say, say_table
from askwise.text import about, listed, money, price

if TYPE_CHECKING:
    from askwise.evaluation import Advice
    from askwise.metrics import Interval, Metric

_MOST_COLUMNS = 20  # --json has them all
_PLOT_WIDTH = 32
_ON_NEW_RECORDS = {"keep": "measure", "drop": "skip", "unclear": "unclear"}


def show_advice(advice: "Advice") -> None:
    from askwise.metrics import metric_named

    metric = metric_named(advice.metric)
    say(f"{advice!r}\n")
    if advice.quality:
        say(f"The model's {metric.label} on {advice.judged_on}: {advice.quality.format(metric)}.")
    if advice.gained:
        say(f"The purchases so far gained {advice.gained.format_gain(metric)}.")
    _show_curve(advice, metric)
    _show_columns(advice, metric)
    for line in advice.notes:
        say(line)
    say()


def _show_curve(advice: "Advice", metric: "Metric") -> None:
    """Quality against spending, with a bar for each interval."""
    steps = {f"round {step.round}" if step.round else "at first": step for step in advice.rounds}
    if advice.forecast:
        steps["forecast"] = advice.forecast
    if len(steps) < 2:
        return
    low = min(step.quality.low for step in steps.values())
    high = max(step.quality.high for step in steps.values())
    rows = [
        [
            name,
            (about if name == "forecast" else money)(step.spent),
            metric.format(step.quality.value),
        ]
        for name, step in steps.items()
    ]
    bars = [_bar(step.quality, low, high) for step in steps.values()]
    axis = f"{metric.format(low)} to {metric.format(high)}"
    say()
    say_table(
        ["", "spent", metric.label, axis],
        ([*row, bar] for row, bar in zip(rows, bars, strict=True)),
    )
    say()


def _bar(interval: "Interval", low: float, high: float) -> str:
    """Such as "....---o---.....", on an axis from `low` to `high`."""
    left, middle, right = (
        round((_PLOT_WIDTH - 1) * (point - low) / ((high - low) or 1))
        for point in (interval.low, interval.value, interval.high)
    )
    return f"{'.' * left}{'-' * (middle - left)}o{'-' * (right - middle)}".ljust(_PLOT_WIDTH, ".")


def _show_columns(advice: "Advice", metric: "Metric") -> None:
    if advice.panel is None:
        return
    columns, panel, half = advice.columns, advice.panel, _MOST_COLUMNS // 2
    shown = columns[:half] + columns[half:][-half:]
    which = f", the best and the worst of {len(columns)}" if shown != columns else ""
    say(f"How much each column improves the {metric.label} for a new record{which}:")
    say_table(
        ["column", "price", "gain", "on new records"],
        (
            [c.name, price(c.price), c.worth.format_gain(metric), _ON_NEW_RECORDS[c.verdict]]
            for c in shown
        ),
    )
    if any(column.verdict == "drop" for column in columns):
        say("Those marked skip add little for their price once the others are measured.")
    if panel.cost < panel.full_cost:
        say(
            f"The panel worth measuring on new records is {listed(panel.columns)}. It costs "
            f"{price(panel.cost)} a record, against {price(panel.full_cost)} for every column."
        )
    if advice.saving_by_columns:
        say(
            "Choosing the columns too is expected to make the next round's money go "
            f"{advice.saving_by_columns:.1f} times as far."
        )
    say()
