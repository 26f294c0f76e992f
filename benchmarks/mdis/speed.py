"""MDIS's speed beside literal substitution, and the memory of one round on a whole large set."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from askwise.data import random_gaps
from askwise.models.logistic import logistic_regression
from askwise.strategies import MDIS
from benchmarks.common import best_time, options, print_table
from benchmarks.data import load
from benchmarks.mdis import literal
from benchmarks.saving.study import without

COMPLETE_ROWS = 500
REPEATS = 2
LITERAL_STEP = 10  # literal substitution is timed on every tenth row, and scaled up
ESTIMATORS = {
    "logistic regression": logistic_regression(max_iter=1000),
    "polynomial SVM": SVC(kernel="poly"),
    "RBF SVM": SVC(),
}


def gaps_for(shape: tuple[int, ...]) -> np.ndarray:
    """Half of the cells, in all but some random rows."""
    rng = np.random.default_rng(0)
    return random_gaps(shape, np.where(rng.permutation(shape[0]) < COMPLETE_ROWS, 0, 0.5), rng)


def speed(folder: Path, estimator: Any) -> list[str]:
    """Both sides fit and score. The literal one is spared the search for donors."""
    data = load(folder, "spambase")
    X, y = StandardScaler().fit_transform(data.X), data.y
    X[gaps_for(X.shape)] = np.nan
    complete = ~np.isnan(X).any(axis=1)
    sampled = complete | (np.arange(len(X)) % LITERAL_STEP == 0)
    scores: dict[str, np.ndarray] = {}
    arguments = estimator, X[sampled], y[sampled], X[complete]
    ours = best_time(lambda: scores.update(ours=MDIS(estimator).score_rows(X, y)), REPEATS)
    part = best_time(lambda: scores.update(peer=literal.scores(*arguments)), REPEATS)
    fit = best_time(lambda: estimator.fit(X[complete], y[complete]), REPEATS)
    peer = fit + (part - fit) * np.sum(~complete) / np.sum(sampled & ~complete)
    difference = np.nanmax(np.abs(scores["ours"][sampled] - scores["peer"]))
    return [f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}", f"{difference:.0e}"]


def whole_round(folder: Path, name: str, estimator: str) -> list[str]:
    """One round on a whole set. Run it in a process of its own."""
    data = load(folder, name)
    table = without(data.frame, gaps_for(data.X.shape))
    with threadpool_limits(1):
        start = time.process_time()
        MDIS(estimator).select(table, data.y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [name, estimator, f"{time.process_time() - start:.1f}", f"{peak:,.0f}"]


def print_speed(folder: Path) -> None:
    with threadpool_limits(1):
        rows = [[name, *speed(folder, estimator)] for name, estimator in ESTIMATORS.items()]
    print_table(["Classifier", "askwise (s)", "Literal (s)", "Ratio", "Largest difference"], rows)


def print_memory(folder: Path) -> None:
    cases = product(("adult", "isolet"), ("logistic", "svm"))
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [pool.submit(whole_round, folder, *case).result() for case in cases]
    print_table(["Data", "Classifier", "CPU seconds", "Peak memory (MB)"], rows)


if __name__ == "__main__":
    parts = {"speed": print_speed, "memory": print_memory}
    parser = options(__doc__)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data)
