"""The time of a campaign's first plan, beside one default LightGBM fit on the same table."""

import argparse

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification

from askwise import Campaign
from askwise.data import hide_cells
from benchmarks.common import best_time, print_table

COLUMNS, REPEATS = 50, 2


def compare(X: np.ndarray, y: np.ndarray, threads: int) -> list[str]:
    table = pl.DataFrame(X).with_columns(target=y)
    campaigns = [Campaign(table, "target", n_jobs=threads) for _ in range(REPEATS)]
    plan = best_time(lambda: campaigns.pop().plan(rows=1000), REPEATS)
    fit = best_time(lambda: LGBMClassifier(n_jobs=threads, verbose=-1).fit(X, y), REPEATS)
    return [f"{plan:.2f} s", f"{fit:.2f} s", f"{fit / plan:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    X, y = make_classification(args.rows, COLUMNS, n_informative=20, random_state=0)
    tables = {
        "columns": np.where(np.arange(COLUMNS) % 3 > 0, np.nan, X),
        "scattered": hide_cells(X, 0.5, np.random.default_rng(0)),
    }
    print_table(
        ["Gaps", "`plan`", "LightGBM fit", "Ratio"],
        ([name, *compare(values, y, args.threads)] for name, values in tables.items()),
    )


if __name__ == "__main__":
    main()
