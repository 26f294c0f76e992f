"""Never worse than buying nothing: the change in accuracy under mishaps, for several models."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from askwise import Campaign
from askwise.data import random_gaps
from askwise.models.logistic import logistic_regression
from benchmarks.common import options, print_table, run_all
from benchmarks.saving.mishaps import MISHAPS
from benchmarks.saving.study import SETTINGS, Scores, Study, mean_scores

SETS = ("credit", "adult", "hmeq", "bank_marketing", "online_shoppers")
SHARES = (0.05, 0.2)
ESTIMATORS = {
    "default": None,
    "logistic": make_pipeline(StandardScaler(), logistic_regression()),
    "forest": RandomForestClassifier(30),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
}
MODELS = (*ESTIMATORS, "export", "export for training")
AS_THEY_ARE = "as they are"


def measure(folder: Path, seed: int, name: str, setting: str, mishap_name: str) -> Any:
    """The scores before any purchase and after each round, by sort of test record and model."""
    mishap = MISHAPS[mishap_name](Study.of(folder, name, setting, seed))
    study, campaign = mishap.study, mishap.study.campaign()
    lacks = _lacks(study) if mishap_name == "none" else {AS_THEY_ARE: None}
    curve = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for rows in (0, *study.round_sizes(SHARES)):
            if rows:
                mishap.play(campaign, rows)
            scorers = {model: _fitted(model, study, campaign) for model in MODELS}
            curve.append(
                {
                    case: {model: score(cells) for model, score in scorers.items()}
                    for case, cells in lacks.items()
                }
            )
    return curve


def _lacks(study: Study) -> dict[str, np.ndarray | None]:
    """Test cells to hide: gaps like those that the training rows had at first, or some of them."""
    bought = study.hidden[: len(study.test)]
    some = random_gaps(bought.shape, 0.3, np.random.default_rng([study.seed, 3]))
    return {
        AS_THEY_ARE: None,
        "new records lack all bought cells": bought,
        "new records lack 30% of them": bought & some,
    }


def _fitted(model: str, study: Study, campaign: Campaign) -> Callable[[np.ndarray | None], Scores]:
    if model in ESTIMATORS:
        fitted = campaign.fit(ESTIMATORS[model])
        return lambda cells: study.score_model(fitted, cells)
    trees = study.lightgbm(study.exported(campaign, for_training=model != "export"))
    tests = study.data.X[study.test]
    return lambda cells: study.score(
        trees.predict_proba(tests if cells is None else np.where(cells, np.nan, tests))
    )


def changes(runs: list[Any]) -> Iterator[tuple[str, str, float, float]]:
    """For each round: the sort of test record, the model, and its change in the two measures."""
    before, *rounds = mean_scores(runs)
    for after, case, model in product(rounds, before, MODELS):
        old, new = before[case][model], after[case][model]
        accuracy = 100 * (new["accuracy"] - old["accuracy"])
        yield case, model, accuracy, 100 * (new["log loss"] / old["log loss"] - 1)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    tables = list(product(args.sets, SETTINGS, MISHAPS))
    cases = [(seed, *table) for seed in range(args.seeds) for table in tables]
    runs = run_all("saving-safety", partial(measure, args.data), cases, args.jobs)
    found: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for position, (*_, mishap) in enumerate(tables):
        for case, model, *change in changes(runs[position :: len(tables)]):
            found[mishap if case == AS_THEY_ARE else case][model].append(change)
    for title, column, worst in (("Accuracy, points", 0, np.min), ("Log loss, %", 1, np.max)):
        rows = []
        for case, by_model in found.items():
            values = (np.array(by_model[model])[:, column] for model in MODELS)
            rows.append([case, *(f"{worst(v):+.1f} ({v.mean():+.1f})" for v in values)])
        print_table([f"{title}: worst (mean)", *MODELS], rows)


if __name__ == "__main__":
    main()
