"""How fast the models fit and predict beside default LightGBM, and `status` beside one fit."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from askwise import Campaign, GapClassifier, GapRegressor, advise
from askwise.data import hide_cells, random_gaps
from askwise.notices import receiving
from benchmarks.common import best_time, print_table
from benchmarks.scale.__main__ import TABLES, invent, metered, with_gaps

N_TRAINING, N_BOUGHT, N_NEW, N_COLUMNS = 5_000, 1_000, 100_000, 50
N_RECORDS = 200
SHARE_MISSING = 0.2


def print_prediction() -> None:
    rng = np.random.default_rng(0)
    X, y = make_classification(
        N_TRAINING + N_NEW, N_COLUMNS, n_informative=15, n_redundant=15, random_state=0
    )
    y, amount = y[:N_TRAINING], (3 * y + X[:, :10].sum(axis=1))[:N_TRAINING]
    whole = pd.DataFrame(X).add_prefix("x")
    table = pd.DataFrame(hide_cells(X, SHARE_MISSING, rng)).add_prefix("x")
    truth, known, new = whole[:N_TRAINING], table[:N_TRAINING], table[N_TRAINING:]

    trees = LGBMClassifier(n_jobs=1, verbose=-1).fit(known, y)
    number_trees = LGBMRegressor(n_jobs=1, verbose=-1).fit(known, amount)
    empty = np.tile(np.arange(N_COLUMNS) >= N_COLUMNS / 3, (N_TRAINING, 1))
    models = {
        "a table's model": GapClassifier().fit(known, y),
        "a campaign's: two thirds of the columns empty": _bought(truth.mask(empty), truth, y),
        "a campaign's: half of the cells": _bought(
            truth.mask(random_gaps(truth.shape, 0.5, rng)), truth, y
        ),
        "a campaign's: a fifth of the cells": _bought(known, truth, y),
    }
    pairs = {label: (model.predict_proba, trees.predict_proba) for label, model in models.items()}
    pairs["a table's model of a number"] = (
        GapRegressor().fit(known, amount).predict,
        number_trees.predict,
    )
    inputs = {
        "100,000 rows with gaps": [new],
        "100,000 complete rows": [whole[N_TRAINING:]],
        "One row with gaps": [new[at : at + 1] for at in range(N_RECORDS)],
    }
    rows = [
        (label, *(_beside(*(_time(predict, each) for predict in pair)) for each in inputs.values()))
        for label, pair in pairs.items()
    ]
    print_table(["Over LightGBM's time", *inputs], rows)
    fits = (best_time(partial(model.fit, known, y), 1) for model in (GapClassifier(), trees))
    print(f"The fit over LightGBM's: {_beside(*fits)}\n")


def print_status() -> None:
    """The scale benchmark's wide table. The command's threads and its start all count."""
    truth = invent(*TABLES["wide"])
    table, rows = with_gaps(truth, 0.3), []
    fit = best_time(
        lambda: GapClassifier().fit(table.drop("record", "outcome"), table["outcome"]), 2
    )
    for n_bought in (25, 500):
        campaign = Campaign(table, "outcome", "record", n_jobs=1)
        asked = pl.col("record").is_in(campaign.plan(n_bought).ids)
        campaign.record(truth.filter(asked).drop("outcome"))
        with tempfile.TemporaryDirectory() as folder:
            campaign.save(Path(folder) / "study.askwise")
            seconds, _, cpu_seconds = metered("status study.askwise", Path(folder))
        times = best_time(partial(advise, campaign), 1), seconds, cpu_seconds
        rows.append((f"{n_bought} records bought", *(_beside(time, fit) for time in times)))
    print_table(["Over one fit's time", "`advise`", "`status`", "`status`, CPU time"], rows)


def _bought(table: pd.DataFrame, truth: pd.DataFrame, y: np.ndarray) -> Any:
    campaign = Campaign(table.assign(y=y), "y", n_jobs=1)
    ids = campaign.plan(N_BOUGHT).ids
    campaign.record(truth.iloc[ids], ids=ids)
    return campaign.fit()


def _time(predict: Any, inputs: list[Any]) -> float:
    """The median over the inputs, of the better of two calls."""
    return float(np.median([best_time(partial(predict, each), repeats=2) for each in inputs]))


def _beside(own: float, peer: float) -> str:
    return f"{own / peer:.2f} ({f'{own:.1f} s' if own > 0.1 else f'{1000 * own:.2f} ms'})"


if __name__ == "__main__":
    with threadpool_limits(1), receiving(lambda _: None):
        print_prediction()
        print_status()
