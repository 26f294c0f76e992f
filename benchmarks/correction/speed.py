"""How fast a campaign's model predicts, beside default LightGBM, on one thread."""

from functools import partial

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from askwise import Campaign
from askwise.data import random_gaps
from benchmarks.common import best_time, print_table

TRAINING, RECORDS, COLUMNS = 5_000, 100_000, 50


def main() -> None:
    X, y = make_classification(TRAINING + RECORDS, COLUMNS, n_informative=15, random_state=0)
    (X, records), y = np.split(X, [TRAINING]), y[:TRAINING]
    trees = LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y)
    settings = {
        "columns": np.arange(COLUMNS) >= COLUMNS / 3,
        "scattered": random_gaps(X.shape, 0.5, np.random.default_rng(0)),
    }
    rows = []
    for setting, hidden in settings.items():
        table = pl.DataFrame(np.where(hidden, np.nan, X), nan_to_null=True).with_columns(y=y)
        campaign = Campaign(table, "y", n_jobs=1)
        ids = campaign.plan(TRAINING // 5).ids
        campaign.record(pl.DataFrame(X[ids]), ids=ids)
        models = campaign.fit(), trees
        own, peer = (best_time(partial(m.predict_proba, records), repeats=2) for m in models)
        rows.append([setting, f"{own:.2f} s", f"{peer:.2f} s", f"{own / peer:.1f}x"])
    print_table(["Gaps", "The campaign's model", "LightGBM", "Ratio"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
