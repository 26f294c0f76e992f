"""Learn++.MF's speed beside BaggingClassifier with the same members, and its memory."""

import time
import tracemalloc
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from askwise import LearnPPMFClassifier
from askwise.data import hide_cells
from askwise.models.learnpp import members
from benchmarks.common import best_time, options, print_table
from benchmarks.data import load, split

MAX_FEATURES = 10


def twins(n_rows: int) -> dict[str, tuple[Any, int]]:
    """scikit-learn's twin of each built-in member, and how many members are timed."""
    twin_network = MLPClassifier(
        members.HIDDEN_UNITS,
        batch_size=members.ROWS_PER_STEP,
        learning_rate_init=members.LEARNING_RATE,
        max_iter=round(members.STEPS * members.ROWS_PER_STEP / n_rows),
    )
    return {
        "logistic": (LogisticRegression(), 1000),
        "gaussian": (LinearDiscriminantAnalysis(solver="lsqr"), 1000),
        "network": (twin_network, 200),
    }


def compare(X: np.ndarray, y: np.ndarray) -> None:
    train, test = split(y, seed=0, test_share=1 - 4000 / len(y))
    rows = []
    for name, (twin, count) in twins(len(train)).items():
        ours = LearnPPMFClassifier(name, count, MAX_FEATURES)
        theirs = BaggingClassifier(
            twin, count, max_features=MAX_FEATURES, bootstrap=False, random_state=0
        )
        for work, method, arguments, repeats in (
            ("fit", "fit", (X[train], y[train]), 1),
            ("predict 4,000 rows", "predict_proba", (X[train],), 3),
            ("predict one row", "predict_proba", (X[:1],), 5),
        ):
            own, other = (
                best_time(partial(getattr(model, method), *arguments), repeats)
                for model in (ours, theirs)
            )
            times = [f"{1000 * seconds:,.{2 * (seconds < 0.01)}f} ms" for seconds in (own, other)]
            rows.append([f"{count:,} {name}", work, *times, f"{other / own:,.0f}x"])
        scores = [f"{model.score(X[test], y[test]):.1%}" for model in (ours, theirs)]
        rows.append([f"{count:,} {name}", "test accuracy", *scores, ""])
    print_table(["Members", "Work", "askwise", "Bagging", "Ratio"], rows)


def memory(X: np.ndarray, y: np.ndarray) -> None:
    model = LearnPPMFClassifier("logistic", 1000, MAX_FEATURES).fit(X, y)
    rng, rows = np.random.default_rng(0), []
    for n_rows in (100_000, 1_000_000):
        table = hide_cells(X[rng.integers(len(X), size=n_rows)], 0.3, rng)
        tracemalloc.start()
        start = time.perf_counter()
        model.predict_proba(table)
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        sizes = [f"{size / 1e6:.0f} MB" for size in (table.nbytes, peak)]
        rows.append([f"{n_rows:,}", f"{seconds:.1f} s", *sizes])
    print_table(["Rows", "Time", "The table", "Peak beyond it"], rows)


def main() -> None:
    data = load(options(__doc__).parse_args().data, "spambase")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        compare(scale(data.X), data.y)
        memory(data.X, data.y)


if __name__ == "__main__":
    main()
