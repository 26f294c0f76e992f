"""How fast the models fit and predict, beside LightGBM at its defaults, on one thread."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from askwise import Campaign, GapClassifier, GapRegressor
from askwise.data import hide_cells
from benchmarks.common import best_time, print_table

N_TRAINING, N_NEW, N_COLUMNS = 5_000, 100_000, 50
N_RECORDS = 200
SHARE_MISSING = 0.2


def main() -> None:
    rng = np.random.default_rng(0)
    X, y = make_classification(
        N_TRAINING + N_NEW, N_COLUMNS, n_informative=15, n_redundant=15, random_state=0
    )
    amount = 3 * y + X[:, :10].sum(axis=1)
    whole = pd.DataFrame(X).add_prefix("x")
    table = pd.DataFrame(hide_cells(X, SHARE_MISSING, rng)).add_prefix("x")
    known, new = table[:N_TRAINING], table[N_TRAINING:]
    y, amount = y[:N_TRAINING], amount[:N_TRAINING]

    campaign = Campaign(known.assign(y=y, id=range(N_TRAINING)), "y", "id")
    campaign.record(whole.assign(id=range(len(whole))).iloc[list(campaign.plan(rows=1000).ids)])
    bought = campaign.fit()
    ours, trees = GapClassifier(), LGBMClassifier(n_jobs=1, verbose=-1)
    numbers = GapRegressor(), LGBMRegressor(n_jobs=1, verbose=-1)
    fits = {
        f"fit, {what}": [best_time(partial(model.fit, known, target), 1) for model in pair]
        for what, pair, target in [("two classes", (ours, trees), y), ("a number", numbers, amount)]
    }

    rows = [new[at : at + 1] for at in range(N_RECORDS)]
    dicts = new[:N_RECORDS].to_dict("records")
    batch, complete = _time(trees.predict_proba, [new]), whole[N_TRAINING:]
    row = _time(trees.predict_proba, rows)
    work = fits | {
        "100,000 rows": (_time(ours.predict_proba, [new]), batch),
        "100,000 complete rows": [_time(m.predict_proba, [complete]) for m in (ours, trees)],
        "100,000 rows, a number": [_time(model.predict, [new]) for model in numbers],
        "100,000 rows, a campaign's model": (_time(bought.predict_proba, [new]), batch),
        "one row, a pandas frame": (_time(ours.predict_proba, rows), row),
        "one row, a dict (LightGBM: the frame)": (_time(ours.predict_proba, dicts), row),
        "one row, a frame, a campaign's model": (_time(bought.predict_proba, rows), row),
    }
    print_table(
        ["Work", "askwise", "LightGBM", "Ratio"],
        [(what, _ms(own), _ms(its), f"{own / its:.1f}") for what, (own, its) in work.items()],
    )


def _time(predict: Any, inputs: list[Any]) -> float:
    """The median over the inputs, of the better of two calls."""
    return float(np.median([best_time(partial(predict, each), repeats=2) for each in inputs]))


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{0 if seconds > 0.01 else 2}f} ms"


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
