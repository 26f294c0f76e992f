"""Prediction with gaps: GapClassifier beside five peers and Learn++.MF, on every data set."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from benchmarks.prediction.models import EFFORTS, OURS, PEERS
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import gmean

from benchmarks.common import options, print_table, run_all, save_figure
from benchmarks.data import names
from benchmarks.prediction.cases import SHARES
from benchmarks.prediction.runs import measure

Case = tuple[str, str]  # how cells are hidden in training, and in the test

SEEDS = 3
MARGIN = 0.005  # added to both errors of a ratio, so that two tiny errors count as alike
COMPARED = [*PEERS, "Learn++.MF", OURS]
NO_GAPS = ("0%", "0%")
WITH_GAPS = [("0%", "30%"), ("0%", "50%"), ("30%", "30%")]
CASES = {
    NO_GAPS: "no gaps added",
    ("0%", "30%"): "30% hidden in the test",
    ("0%", "50%"): "50% hidden in the test",
    ("30%", "30%"): "30% hidden in both",
}
HARDER = {
    ("0%", "dead sensor"): "a dead sensor",
    ("0%", "other value"): "by another value",
    ("0%", "own value"): "by the value itself",
    ("30%", "0%"): "30% hidden in training only",
}
INFORMATIVE = ["hmeq", "support2"]
FEW = ["credit", "hmeq", "ionosphere", "pendigits", "spambase", "wdbc"]  # for the side experiments


class Results:
    """Means over the seeds. A fit runs when it is first asked for, unless it was kept."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder, self.jobs = folder, jobs

    def get(self, model: str, sets: Sequence[str], case: Case, score: str = "error") -> np.ndarray:
        """One figure for each data set."""
        fits = [(model, name, case[0], seed) for name in sets for seed in range(SEEDS)]
        runs = run_all("prediction", partial(measure, self.folder), fits, self.jobs)
        values = [run[score] if score == "seconds" else run[case[1]][score] for run in runs]
        return np.reshape(values, (len(sets), SEEDS)).mean(axis=1)

    def errors(self, models: Sequence[str], sets: Sequence[str], cases: list[Case]) -> np.ndarray:
        """Models by cases by data sets."""
        return np.array([[self.get(model, sets, case) for case in cases] for model in models])

    def ratios(self, sets: Sequence[str], cases: list[Case]) -> tuple[str, float, float]:
        """The strongest single peer, our ratio to it, and our ratio to each case's best peer."""
        errors = self.errors([OURS, *PEERS], sets, cases) + MARGIN
        ratios = errors[0] / errors[1:]
        by_peer = gmean(ratios, axis=(1, 2))
        return list(PEERS)[by_peer.argmax()], by_peer.max(), gmean(ratios.max(axis=0), axis=None)


def main() -> None:
    arguments = options(__doc__).parse_args()
    results, sets = Results(arguments.data, arguments.jobs), names(arguments.data)
    print_ratios(results, sets)
    print_errors(results, sets)
    print_probabilities(results, sets)
    print_losses(results, sets)
    print_efforts(results)
    plot(results, sets)


def print_ratios(results: Results, sets: list[str]) -> None:
    held_out = sets[2::3]  # the defaults were chosen without these
    others = [name for name in sets if name not in held_out]
    rows = []
    for label, some in {"all": sets, "held out": held_out, "the others": others}.items():
        peer, single, best = results.ratios(some, WITH_GAPS)
        plain_peer, plain, _ = results.ratios(some, [NO_GAPS])
        figures = f"{single:.3f} ({peer})", f"{best:.3f}", f"{plain:.3f} ({plain_peer})"
        rows.append((f"{label} ({len(some)})", *figures))
    header = ["With gaps, strongest peer", "With gaps, each case's best", "No gaps, strongest peer"]
    print_table(["Data sets", *header], rows)


def print_errors(results: Results, sets: list[str]) -> None:
    def row(label: str, some: list[str], case: Case) -> list[str]:
        errors = results.errors(COMPARED, some, [case]).mean(axis=(1, 2))
        ratio = results.ratios(some, [case])[1]
        return [label, *(f"{100 * error:.1f}" for error in errors), f"{ratio:.2f}"]

    header = ["Error, %", *COMPARED, "Ratio"]
    print_table(header, [row(label, sets, case) for case, label in CASES.items()])
    harder = [row(label, sets, case) for case, label in HARDER.items()]
    harder.append(row("by the value itself, in both", FEW, ("own value", "own value")))
    for name, case in product(INFORMATIVE, [NO_GAPS, WITH_GAPS[0]]):
        harder.append(row(f"{name}, {CASES[case]}", [name], case))
    print_table(header, harder)


def print_probabilities(results: Results, sets: list[str]) -> None:
    models = [model for model in COMPARED if model != "kNN + SVM"]  # SVC gives no probabilities
    cases = {("0%", share): f"{share} hidden in the test" for share in SHARES} | CASES

    def cell(model: str, case: Case) -> str:
        scores = (results.get(model, sets, case, name) for name in ("log loss", "calibration"))
        return " / ".join(f"{score.mean():.3f}" for score in scores)

    rows = [(label, *(cell(model, case) for model in models)) for case, label in cases.items()]
    print_table(["Log loss / calibration error", *models], rows)


def print_losses(results: Results, sets: list[str]) -> None:
    """Every data set's errors, with the best peer's wherever that is lower."""
    errors = 100 * results.errors([OURS, *PEERS], sets, list(CASES))

    def cell(ours: float, *peers: float) -> str:
        best = int(np.argmin(peers))
        wins = peers[best] < ours - 1e-9
        return f"{ours:.1f}" + (f" ({list(PEERS)[best]} {peers[best]:.1f})" if wins else "")

    rows = [
        (name, *(cell(*case) for case in own)) for name, own in zip(sets, errors.T, strict=True)
    ]
    print_table(["Error, %", *CASES.values()], rows)


def print_efforts(results: Results) -> None:
    rows = []
    for model, effort in sorted({OURS: 1.0, **EFFORTS}.items(), key=lambda item: item[1]):
        seconds, error, loss = (
            results.get(model, FEW, WITH_GAPS[0], score).mean()
            for score in ("seconds", "error", "log loss")
        )
        rows.append((f"{effort:g}", f"{seconds:.2f}", f"{100 * error:.1f}", f"{loss:.3f}"))
    print_table(["Effort", "Fit, CPU seconds", "Error, %", "Log loss"], rows)


def plot(results: Results, sets: list[str]) -> None:
    figure = Figure(figsize=(7, 4.2))
    axes = figure.subplots()
    errors = results.errors(COMPARED, sets, [("0%", share) for share in SHARES]).mean(axis=2)
    for model, curve in zip(COMPARED, errors, strict=True):
        color, width = ("black", 2.5) if model == OURS else (None, 1.3)
        axes.plot(list(SHARES.values()), curve, ".-", color=color, linewidth=width, label=model)
    axes.set(xlabel="Test cells hidden", ylabel=f"Mean error over {len(sets)} data sets", ylim=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(frameon=False)
    save_figure(figure, "prediction")


if __name__ == "__main__":
    main()
