"""The rivals: no tests, all tests, the best fixed panel, and that panel within a band of doubt."""

from functools import cache
from itertools import product
from pathlib import Path

import lightgbm
import numpy as np
from sklearn.linear_model import LogisticRegression

from askwise.data import Standardizer, folds
from benchmarks.decisions.cases import STAKES, Case

N_FOLDS = 3
LEARNERS = ("LightGBM", "logistic")
Panel = frozenset[int]  # of columns, besides the free ones


class Rivals:
    """Each choice is made by cross-validation on the training rows, and scored on the test rows."""

    def __init__(self, case: Case, seed: int) -> None:
        self.case, table, self.offers = case, case.table, case.offers
        self.fold = folds(table.y[case.train], N_FOLDS, np.random.default_rng(seed))
        scaler = Standardizer.fit(table.X[case.train], table.layout)
        # Mean imputation, with an indicator of each gap.
        self.inputs = np.hstack([np.nan_to_num(scaler.transform(table.X)), np.isnan(table.X)])
        self.source = np.r_[scaler.source, np.arange(table.X.shape[1])]
        bundles = (bundle.columns for bundle in self.offers.bundles)
        self.tests = [frozenset(columns) for columns in bundles if not case.free[columns[0]]]
        self.held_out = cache(self._held_out)

    def costs(self, stake: float) -> dict[str, float]:
        """Each rival's cost per test record, over the price of all tests."""
        losses, nothing, everything = self.case.losses(stake), Panel(), Panel().union(*self.tests)
        panel = min(
            ((learner, self._forward(learner, losses)) for learner in LEARNERS),
            key=lambda choice: self._validated(*choice, losses),
        )
        none, full = (
            min(product(LEARNERS, [columns]), key=lambda choice: self._validated(*choice, losses))
            for columns in (nothing, everything)
        )
        risks = {choice: self._on_test(*choice) for choice in {none, full, panel}}
        each = {
            choice: self._bill(risks[choice], self.case.test, choice[1], losses) for choice in risks
        }
        low, high = self._band(none, panel, losses)
        doubtful = (low <= risks[none]) & (risks[none] <= high)
        bills = {
            "no tests": each[none],
            "all tests": each[full],
            "fixed panel": each[panel],
            "band rule": np.where(doubtful, each[panel], each[none]),
        }
        return {name: bill.mean() / self.case.full_price for name, bill in bills.items()}

    def _forward(self, learner: str, losses: np.ndarray) -> Panel:
        panel = Panel()
        while True:
            larger = (panel | test for test in self.tests)
            best = min([panel, *larger], key=lambda each: self._validated(learner, each, losses))
            if best == panel:
                return panel
            panel = best

    def _band(
        self, none: tuple[str, Panel], panel: tuple[str, Panel], losses: np.ndarray
    ) -> tuple[float, float]:
        """The range of risks, from the free columns, within which the panel saves most."""
        risk, train = self.held_out(*none), self.case.train
        saving = self._bill(risk, train, none[1], losses)
        saving -= self._bill(self.held_out(*panel), train, panel[1], losses)
        ends = [0, *np.quantile(risk, np.arange(1, 20) / 20), 1]
        return max(
            product(ends, ends),
            key=lambda band: saving[(band[0] <= risk) & (risk <= band[1])].sum(),
        )

    def _validated(self, learner: str, panel: Panel, losses: np.ndarray) -> float:
        return self._bill(self.held_out(learner, panel), self.case.train, panel, losses).mean()

    def _bill(
        self, risk: np.ndarray, rows: np.ndarray, panel: Panel, losses: np.ndarray
    ) -> np.ndarray:
        y, decided = self.case.table.y[rows], risk * losses[1] > (1 - risk) * losses[0]
        bought = np.isin(np.arange(len(self.case.free)), list(panel))
        return losses[y] * (decided != y) + self.offers.price(bought[None])[0]

    def _held_out(self, learner: str, panel: Panel) -> np.ndarray:
        train, risk = self.case.train, np.empty(len(self.fold))
        for own in self.fold == np.arange(N_FOLDS)[:, None]:
            risk[own] = self._risk(learner, panel, train[~own], train[own])
        return risk

    def _on_test(self, learner: str, panel: Panel) -> np.ndarray:
        return self._risk(learner, panel, self.case.train, self.case.test)

    def _risk(self, learner: str, panel: Panel, fit: np.ndarray, rows: np.ndarray) -> np.ndarray:
        table, columns = self.case.table, sorted([*np.flatnonzero(self.case.free), *panel])
        if not columns:
            return np.full(len(rows), table.y[fit].mean())
        if learner == "logistic":
            used = np.flatnonzero(np.isin(self.source, columns))
            model = LogisticRegression(max_iter=300).fit(self.inputs[fit][:, used], table.y[fit])
            return model.predict_proba(self.inputs[rows][:, used])[:, 1]
        categorical = np.flatnonzero(table.layout.categorical[columns]).tolist()
        sample = lightgbm.Dataset(
            table.X[fit][:, columns], table.y[fit], categorical_feature=categorical
        )
        trees = lightgbm.train({"objective": "binary", "num_threads": 1, "verbose": -1}, sample)
        return trees.predict(table.X[rows][:, columns])


def run(folder: Path, name: str, prices: str, seed: int) -> list[dict[str, float]]:
    rivals = Rivals(Case.of(folder, name, prices, seed), seed)
    return [rivals.costs(stake) for stake in STAKES]
