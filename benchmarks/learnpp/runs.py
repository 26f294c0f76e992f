"""One run of each of Learn++.MF's experiments. Every result is a list over `MISSING`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import askwise
from askwise.data import hide_cells
from askwise.models.learnpp import check_redundancy, share_processed
from benchmarks.data import load, split
from benchmarks.learnpp import rivals as learnpp_rivals

MISSING = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
# The ends and the middle of the paper's range of subset sizes, and its ensemble size.
PAPER = {
    "wine": ((3, 5, 7), 200),
    "optdigits": ((16, 20, 24), 1000),
    "ionosphere": ((8, 11, 14), 1000),
    "wdbc": ((10, 13, 16), 1000),
}
# The same for the further sets, around the subset size that "auto" picks.
FURTHER = {
    "dermatology": ((6, 10, 14), 1000),
    "ecoli": ((2, 3, 4), 200),
    "mfeat_factors": ((10, 15, 20), 1000),
    "mfeat_fourier": ((8, 13, 18), 1000),
    "pendigits": ((4, 7, 10), 1000),
    "pima": ((2, 4, 6), 200),
    "spambase": ((8, 12, 16), 1000),
}
TEST_ROWS = 400  # a smaller test set is repeated, with other gaps each time


@dataclass(frozen=True)
class Trial:
    """A training set as it is, and one test set at every share of hidden cells."""

    X: np.ndarray
    y: np.ndarray
    tests: list[np.ndarray]
    truth: np.ndarray
    seed: int

    def accuracy(self, predict: Callable[..., Any], fill: Any = None) -> list[float]:
        tests = self.tests if fill is None else map(fill.transform, self.tests)
        return [float(np.mean(predict(X) == self.truth)) for X in tests]


def run(folder: Path, max_rows: int, experiment: str, name: str, seed: int, *sizes: int) -> Any:
    data = load(folder, name)
    train, test = split(data.y, seed, 1 / 3, max_rows)
    test = np.tile(test, -(-TEST_ROWS // len(test)))
    X, rng = StandardScaler().fit(data.X[train]).transform(data.X), np.random.default_rng(seed)
    tests = [hide_cells(X[test], share, rng) for share in MISSING]
    trial = Trial(X[train], data.y[train], tests, data.y[test], seed)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return EXPERIMENTS[experiment](trial, *sizes)


def paper_method(trial: Trial, *sizes: int) -> dict[str, Any]:
    """Networks and a majority vote, with the given `n_estimators` and `max_features` or "auto"."""
    model = askwise.LearnPPMFClassifier(
        "network", *sizes, voting="majority", random_state=trial.seed
    ).fit(trial.X, trial.y)
    votes = [model.vote(X) for X in trial.tests]
    shape = trial.X.shape[1], model.max_features_, model.n_estimators_
    return {
        "sizes": shape[1:],
        "processed": [vote.share_processed for vote in votes],
        "theory": [share_processed(*shape, share) for share in MISSING],
        "right": [float(np.mean(vote.labels == trial.truth)) for vote in votes],
        "Learn++.MF": trial.accuracy(model.predict),
        # The very same members, all voting on imputed rows.
        "random subspaces": trial.accuracy(model.predict, SimpleImputer().fit(trial.X)),
    }


def rivals(trial: Trial) -> dict[str, list[float]]:
    filled = SimpleImputer().fit_transform(trial.X)
    network = MLPClassifier(32, learning_rate_init=0.01, random_state=trial.seed)
    network.fit(filled, trial.y)
    return {
        **{
            f"{name} imputation": trial.accuracy(network.predict, imputer.fit(trial.X))
            for name, imputer in learnpp_rivals.imputers(trial.seed).items()
        },
        **{
            name: trial.accuracy(model.fit(filled, trial.y).predict)
            for name, model in learnpp_rivals.classifiers(trial.seed).items()
        },
    }


def defaults(trial: Trial) -> dict[str, list[float]]:
    model = askwise.LearnPPMFClassifier(random_state=trial.seed).fit(trial.X, trial.y)
    return {"Learn++.MF, defaults": trial.accuracy(model.predict)}


def gap_classifier(trial: Trial) -> dict[str, list[float]]:
    model = askwise.GapClassifier(random_state=trial.seed).fit(trial.X, trial.y)
    return {"GapClassifier": trial.accuracy(model.predict)}


def assumption(trial: Trial) -> dict[str, Any]:
    check = check_redundancy(trial.X, trial.y, seed=trial.seed)
    return vars(check) | {"poor_fit": check.poor_fit}


EXPERIMENTS: dict[str, Callable[..., Any]] = {
    experiment.__name__: experiment
    for experiment in (paper_method, rivals, defaults, gap_classifier, assumption)
}
