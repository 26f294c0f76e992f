"""Never worse than buying nothing: the change in quality under mishaps, for several models."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from askwise import Campaign
from askwise.campaign.training import fit_member
from askwise.data import random_gaps
from askwise.models.logistic import logistic_regression
from askwise.notices import receiving
from benchmarks.common import options, print_table, run_all
from benchmarks.saving.mishaps import MISHAPS, NUMERIC_MISHAPS
from benchmarks.saving.study import SETTINGS, Scores, Study, mean_scores, without

SETS = ("credit", "adult", "hmeq", "bank_marketing", "online_shoppers")
NUMERIC_SETS = tuple(f"numeric/{name}" for name in ("ames", "college", "concrete", "doctor_visits"))
SMALL_SETS = ("credit", "numeric/college", "numeric/concrete")
SHARES = (0.05, 0.2)
CLASSIFIERS = {
    "default": None,
    "linear": make_pipeline(StandardScaler(), logistic_regression()),
    "forest": RandomForestClassifier(30),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
}
REGRESSORS = {
    "default": None,
    "linear": make_pipeline(StandardScaler(), Ridge()),
    "forest": RandomForestRegressor(30, max_features="sqrt"),
    "neighbours": make_pipeline(StandardScaler(), KNeighborsRegressor()),
}
EXPORT = "export for training"
MODELS = (*CLASSIFIERS, EXPORT)

Scorer = Callable[[np.ndarray | None], Scores]  # from the test cells to hide


class Models:
    """Fits every model on the campaigns of one study. Phase one is fitted only once."""

    def __init__(self, study: Study) -> None:
        self.study, self.first = study, {}
        self.before = self.fit(study.campaign())

    def fit(self, campaign: Campaign) -> dict[str, Scorer]:
        state, scorers = campaign.evidence(), {}
        for name, estimator in (REGRESSORS if state.target.numeric else CLASSIFIERS).items():
            stages = fit_member(state, estimator=estimator, first=self.first.get(name))
            self.first[name] = stages.first
            scorers[name] = partial(self._score, stages, state)
        trees = self.study.lightgbm(self.study.exported(campaign, for_training=True))
        return scorers | {EXPORT: partial(self._score_trees, trees)}

    def _score(self, stages: Any, state: Any, cells: np.ndarray | None) -> Scores:
        frame = self.study.data.frame[self.study.test]
        X = state.encoder.transform(frame if cells is None else without(frame, cells))
        return self.study.score(state.target.loss.predictions(stages.scores(X).astype(float)))

    def _score_trees(self, trees: Any, cells: np.ndarray | None) -> Scores:
        X = self.study.data.X[self.study.test]
        X = X if cells is None else np.where(cells, np.nan, X)
        numeric = self.study.data.numeric
        return self.study.score(trees.predict(X)[:, None] if numeric else trees.predict_proba(X))


def measure(folder: Path, seed: int, name: str, setting: str) -> dict[str, list[Any]]:
    """For each case, every model's scores before any purchase and after each round."""
    study, curves = Study.of(folder, name, setting, seed), defaultdict(list)
    with threadpool_limits(1), receiving(lambda _: None):
        usual = Models(study)
        for label, kind in (NUMERIC_MISHAPS if study.data.numeric else MISHAPS).items():
            mishap = kind(study)
            models = usual if mishap.study is study else Models(mishap.study)
            campaign, rounds = mishap.campaign(), [models.before]
            for rows in mishap.study.round_sizes(SHARES):
                mishap.play(campaign, rows)
                rounds.append(models.fit(campaign))
            cases = {label: None} | (_lacks(study) if label == "none" else {})
            for (case, cells), scorers in product(cases.items(), rounds):
                curves[case].append({model: score(cells) for model, score in scorers.items()})
    return curves


def _lacks(study: Study) -> dict[str, np.ndarray]:
    """Test cells to hide: gaps like those that the training rows had at first, or some of them."""
    bought = study.hidden[: len(study.test)]
    some = random_gaps(bought.shape, 0.3, np.random.default_rng([study.seed, 3]))
    return {
        "new records lack all bought cells": bought,
        "new records lack 30% of them": bought & some,
    }


def changes(runs: list[Any]) -> Iterator[tuple[str, str, str, float]]:
    """For each round of one table: the measure, the case, the model, and its change."""
    for case, (before, *rounds) in mean_scores(runs).items():
        for after, model in product(rounds, MODELS):
            old, new = before[model], after[model]
            if "squared error" in old:
                ratio = np.sqrt(new["squared error"] / old["squared error"])
                yield "RMSE, %", case, model, 100 * (ratio - 1)
            else:
                yield "Accuracy, points", case, model, 100 * (new["accuracy"] - old["accuracy"])
                yield "Log loss, %", case, model, 100 * (new["log loss"] / old["log loss"] - 1)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--sets", nargs="+", default=[*SETS, *NUMERIC_SETS])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--small-seeds", type=int, default=5, help="for the short, noisy sets")
    args = parser.parse_args()
    seeds = {name: args.small_seeds if name in SMALL_SETS else args.seeds for name in args.sets}
    tables = list(product(args.sets, SETTINGS))
    cases = sorted((seed, *table) for table in tables for seed in range(seeds[table[0]]))
    runs = run_all("saving-safety", partial(measure, args.data), cases, args.jobs)
    found: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for table in tables:
        own = [run for case, run in zip(cases, runs, strict=True) if case[1:] == table]
        for title, case, model, change in changes(own):
            found[title][case][model].append(change)
    for title, by_case in found.items():
        worst = np.min if title.startswith("Accuracy") else np.max
        rows = (
            [case, *(f"{worst(v):+.1f} ({np.mean(v):+.1f})" for v in by_model.values())]
            for case, by_model in by_case.items()
        )
        print_table([f"{title}: worst (mean)", *MODELS], rows)


if __name__ == "__main__":
    main()
