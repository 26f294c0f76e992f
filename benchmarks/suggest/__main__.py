"""Does `suggest` choose better measurements than a random order, or one fixed order?"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from scipy.stats import gmean

from askwise import AskwiseWarning, Costs, GapClassifier, Schema, suggest
from askwise.data import random_gaps, to_polars
from askwise.design.sampling import affordable
from askwise.metrics import accuracy, log_loss
from askwise.serving import Records
from benchmarks import data
from benchmarks.common import options, print_table, run_all

# The summary's settings were chosen on the first sets; the others had no part in that.
TUNED = ("adult", "credit", "hmeq", "ionosphere", "pendigits", "spambase", "support2", "wdbc")
UNSEEN = (
    *("bank_marketing", "dermatology", "heart_disease"),
    *("online_shoppers", "optdigits", "thyroid_sick"),
)
SETTINGS = ("scattered", "columns", "budget")
RIVALS = ("random order", "LightGBM's order", "measured order")
ROUNDS = 3
HIDDEN = 2 / 3
UNAVAILABLE = 1e9  # the price of a cell that the data set itself lacks


@dataclass(frozen=True)
class Trial:
    """Test records with hidden cells, and the terms on which those can be bought."""

    model: GapClassifier
    truth: np.ndarray
    y: np.ndarray
    hidden: np.ndarray
    prices: np.ndarray
    budget: float | None  # per round; without one, every record gets a measurement

    def play(self, choose: Callable[[np.ndarray], np.ndarray]) -> list[float]:
        """Mean log loss and accuracy over the rounds. `choose` gives each row a column, or -1."""
        X, figures = np.where(self.hidden, np.nan, self.truth), []
        for _ in range(ROUNDS):
            columns = choose(X)
            rows = np.flatnonzero(columns >= 0)
            X[rows, columns[rows]] = self.truth[rows, columns[rows]]
            chances = self.model.predictions(self.model.encode(X))
            figures.append([log_loss(self.y, chances), accuracy(self.y, chances)])
        return list(np.mean(figures, axis=0))

    def by_suggestion(self, X: np.ndarray) -> np.ndarray:
        names = self.model.encoder_.names
        lacking = {(row, names[j]): UNAVAILABLE for row, j in np.argwhere(np.isnan(self.truth))}
        costs = Costs(columns=dict(zip(names, self.prices, strict=True)), cells=lacking)
        records = Records(to_polars(X).with_row_index("id"), id_column="id")
        result = suggest(self.model, records, costs=costs, budget=self.budget, min_gain=0)
        positions = result["suggestion"].replace_strict(names, range(len(names)), default=-1)
        return positions.cast(pl.Int64).to_numpy()

    def by_order(self, worth: np.ndarray, rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
        """Each record's missing column of most worth; a budget goes to records at random."""
        can = np.isnan(X) & ~np.isnan(self.truth)
        columns = np.where(can.any(axis=1), np.where(can, worth, -np.inf).argmax(axis=1), -1)
        if self.budget is not None:
            order = rng.permutation(np.flatnonzero(columns >= 0))
            columns[order[~affordable(self.prices[columns[order]], len(order), self.budget)]] = -1
        return columns


def measured_worth(
    model: GapClassifier, X: np.ndarray, y: np.ndarray, hidden: np.ndarray
) -> np.ndarray:
    """How far the log loss of training rows with the test's kind of gaps falls with each column."""
    truth, worth = model.encode(X), np.zeros(X.shape[1])
    gappy = np.where(hidden, np.nan, truth)
    before = model.predictions(gappy)
    for j, wanted in enumerate((hidden & ~np.isnan(truth)).T):
        if wanted.any():
            filled = gappy[wanted]
            filled[:, j] = truth[wanted, j]
            after = model.predictions(filled)
            worth[j] = log_loss(y[wanted], before[wanted]) - log_loss(y[wanted], after)
    return worth


def run(folder: Path, name: str, seed: int) -> dict[str, dict[str, list[float]]]:
    warnings.simplefilter("ignore", AskwiseWarning)  # about unseen categories and blank records
    table, rng = data.load(folder, name), np.random.default_rng(seed)
    train, test = data.split(table.y, seed, 0.3, 3000)
    X, y, width = table.X[train], table.y[train], table.X.shape[1]
    schema = Schema(categorical=[f"x{j}" for j in np.flatnonzero(table.layout.categorical)])
    model = GapClassifier(schema=schema, random_state=seed).fit(X, y)
    peer = LGBMClassifier(n_estimators=40, importance_type="gain", n_jobs=1, verbose=-1).fit(X, y)
    results = {}
    for setting in SETTINGS:
        hidden = random_gaps((max(len(test), 500), width), HIDDEN, rng)
        if setting == "columns":
            hidden[:] = rng.permutation(width) < round(HIDDEN * width)
        priced = setting == "budget"
        prices = 10 ** rng.random(width) if priced else np.ones(width)
        trial = Trial(
            model,
            table.X[test],
            table.y[test],
            hidden[: len(test)],
            prices,
            budget=float(len(test)) if priced else None,
        )
        orders = (
            rng.random((len(test), width)),
            peer.feature_importances_ / prices,
            measured_worth(model, X[:500], y[:500], hidden[: len(X[:500])]) / prices,
        )
        results[setting] = {"suggest": trial.play(trial.by_suggestion)} | {
            rival: trial.play(partial(trial.by_order, worth, rng))
            for rival, worth in zip(RIVALS, orders, strict=True)
        }
    return results


def report(results: dict[str, list[dict[str, dict[str, list[float]]]]]) -> None:
    def mean(name: str, setting: str, method: str) -> np.ndarray:
        return np.asarray(np.mean([one[setting][method] for one in results[name]], axis=0))

    def ratio(name: str, setting: str, rival: str) -> float:
        return float(mean(name, setting, "suggest")[0] / mean(name, setting, rival)[0])

    def row(setting: str, rival: str) -> list[str]:
        ratios = {name: ratio(name, setting, rival) for name in results}
        gains = [mean(n, setting, "suggest")[1] - mean(n, setting, rival)[1] for n in results]
        return [
            *(setting, rival, f"{gmean(list(ratios.values())):.3f}"),
            f"{gmean([ratios[name] for name in UNSEEN]):.3f}",
            f"{sum(value < 1 for value in ratios.values())} of {len(ratios)}",
            f"{100 * np.mean(gains):+.1f}",
        ]

    print_table(
        ["Setting", "Against", "Log loss ratio", "On unseen sets", "Sets won", "Accuracy, points"],
        (row(setting, rival) for setting in SETTINGS for rival in RIVALS),
    )
    print_table(
        [f"Against the {RIVALS[-1]}", *SETTINGS],
        ([n, *(f"{ratio(n, s, RIVALS[-1]):.2f}" for s in SETTINGS)] for n in sorted(results)),
    )


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    cases = [(name, seed) for name in TUNED + UNSEEN for seed in range(given.seeds)]
    runs = iter(run_all("suggest", partial(run, given.data), cases, given.jobs))
    report({name: [next(runs) for _ in range(given.seeds)] for name in TUNED + UNSEEN})


if __name__ == "__main__":
    main()
