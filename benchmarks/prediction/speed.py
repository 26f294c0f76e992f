"""How fast GapClassifier fits and predicts, beside its peers, on one thread."""

from functools import partial
from typing import Any

import numpy as np
from benchmarks.prediction.models import OURS, PEERS
from threadpoolctl import threadpool_limits

from askwise import GapClassifier
from benchmarks.common import best_time, options, print_table
from benchmarks.data import load, split
from benchmarks.prediction.runs import MAX_ROWS, TEST_SHARE, hidden

RECORD_COLUMNS = 50
RECORDS = 300


def main() -> None:
    data = load(options(__doc__).parse_args().data, "spambase")
    train, test = split(data.y, 0, TEST_SHARE, MAX_ROWS)
    X = hidden(data, "30%", 0)
    X_train, y_train, X_test = X[train], data.y[train], X[test]

    def fit_and_predict(model: Any) -> float:
        return best_time(lambda: model.fit(X_train, y_train).predict(X_test), repeats=2)

    ours = GapClassifier()
    boosting, knn = (PEERS[name](data.layout, 0) for name in ("iterative + boosting", "kNN + SVM"))
    fits = [fit_and_predict(model) for model in (ours, boosting)]
    knn.fit(X_train, y_train)
    predictions = [best_time(partial(model.predict, X_test), repeats=5) for model in (ours, knn)]

    narrow, records = X_train[:, :RECORD_COLUMNS], X_test[:RECORDS, :RECORD_COLUMNS]
    trees = PEERS["LightGBM"](data.layout, 0).fit(narrow, y_train)
    names = ours.fit(narrow, y_train).encoder_.names
    dicts = [dict(zip(names, record, strict=True)) for record in records.tolist()]
    record = _time_each(ours.predict_proba, dicts)
    as_arrays = [
        _time_each(f, records[:, None]) for f in (trees.predict_proba, trees.booster_.predict)
    ]

    work = [
        ("fit and predict", "iterative + boosting", fits),
        (f"predict {len(test)} rows", "kNN + SVM", predictions),
        ("one record", "LGBMClassifier", [record, as_arrays[0]]),
        ("one record", "LightGBM's bare Booster", [record, as_arrays[1]]),
    ]
    print_table(
        ["Work", OURS, "Peer", "Its time", "Speed-up"],
        [(what, _ms(own), peer, _ms(its), f"{its / own:.2f}x") for what, peer, (own, its) in work],
    )


def _time_each(predict: Any, records: Any) -> float:
    """The median over different records, each predicted once."""
    return float(np.median([best_time(partial(predict, record), repeats=1) for record in records]))


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{0 if seconds > 0.01 else 2}f} ms"


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
