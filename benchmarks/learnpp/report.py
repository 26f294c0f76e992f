"""The tables and plots of Learn++.MF's experiments."""

from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from askwise.metrics import mean_interval
from benchmarks.common import print_table, save_figure
from benchmarks.learnpp.runs import FURTHER, MISSING, PAPER

Results = dict[tuple[Any, ...], list[dict[str, Any]]]  # (experiment, set, *sizes) -> one per seed
Curves = dict[str, np.ndarray]  # percentages: seeds by shares missing

OURS = "Learn++.MF"
PAPER_RIVALS = ("mean imputation", "naive Bayes", "random subspaces", "one-class ensemble")
AT_30 = MISSING.index(0.3)
PERCENT_MISSING = 100 * np.array(MISSING)


def show(results: Results) -> None:
    by_set = {name: _accuracies(results, name) for name in (*PAPER, *FURTHER)}
    _size_table(results)
    _set_table(results, by_set)
    _method_table(by_set)
    _plot_sizes(results, list(PAPER), "learnpp-sizes")
    _plot_sizes(results, list(FURTHER), "learnpp-sizes-further")
    _plot_rivals(by_set)


def _curves(runs: list[dict[str, Any]]) -> Curves:
    return {key: 100 * np.array([run[key] for run in runs]) for key in runs[0] if key != "sizes"}


def _sized(results: Results, name: str) -> dict[tuple[int, int], Curves]:
    keys = [key for key in results if key[:2] == ("paper_method", name) and key[2:]]
    return {key[2:]: _curves(results[key]) for key in keys}


def _compared(results: Results, name: str) -> list[dict[str, Any]]:
    """The runs that meet the rivals: the paper's smallest subset, or else automatic sizes."""
    sizes = (PAPER[name][1], PAPER[name][0][0]) if name in PAPER else ()
    return results["paper_method", name, *sizes]


def _accuracies(results: Results, name: str) -> Curves:
    own = _curves(_compared(results, name))
    curves = {method: own[method] for method in (OURS, "random subspaces")}
    for experiment in ("defaults", "rivals", "gap_classifier"):
        curves |= _curves(results[experiment, name])
    return curves


def _on_processed(curves: Curves) -> np.ndarray:
    """Accuracy on the rows that got a vote, where at least one in twenty did."""
    processed = curves["processed"].mean(axis=0)
    return 100 * curves["right"].mean(axis=0) / np.where(processed >= 5, processed, np.nan)


def _size_table(results: Results) -> None:
    rows, misfits = [], []
    for name in PAPER:
        for (count, size), curves in _sized(results, name).items():
            processed, theory = (curves[key].mean(axis=0) for key in ("processed", "theory"))
            figures = [*_on_processed(curves)[[0, AT_30]], processed[AT_30], theory[AT_30]]
            figures.append(curves[OURS][:, AT_30].mean())
            rows.append([name, size, count, *(f"{x:.1f}".replace("nan", "-") for x in figures)])
            misfits += list(np.abs(processed - theory)[1:])
    header = ["Set", "nof", "T", "No gaps", "`vote`", "Processed", "Theory", "`predict`"]
    print_table(header, rows)
    print(
        f"Theory is off by {np.mean(misfits):.1f} points on average, {max(misfits):.1f} at most.\n"
    )


def _set_table(results: Results, by_set: dict[str, Curves]) -> None:
    methods = (OURS, *PAPER_RIVALS, "GapClassifier")
    rows = []
    for name, curves in by_set.items():
        (check,) = results["assumption", name]
        verdict = f"{check['redundancy']:.2f}, {check['concentration']:.2f}"
        sizes = "{}, {}".format(*_compared(results, name)[0]["sizes"])
        at_30 = [f"{curves[method][:, AT_30].mean():.1f}" for method in methods]
        rows.append([name, sizes, verdict + " (poor)" * check["poor_fit"], *at_30])
    print_table(["Set", "nof, T", "Redundancy, concentration", *methods], rows)


def _method_table(by_set: dict[str, Curves]) -> None:
    """Means over the sets. The interval is over the sets' differences from Learn++.MF."""
    methods = next(iter(by_set.values()))
    means = {m: np.array([curves[m].mean(axis=0) for curves in by_set.values()]) for m in methods}
    rows = []
    for method in sorted(means, key=lambda method: -means[method][:, AT_30].mean()):
        lead = (means[method] - means[OURS])[:, AT_30]
        margin = mean_interval(lead, 0.95).high - lead.mean()
        versus = [f"{lead.mean():+.1f} ± {margin:.1f}", f"{np.sum(lead > 0)} of {len(lead)}"]
        accuracy = [f"{value:.1f}" for value in means[method].mean(axis=0)[[0, AT_30, -1]]]
        rows.append([method, *accuracy, *(["", ""] if method == OURS else versus)])
    print_table(["Method", "No gaps", "30%", "50%", "Lead at 30%", "Sets won"], rows)


def _plot_sizes(results: Results, names: list[str], file_name: str) -> None:
    """Two panels for each set, one above the other, and four sets abreast."""
    bands = -(-len(names) // 4)
    figure = Figure(figsize=(11, 5.2 * bands), layout="constrained")
    grid = figure.subplots(2 * bands, 4)
    for name, above, below in zip_longest(names, grid[::2].flat, grid[1::2].flat):
        if name is None:
            above.remove()
            below.remove()
            continue
        for (count, size), curves in _sized(results, name).items():
            label = f"nof {size}, T {count}"
            (line,) = above.plot(PERCENT_MISSING, _on_processed(curves), ".-", label=label)
            below.plot(PERCENT_MISSING, curves["theory"][0], color=line.get_color(), lw=1)
            below.plot(PERCENT_MISSING, curves["processed"].mean(0), "o", c=line.get_color(), ms=4)
        above.set(title=name, xlim=below.get_xlim(), ylim=(above.get_ylim()[0] - 10, None))
        above.legend(fontsize=8, frameon=False, loc="lower left")
    for above, below in grid[:, 0].reshape(-1, 2):
        above.set_ylabel("accuracy on processed rows (%)")
        below.set_ylabel("rows processed (%)\nlines: theory, dots: measured")
    figure.supxlabel("cells missing (%)")
    save_figure(figure, file_name)


def _plot_rivals(by_set: dict[str, Curves]) -> None:
    figure = Figure(figsize=(11, 7.2), layout="constrained")
    *panels, spare = figure.subplots(3, 4).ravel()
    for axes, (name, curves) in zip(panels, by_set.items(), strict=True):
        for method in (OURS, "GapClassifier", *PAPER_RIVALS, "EM imputation"):
            style = {"lw": 2.5, "color": "black", "zorder": 3} if method == OURS else {"lw": 1.2}
            axes.plot(PERCENT_MISSING, curves[method].mean(axis=0), label=method, **style)
        axes.set_title(name)
    spare.axis("off")
    spare.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.supxlabel("cells missing (%)")
    figure.supylabel("accuracy on all rows (%)")
    save_figure(figure, "learnpp-rivals")
