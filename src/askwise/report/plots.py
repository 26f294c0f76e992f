"""The report's plots. Each draws on the axes given, or on a new figure, and returns the axes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from rich.cells import cell_len, set_cell_size

from askwise.campaign import Status
from askwise.evaluation.advice import Advice
from askwise.evaluation.backtesting import Backtest
from askwise.metrics import METRICS, Interval, Metric
from askwise.text import money

MOST_BARS = 25
_NAME_WIDTH = 24
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
)
GREY, PALE = "#777777", "#dddddd"


def plot_quality(advice: Advice, ax: Axes | None = None) -> Axes:
    """Model quality against the money spent, one point per round, with 90% intervals."""
    ax = _axes(ax)
    spent = [step.spent for step in advice.rounds]
    _band(ax, spent, [step.quality for step in advice.rounds], BLUE)
    ax.set_xlabel("spent")
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda amount, _: money(amount))
    _label_quality(ax, METRICS[advice.metric])
    return ax


def plot_backtest(result: Backtest, ax: Axes | None = None) -> Axes:
    """Each strategy's replayed quality against the share bought, with 90% intervals."""
    ax = _axes(ax)
    colours = [BLUE, ORANGE, GREEN, RED, PINK, SKY]
    for position, curve in enumerate(result.curves):
        colour = GREY if curve.strategy == "random" else colours[position % len(colours)]
        _band(ax, result.shares, curve.quality, colour, curve.strategy)
    ax.set_xlabel("share of the price of buying everything")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _label_quality(ax, METRICS[result.metric])
    if result.curves:
        ax.legend(frameon=False)
    return ax


def plot_gaps(status: Status, ax: Axes | None = None) -> Axes:
    """For the columns with the most gaps, the share of cells in each state."""
    columns = sorted(status.columns, key=lambda c: -(c.open + c.pending + c.asked))[:MOST_BARS]
    ax = _bar_axes(ax, [column.name for column in columns])
    states = {
        "answered": (BLUE, [column.answered for column in columns]),
        "out on a sheet": (SKY, [column.pending for column in columns]),
        "refused or unknown": (RED, [column.refused + column.unknown for column in columns]),
        "open": (ORANGE, [column.open for column in columns]),
    }
    left = np.zeros(len(columns))
    for state, (colour, counts) in states.items():
        shares = np.array(counts) / status.rows
        ax.barh(range(len(columns)), shares, left=left, color=colour, label=state)
        left += shares
    ax.barh(range(len(columns)), 1 - left, left=left, color=PALE, label="known or not needed")
    ax.set(xlim=(0, 1), xlabel="share of records")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize="small")
    return ax


def plot_columns(advice: Advice, ax: Axes | None = None) -> Axes:
    """What each column that can be bought adds to the model, with 90% intervals."""
    columns = advice.columns[:MOST_BARS]
    ax = _bar_axes(ax, [column.name for column in columns])
    metric = METRICS[advice.metric]
    # The tables give the gain of a share in points.
    scale, unit = (100, ", in points") if metric.is_share else (1, "")
    value, low, high = scale * _ends([column.worth for column in columns])
    colours = [{"keep": BLUE, "drop": RED, "unclear": GREY}[c.verdict] for c in columns]
    ax.axvline(0, color=PALE)
    ax.hlines(range(len(columns)), low, high, colors=colours)
    ax.scatter(value, range(len(columns)), c=colours, zorder=3)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.set_xlabel(f"gain in {metric.label}{unit}", loc="right")
    return ax


def _axes(ax: Axes | None, height: float = 3.0) -> Axes:
    if ax is None:
        ax = Figure(figsize=(6, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _bar_axes(ax: Axes | None, names: Sequence[str]) -> Axes:
    ax = _axes(ax, height=1.3 + 0.22 * len(names))
    # Without parse_math, a name with two dollar signs would be set as a formula.
    ax.set_yticks(range(len(names)), [_shortened(name) for name in names], parse_math=False)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    return ax


def _shortened(name: str) -> str:
    """Cut in the middle, since long names often differ only at one end."""
    name = "".join(filter(str.isprintable, " ".join(name.split())))
    if cell_len(name) <= _NAME_WIDTH:
        return name
    start, end = (set_cell_size(text, _NAME_WIDTH // 2) for text in (name, name[::-1]))
    return f"{start}…{end[::-1]}"


def _band(
    ax: Axes, x: Sequence[float], points: Sequence[Interval], colour: str, label: str = ""
) -> None:
    value, low, high = _ends(points)
    ax.plot(x, value, "o-", color=colour, label=label, markersize=4)
    ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)


def _ends(points: Sequence[Interval]) -> np.ndarray:
    return np.array([[p.value, p.low, p.high] for p in points], dtype=float).reshape(-1, 3).T


def _label_quality(ax: Axes, metric: Metric) -> None:
    ax.set_ylabel(f"{metric.label}\n({'higher' if metric.higher_is_better else 'lower'} is better)")
    ax.set_ylim(bottom=max(ax.get_ylim()[0], 0))
    if metric.is_share:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
