"""Never worse than buying nothing: the change in accuracy under mishaps, for several models."""

import warnings
from collections.abc import Callable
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
from askwise.models.logistic import logistic_regression
from askwise.table import random_gaps
from benchmarks.common import options, print_table, run_all
from benchmarks.saving_mishaps import MISHAPS
from benchmarks.saving_study import SETTINGS, Scores, Study, mean_scores

SETS = ("credit", "adult", "hmeq")
SHARES = (0.05, 0.2)
ESTIMATORS = {
    "default": None,
    "logistic": make_pipeline(StandardScaler(), logistic_regression()),
    "forest": RandomForestClassifier(30),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
}
MODELS = (*ESTIMATORS, "export")
AS_THEY_ARE = "as they are"


def measure(folder: Path, model: str, mishap_name: str, name: str, setting: str, seed: int) -> Any:
    """The scores before any purchase and after each round, for each sort of test record."""
    mishap = MISHAPS[mishap_name](Study.of(folder, name, setting, seed))
    study, campaign = mishap.study, mishap.study.campaign()
    lacks = _lacks(study) if mishap_name == "none" else {AS_THEY_ARE: None}
    curve = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for rows in (0, *study.round_sizes(SHARES)):
            if rows:
                mishap.play(campaign, rows)
            score = _fitted(model, study, campaign)
            curve.append({case: score(cells) for case, cells in lacks.items()})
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
    trees, tests = study.lightgbm(*study.exported(campaign)), study.data.X[study.test]
    return lambda cells: study.score(
        trees.predict_proba(tests if cells is None else np.where(cells, np.nan, tests))
    )


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    # In this order, consecutive runs share their first model.
    keys = list(product(args.sets, SETTINGS, range(args.seeds), MISHAPS, args.models))
    cases = [(model, mishap, *split) for *split, mishap, model in keys]
    work = partial(measure, args.data)
    runs = dict(zip(cases, run_all("saving-safety", work, cases, args.jobs), strict=True))
    changes: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for mishap, model, *table in product(MISHAPS, args.models, args.sets, SETTINGS):
        before, *rounds = mean_scores([runs[model, mishap, *table, s] for s in range(args.seeds)])
        for case, after in product(before, rounds):
            accuracy = 100 * (after[case]["accuracy"] - before[case]["accuracy"])
            loss = 100 * (after[case]["log loss"] / before[case]["log loss"] - 1)
            row = changes.setdefault(mishap if case == AS_THEY_ARE else case, {})
            row.setdefault(model, []).append((accuracy, loss))
    for title, column, worst in (("Accuracy, points", 0, np.min), ("Log loss, %", 1, np.max)):
        print_table(
            [f"{title}: worst (mean)", *args.models],
            (
                [case, *(_summary(np.array(v)[:, column], worst) for v in by_model.values())]
                for case, by_model in changes.items()
            ),
        )


def _summary(changes: np.ndarray, worst: Callable[[np.ndarray], float]) -> str:
    return f"{worst(changes):+.1f} ({changes.mean():+.1f})"


if __name__ == "__main__":
    main()
