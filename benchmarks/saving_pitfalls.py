"""What it costs to train in the usual way on records that were picked by their labels."""

import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import options, print_table, run_all
from benchmarks.saving_study import Scores, Study, mean_scores

SETS = ("bank_marketing", "adult", "online_shoppers")
SHARE, SEEDS = 0.1, 3


def measure(folder: Path, name: str, seed: int) -> dict[str, Scores]:
    study = Study.of(folder, name, "columns", seed)
    campaign, tests = study.campaign(), study.data.X[study.test]

    def lightgbm(X: np.ndarray, weight: np.ndarray | None = None) -> Scores:
        return study.score(study.lightgbm(X, weight).predict_proba(tests))

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        nothing = lightgbm(study.exported(campaign)[0])
        completed = study.buy(campaign, rows=round(SHARE * len(study.train)))
        X, weight = study.exported(campaign)
        return {
            "LightGBM, buying nothing": nothing,
            "LightGBM on the completed rows": lightgbm(X, np.bincount(completed, minlength=len(X))),
            "LightGBM on the whole table": lightgbm(X),
            "LightGBM on the export, with its weights": lightgbm(X, weight),
            "`campaign.fit()`": study.score_model(campaign.fit()),
        }


def main() -> None:
    args = options(__doc__).parse_args()
    cases = product(SETS, range(SEEDS))
    runs = run_all("saving-pitfalls", partial(measure, args.data), cases, args.jobs)
    means = [mean_scores(runs[start : start + SEEDS]) for start in range(0, len(runs), SEEDS)]
    print_table(
        ["Accuracy (log loss)", *SETS],
        (
            [way, *(f"{m[way]['accuracy']:.1%} ({m[way]['log loss']:.3f})" for m in means)]
            for way in means[0]
        ),
    )


if __name__ == "__main__":
    main()
