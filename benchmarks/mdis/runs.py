"""One run of the MDIS paper's protocol: hide cells in a fold's training rows, and buy them back."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from askwise.data import Target, folds
from askwise.design.sampling import pick
from askwise.metrics import retention_by_thirds
from askwise.strategies import (
    GODA,
    JIS,
    MDIS,
    BestCase,
    ExpectedUtility,
    State,
    Strategy,
    resolve_strategy,
)
from askwise.strategies.mdis.classifier import (
    Classifier,
    adapter_for,
    resolve_estimator,
    weka_estimator,
)
from benchmarks.data import Dataset, load, split
from benchmarks.saving.study import Study

SHARES = np.array([0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1.0])
TEST_ROWS = 1000
GAP_RATES = {"even": [0.5], "uneven": [0.8, 0.5, 0.2]}


class Setting(NamedTuple):
    """`classifier` is "logistic" or "svm", with "weka-" before it for the paper's preset."""

    data: str
    classifier: str
    gaps: str = "even"
    k: int = 10


class Size(NamedTuple):
    rows: int  # the most training rows
    until: float  # the share completed at which a run ends
    tries: int  # gaps or rows that the strategies that refit try per round or step
    every: int | None = None  # rows between the points of a curve, if not at SHARES


@dataclass(frozen=True)
class Fold:
    data: Dataset
    train: np.ndarray
    test: np.ndarray
    hidden: np.ndarray

    @classmethod
    def of(cls, folder: Path, setting: Setting, rows: int, run: int) -> "Fold":
        """Run 0 to 99 is a fold of one of ten 10-fold cross-validations."""
        data, rng = load(folder, setting.data), np.random.default_rng([1, run])
        held_out = folds(data.y, 10, np.random.default_rng(run // 10)) == run % 10
        train, test = np.flatnonzero(~held_out), np.flatnonzero(held_out)
        train = train[split(data.y[train], run, 0, rows)[0]]
        test = test[split(data.y[test], run, 0, TEST_ROWS)[0]]
        n_columns = data.X.shape[1]
        lost = np.resize(GAP_RATES[setting.gaps], len(train)) * n_columns
        ranks = rng.random((len(train), n_columns)).argsort(axis=1)
        # Half of 15 columns is 7 or 8, at random.
        return cls(data, train, test, ranks < np.floor(lost + rng.random(len(train)))[:, None])

    @property
    def truth(self) -> np.ndarray:
        return np.asarray(self.data.X[self.train])

    def first_state(self, k: int, rng: np.random.Generator) -> State:
        X, y = np.where(self.hidden, np.nan, self.truth), self.data.y[self.train]
        target = Target.of_classes(self.data.n_classes)
        return State.of(X, y, target, self.data.layout, open=self.hidden, k=k, rng=rng)

    def after_buying(self, rows: np.ndarray, state: State) -> State:
        X, gaps = state.X.copy(), state.open.copy()
        X[rows], gaps[rows] = self.data.X[self.train[rows]], False
        return replace(state, X=X, open=gaps, complete=np.asarray(~gaps.any(axis=1)))

    def stops(self, k: int, size: Size) -> np.ndarray:
        """The numbers of complete rows at which accuracy is measured, all after whole rounds."""
        shares, n_rows = SHARES[size.until >= SHARES], len(self.train)
        if size.every:
            return np.arange(size.every, size.until * n_rows, size.every)
        rounds = np.maximum(np.round(shares * n_rows / k), 1)
        return np.where(shares < 1, rounds * k, n_rows)


def estimator_of(setting: Setting) -> Any:
    name = setting.classifier.removeprefix("weka-")
    return name if name == setting.classifier else weka_estimator(name)


def strategy_of(name: str, setting: Setting, fold: Fold, tries: int) -> Strategy:
    """A strategy's name, or "mdis-odds", or "mdis-" and a multiplier."""
    estimator, variant = estimator_of(setting), name.partition("mdis-")[2]
    if setting.classifier.startswith("weka-") and name in ("mdis", "jis"):
        return (MDIS if name == "mdis" else JIS).weka(setting.classifier.removeprefix("weka-"))
    if variant == "odds":
        return MDIS(estimator, margin="odds")
    if variant:
        return MDIS(estimator, multiplier=float(variant))
    if name == "best-case":
        return BestCase(estimator, truth=fold.truth, max_candidates=tries)
    if name == "expected-utility":
        return ExpectedUtility(estimator, max_cells=tries)
    if name == "goda":
        return GODA(estimator, max_candidates=3 * tries)
    strategy: Any = resolve_strategy(name)
    return strategy if name == "random" else replace(strategy, estimator=estimator)


def states(fold: Fold, strategy: Strategy, k: int, run: int) -> Iterator[State]:
    """The state after each round. All strategies share a stratified start that has every class."""
    state = fold.first_state(k, np.random.default_rng([2, run]))
    start = k * -(-state.n_classes // k)
    chosen = pick(MDIS().utilities(state), state, rows=start).chosen
    while len(chosen):
        state = fold.after_buying(chosen, state)
        yield state
        chosen = pick(strategy.utilities(state), state, rows=k).chosen


def fit(setting: Setting, state: State) -> Classifier:
    adapter = adapter_for(estimator_of(setting), state)
    return Classifier.fit(adapter, state.X[state.complete], state.y[state.complete])


@contextmanager
def quickly() -> Iterator[None]:
    """Thousands of tiny fits spend much of their time on scikit-learn's checks."""
    checks_off = config_context(assume_finite=True, skip_parameter_validation=True)
    with checks_off, warnings.catch_warnings(action="ignore"):
        yield


def surprise_accuracy(fold: Fold, setting: Setting, stops: np.ndarray, run: int) -> Iterator[float]:
    """The default strategy in a real campaign, a round per stop, with the same classifier.

    It is trained with its correction, which learns from the incomplete rows too.
    """
    study = Study(fold.data, fold.train, fold.test, fold.data.y[fold.train], fold.hidden, run)
    estimator = make_pipeline(StandardScaler(), resolve_estimator(setting.classifier))
    # The checks stay on: the campaign learns from them whether the estimator takes gaps.
    with warnings.catch_warnings(action="ignore"):
        campaign = study.campaign()
        for rows in np.diff(stops, prepend=0):
            study.buy(campaign, rows=int(rows))
            yield study.score_model(campaign.fit(estimator))["accuracy"]


def curve(folder: Path, setting: Setting, size: Size, name: str, run: int) -> dict[str, Any]:
    """Test accuracy at each stop. For MDIS taken to the end, also its retention."""
    fold = Fold.of(folder, setting, size.rows, run)
    stops, X, y = fold.stops(setting.k, size), fold.data.X, fold.data.y
    shares = stops / len(fold.train)
    if name == "surprise":
        return {"shares": shares, "accuracy": list(surprise_accuracy(fold, setting, stops, run))}
    retaining = name == "mdis" and size.until == 1
    accuracy: list[float] = []
    right, completed = [], []
    with quickly():
        for state in states(fold, strategy_of(name, setting, fold, size.tries), setting.k, run):
            due = np.count_nonzero(stops <= state.complete.sum()) - len(accuracy)
            if due or retaining:
                classifier = fit(setting, state)
            if due:
                accuracy += [classifier.right(X[fold.test], y[fold.test]).mean()] * due
            if retaining:
                right.append(classifier.right(fold.truth, state.y))
                completed.append(state.complete.mean())
            if len(accuracy) == len(stops):
                break
    result = {"shares": shares, "accuracy": accuracy}
    if retaining:
        result["retention"] = retention_by_thirds(right, completed, np.ones(len(fold.train), bool))
    return result
