"""Prediction with gaps: GapClassifier beside five peers and Learn++.MF, on every data set."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.stats import gmean

from benchmarks.common import options, print_table
from benchmarks.data import names
from benchmarks.prediction.cases import SHARES
from benchmarks.prediction.peers import CATBOOST, CLASSIFIERS
from benchmarks.prediction.results import NO_GAPS, TEST_GAPS, Case, Results, by_use
from benchmarks.prediction.runs import EFFORTS, LEARNPP, OURS

MARGIN = 0.005  # added to both errors of a ratio, so that two tiny errors count as alike
PEERS = [name for name in CLASSIFIERS if CATBOOST not in name]  # `whole` has CatBoost
COMPARED = [*PEERS, LEARNPP, OURS]
WITH_GAPS = [TEST_GAPS, ("0%", "50%"), ("30%", "30%")]
CASES = {
    NO_GAPS: "no gaps added",
    TEST_GAPS: "30% hidden in the test",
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


def main() -> None:
    arguments = options(__doc__).parse_args()
    results, sets = Results(arguments.data, arguments.jobs), names(arguments.data)
    print_ratios(results, sets)
    print_errors(results, sets)
    print_probabilities(results, sets)
    print_efforts(results)


def errors(
    results: Results, models: Sequence[str], sets: Sequence[str], cases: list[Case]
) -> np.ndarray:
    """Shape (n_models, n_cases, n_sets)."""
    return np.array([[results.get(m, sets, case, "error") for case in cases] for m in models])


def print_ratios(results: Results, sets: list[str]) -> None:
    """Our error over that of the strongest single peer."""

    def cell(cases: list[Case], own: np.ndarray) -> str:
        ours, *peers = errors(results, [OURS, *PEERS], sets, cases)[:, :, own] + MARGIN
        ratios = gmean(ours / np.array(peers), axis=(1, 2))
        return f"{ratios.max():.3f} ({PEERS[ratios.argmax()]})"

    rows = [(k, cell(WITH_GAPS, own), cell([NO_GAPS], own)) for k, own in by_use(sets).items()]
    print_table(["Data sets", "With gaps", "No gaps added"], rows)


def print_errors(results: Results, sets: list[str]) -> None:
    def row(label: str, some: list[str], case: Case) -> list[str]:
        means = errors(results, COMPARED, some, [case]).mean(axis=(1, 2))
        return [label, *(f"{100 * error:.1f}" for error in means)]

    rows = [row(label, sets, case) for case, label in (CASES | HARDER).items()]
    rows.append(row("by the value itself, in both", FEW, ("own value", "own value")))
    for name, case in product(INFORMATIVE, [NO_GAPS, TEST_GAPS]):
        rows.append(row(f"{name}, {CASES[case]}", [name], case))
    print_table(["Error, %", *COMPARED], rows)


def print_probabilities(results: Results, sets: list[str]) -> None:
    models = [model for model in COMPARED if model != "kNN + SVM"]  # SVC gives no probabilities
    cases = {("0%", share): f"{share} hidden in the test" for share in SHARES} | CASES

    def cell(model: str, case: Case) -> str:
        scores = (results.get(model, sets, case, name) for name in ("log loss", "calibration"))
        return " / ".join(f"{score.mean():.3f}" for score in scores)

    rows = [(label, *(cell(model, case) for model in models)) for case, label in cases.items()]
    print_table(["Log loss / calibration error", *models], rows)


def print_efforts(results: Results) -> None:
    rows = []
    for model, effort in sorted(EFFORTS.items(), key=lambda item: item[1]):
        seconds, error, loss = (
            results.get(model, FEW, TEST_GAPS, score).mean()
            for score in ("seconds", "error", "log loss")
        )
        rows.append((f"{effort:g}", f"{seconds:.2f}", f"{100 * error:.1f}", f"{loss:.3f}"))
    print_table(["Effort", "Fit, CPU seconds", "Error, %", "Log loss"], rows)


if __name__ == "__main__":
    main()
