"""The report's plots. Each draws on the axes given, or on a new figure, and returns the axes."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter
from rich.cells import cell_len, set_cell_size

from askwise.campaign import Status
from askwise.estimation import Estimates
from askwise.estimation.equations import INTERCEPT
from askwise.evaluation import Advice, Backtest
from askwise.metrics import Calibration, Interval, Metric, metric_named

MOST_BARS = 25
_MOST_ESTIMATES = 60
_RATIO_LIMITS = (1e-3, 1e3)
_NAME_WIDTH = 32
_DRAWING = threading.Lock()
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


def plot_estimates(result: Estimates, ax: Axes | None = None) -> Axes:
    """A forest plot. Odds and rate ratios are on a log scale, and the intercept is left out.

    Example:
        >>> from askwise import Campaign, estimate
        >>> campaign = Campaign({"ill": [0, 0, 1] * 20, "age": list(range(20, 50)) * 2}, "ill")
        >>> plot_estimates(estimate(campaign, "ill", "age")).get_xlabel()
        'odds ratio, with its 95% interval'
    """
    rows = [row for row in result if row.term != INTERCEPT or not result.estimand.predictors]
    terms = list(dict.fromkeys(row.term for row in rows))
    rows = sorted(rows, key=lambda row: terms.index(row.term))[:_MOST_ESTIMATES]
    names = [row.term if result.by is None else f"{row.term}, {row.subgroup}" for row in rows]
    ax = _bar_axes(ax, names, row_height=0.3)
    figures = [row.ratios if result.ratio else (row.estimate, row.low, row.high) for row in rows]
    least, most = (
        _RATIO_LIMITS if result.ratio and result.estimand.predictors else (-np.inf, np.inf)
    )
    (value, low, high), at = np.reshape(figures, (-1, 3)).T, np.arange(len(rows))
    ax.hlines(at, low.clip(least, most), high.clip(least, most), color=BLUE)
    ax.plot(np.where((least <= value) & (value <= most), value, np.nan), at, "s", color=BLUE)
    for limit, beyond, arrow in ((least, low < least, "<"), (most, high > most, ">")):
        ax.plot(np.full(beyond.sum(), limit), at[beyond], arrow, color=BLUE)
    if result.estimand.predictors:
        ax.axvline(1 if result.ratio else 0, color=GREY, linewidth=0.8, zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if result.ratio:
        _log_scale(ax)
    ax.xaxis.set_major_formatter(PercentFormatter(1) if result.kind == "shares" else _plain)
    arrows = "\nan arrow goes beyond the scale" if ((low < least) | (high > most)).any() else ""
    ax.set_xlabel(f"{result.measure}, with its {100 * result.level:g}% interval{arrows}")
    return ax


def plot_calibration(calibration: Calibration, ax: Axes | None = None) -> Axes:
    """What happened against what was predicted, with 90% intervals. Takes `Advice.calibration`."""
    ax = _axes(ax, height=3.7, width=4)
    value, low, high = _ends(calibration.observed)
    ends = min(*low, *calibration.predicted), max(*high, *calibration.predicted)
    ax.plot(ends, ends, color=GREY, linewidth=0.8)
    ax.vlines(calibration.predicted, low, high, color=BLUE, alpha=0.5)
    ax.plot(calibration.predicted, value, "o", color=BLUE, markersize=5)
    label = calibration.label
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(_plain if label is None else PercentFormatter(1, decimals=None))
    predicted = (
        "predicted" if label is None else f"predicted probability of class {_shortened(label)}"
    )
    ax.set_xlabel(predicted, parse_math=False)
    ax.set_ylabel("observed mean" if label is None else "observed share")
    return ax


def plot_quality(advice: Advice, ax: Axes | None = None, currency: str = "") -> Axes:
    """Model quality against the money spent, with 90% intervals. The forecast is dashed."""
    ax = _axes(ax)
    spent = [step.spent for step in advice.rounds]
    _band(ax, spent, [step.quality for step in advice.rounds], BLUE, "so far")
    if coming := advice.forecast:
        now, (value, low, high) = advice.rounds[-1].quality.value, _ends([coming.quality])[:, 0]
        x = [spent[-1], coming.spent]
        ax.plot(
            x, [now, value], "o--", color=ORANGE, label="forecast of the next round", markevery=[1]
        )
        ax.fill_between(x, [now, low], [now, high], color=ORANGE, alpha=0.15, linewidth=0)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    ax.set_xlabel(f"spent ({currency})" if currency else "spent", parse_math=False)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(_plain)
    _label_quality(ax, metric_named(advice.metric))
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
    _label_quality(ax, metric_named(result.metric))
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
    metric = metric_named(advice.metric)
    # The tables give the gain of a share in points.
    scale, unit = (100, ", in points") if metric.is_share else (1, "")
    value, low, high = scale * _ends([column.worth for column in columns])
    colours = [{"keep": BLUE, "drop": RED, "unclear": GREY}[c.verdict] for c in columns]
    ax.axvline(0, color=PALE)
    ax.hlines(range(len(columns)), low, high, colors=colours)
    ax.scatter(value, range(len(columns)), c=colours, zorder=3)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.xaxis.set_major_formatter(_plain)
    ax.set_xlabel(f"gain in {metric.label}{unit}", loc="right")
    return ax


def as_svg(result: Any, plot: Callable[..., Axes], **options: Any) -> str:
    """`plot(result, **options)` as an svg element for a web page, with its text escaped."""
    # The browser sets the text, in whatever font has its letters.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": plot.__name__}
    # Both settings are global, so threads take turns.
    with _DRAWING, matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = plot(result, **options).figure
        assert isinstance(figure, Figure)
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text := io.StringIO(), format="svg", metadata=no_metadata)
    return text.getvalue()[text.getvalue().index("<svg") :]


def _axes(ax: Axes | None, height: float = 3.0, width: float = 6.4) -> Axes:
    if ax is None:
        ax = Figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _bar_axes(ax: Axes | None, names: Sequence[str], row_height: float = 0.22) -> Axes:
    ax = _axes(ax, height=1.1 + row_height * len(names))
    # Without parse_math, a name with two dollar signs would be set as a formula.
    ax.set_yticks(range(len(names)), [_shortened(name) for name in names], parse_math=False)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    return ax


def _log_scale(ax: Axes) -> None:
    ax.set_xscale("log")
    decades = np.ptp(np.log10(ax.get_xlim()))
    steps = (1,) if decades > 2.5 else (1, 2, 5)
    ax.xaxis.set_major_locator(LogLocator(subs=steps) if decades > 0.7 else MaxNLocator(5))
    ax.xaxis.set_minor_locator(NullLocator())


def _plain(figure: float, _position: object = None) -> str:
    """A tick's label, with no exponent or offset to the side."""
    return f"{round(figure, 12) + 0:,.12g}"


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
    ax.yaxis.set_major_formatter(PercentFormatter(1) if metric.is_share else _plain)
