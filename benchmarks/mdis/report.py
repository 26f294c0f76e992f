"""The tables and curves of the MDIS experiments."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from askwise.metrics import Interval, mean_interval
from benchmarks.common import print_table, save_figure
from benchmarks.mdis.runs import SHARES, Setting

Runs = list[dict[str, Any]]
Part = dict[Setting, dict[str, Runs]]

LEVEL = 0.95
COLOURS = {
    "mdis": "#d55e00",
    "jis": "#cc79a7",
    "error-sampling": "#009e73",
    "expected-utility": "#e69f00",
    "random": "#666666",
    "surprise": "#0072b2",
}


def accuracy(runs: Runs) -> np.ndarray:
    """Percentages, runs by stops."""
    return 100 * np.array([run["accuracy"] for run in runs])


def lead(ours: Runs, theirs: Runs) -> np.ndarray:
    """Differences in accuracy on the runs that both took part in."""
    shared = min(len(ours), len(theirs))
    return np.asarray(accuracy(ours[:shared]) - accuracy(theirs[:shared]))


def intervals(runs: Runs) -> list[Interval]:
    return [mean_interval(stop, LEVEL) for stop in accuracy(runs).T]


def signed(values: np.ndarray) -> str:
    """A mean with its interval, in bold if that leaves out 0."""
    interval = mean_interval(values, LEVEL)
    if len(values) == 1:
        return f"{interval.value:+.1f}"
    text = f"{interval.value:+.1f} ± {interval.high - interval.value:.1f}"
    return f"**{text}**" if interval.low * interval.high > 0 else text


def print_differences(part: Part) -> None:
    """MDIS's accuracy and its lead over each other strategy, as means over the stops."""
    others = list({name: None for found in part.values() for name in found if name != "mdis"})
    rows = []
    for setting, found in part.items():
        ours = found["mdis"]
        leads = [signed(lead(ours, found[n]).mean(axis=1)) if n in found else "" for n in others]
        rows.append([_title(setting), len(ours), f"{accuracy(ours).mean():.1f}", *leads])
    print_table(["Setting", "Runs", "MDIS", *others], rows)


def print_intervals_apart(part: Part) -> None:
    """The paper's own test: at how many points the two curves' intervals do not overlap."""
    rows = []
    for rival in ("jis", "error-sampling", "expected-utility", "random"):
        pairs = [
            pair
            for found in part.values()
            if rival in found
            for pair in zip(intervals(found["mdis"]), intervals(found[rival]), strict=True)
        ]
        above, below = sum(a.low > b.high for a, b in pairs), sum(a.high < b.low for a, b in pairs)
        rows.append([rival, above, len(pairs) - above - below, below])
    print_table(["Beside", "MDIS above", "Overlap", "MDIS below"], rows)


def print_by_share(part: Part, rivals: tuple[str, ...]) -> None:
    """MDIS's lead at each share completed, short of the end, where all strategies are equal."""
    rows = [
        [_title(setting), name, *map(signed, lead(found["mdis"], found[name]).T[: len(SHARES) - 1])]
        for setting, found in part.items()
        for name in rivals
        if name in found
    ]
    shares = [f"{share:.0%}" for share in SHARES[: len(rows[0]) - 2]]
    print_table(["Setting", "Lead over", *shares], rows)


def print_own_curves(part: Part) -> None:
    """MDIS's accuracy in the first setting, and how far it differs from that in the others."""
    (base, usual), *others = ((setting, found["mdis"]) for setting, found in part.items())
    rows = [[_title(base), *(f"{mean:.1f}" for mean in accuracy(usual).mean(axis=0))]]
    rows += [[_title(setting), *map(signed, lead(runs, usual).T)] for setting, runs in others]
    print_table(["Setting", *(f"{share:.0%}" for share in usual[0]["shares"])], rows)


def print_retention(part: Part) -> None:
    rows = []
    for setting, found in part.items():
        thirds = np.mean([run["retention"] for run in found["mdis"]], axis=0)
        rows.append([_title(setting), len(found["mdis"]), *(f"{t:.1%}" for t in thirds)])
    print_table(["Setting", "Runs", "First third", "Second", "Last"], rows)


def plot_curves(part: Part, name: str) -> None:
    """One panel per data set and classifier."""
    figure = Figure(figsize=(8, 1.15 * len(part)), layout="constrained")
    panels = figure.subplots(len(part) // 2, 2)
    for axes, (setting, found) in zip(panels.flat, part.items(), strict=True):
        for strategy in filter(found.__contains__, COLOURS):
            shares, style = 100 * np.array(found[strategy][0]["shares"]), COLOURS[strategy]
            mean, low, high = np.array(
                [(i.value, i.low, i.high) for i in intervals(found[strategy])]
            ).T
            axes.plot(
                shares, mean, color=style, label=strategy, lw=2.4 if strategy == "mdis" else 1.2
            )
            axes.fill_between(shares, low, high, color=style, alpha=0.1, lw=0)
        # The widest intervals, of a few runs, would flatten every curve.
        means = np.concatenate([line.get_ydata() for line in axes.lines])
        axes.set(title=_title(setting), ylim=(means.min() - 3, means.max() + 3))
    figure.legend(
        handles=list(panels.flat[0].lines), loc="outside upper center", ncols=6, frameon=False
    )
    figure.supxlabel("Rows completed (%)")
    figure.supylabel("Test accuracy (%)")
    save_figure(figure, name)


def _title(setting: Setting) -> str:
    batch = [] if setting.k == Setting._field_defaults["k"] else [f"k = {setting.k}"]
    return ", ".join([setting.data, setting.classifier, *batch])
