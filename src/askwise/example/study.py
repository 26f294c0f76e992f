"""A study in which most of each patient's measurements have to be ordered from a lab.

The data is the Wisconsin diagnostic breast cancer set (W. Wolberg, N. Street, O. Mangasarian),
which ships with scikit-learn. The values are real. Which columns count as lab work, and its prices,
are made up.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

from askwise.campaign import Campaign, Plan
from askwise.campaign.training import fit_member
from askwise.files import read_table, write_table
from askwise.metrics import accuracy, log_loss

ID, TARGET = "patient", "diagnosis"
_PATIENTS = 400
BUDGETS = (1500, 500, 500)  # of the rounds; a whole record costs 50
# Each test gives three columns: the mean, the standard error and the worst value over the cells.
_PRICES = {
    "radius": 2,
    "perimeter": 3,
    "area": 3,
    "concave_points": 7,
    "compactness": 15,
    "concavity": 20,
}
_QUICK = 0.1  # the effort of the models that are only compared


@dataclass(frozen=True)
class Outcome:
    """How many patients a campaign asked about, and its model's quality on the new ones."""

    patients: int
    log_loss: float
    accuracy: float


@dataclass(frozen=True)
class LabStudy:
    """One random split of the patients.

    Attributes:
        patients: The study's table, with the lab's columns empty.
        lab_results: What the lab would find.
        new_patients: Complete records that are never trained on.
        lab_prices: The price of each test, as a costs file.

    Example:
        >>> study = LabStudy.load()
        >>> campaign = Campaign(study.patients, TARGET, ID, costs=study.lab_prices)
        >>> campaign.record(study.answers(campaign.plan(budget=500))).cost
        500.0
    """

    patients: pl.DataFrame
    lab_results: pl.DataFrame
    new_patients: pl.DataFrame
    lab_prices: pl.DataFrame

    @classmethod
    def load(cls, seed: int = 0) -> Self:
        data = load_breast_cancer()
        names = [name.replace(" ", "_") for name in data.feature_names]
        order = np.random.default_rng(seed).permutation(len(data.target))
        everyone = pl.DataFrame(data.data[order], schema=names).select(
            pl.Series(ID, [f"P{number:03}" for number in range(1, len(order) + 1)]),
            pl.all(),
            pl.Series(TARGET, data.target_names[data.target[order]]),
        )
        from_lab = [name for name in names if any(test in name for test in _PRICES)]
        studied = everyone[:_PATIENTS]
        patients = studied.with_columns(pl.lit(None, pl.Float64).alias(name) for name in from_lab)
        tests = [f"{test} = {' + '.join(n for n in from_lab if test in n)}" for test in _PRICES]
        prices = pl.DataFrame({"column": tests, "cost": list(_PRICES.values())})
        return cls(patients, studied.select(ID, *from_lab), everyone[_PATIENTS:], prices)

    def write(self, folder: Path) -> None:
        for name, table in vars(self).items():
            write_table(table, folder / f"{name}.csv")

    def fill_in(self, sheet: str | Path, filled: str | Path) -> None:
        """Play the lab: write a copy of a fill-in sheet with its questions answered."""
        cells = read_table(sheet)
        found = cells.select(ID).join(self.lab_results, ID, "left", maintain_order="left")
        asked = (name for name in found.columns if name in cells.columns)
        answers = (cells[name].fill_null(found[name].cast(pl.String)) for name in asked)
        write_table(cells.with_columns(answers), filled)

    def answers(self, plan: Plan) -> pl.DataFrame:
        """Play the lab: the results of the tests that a plan orders, and of no others."""
        asked = plan.questions
        found = asked.select(ID).join(self.lab_results, ID, maintain_order="left")
        return found.select(ID, *(pl.when(asked[name]).then(name) for name in plan.columns))

    def compare(self, seed: int) -> dict[str, Outcome]:
        """What the same money gains when it is spent at random, and by askwise's defaults."""
        orders: dict[str, dict[str, Any]] = {
            "nothing": {},
            "random": {"strategy": "random"},
            "surprise": {"strategy": "surprise", "columns": "auto"},
        }
        outcomes, first = {}, None
        for name, order in orders.items():
            campaign = Campaign(self.patients, TARGET, ID, self.lab_prices, seed, n_jobs=1)
            for budget in BUDGETS if order else ():
                campaign.record(self.answers(campaign.plan(budget=budget, **order)))
            state = campaign.evidence()
            model = fit_member(state, _QUICK, n_jobs=1, first=first)
            first, scores = model.first, model.scores(state.encoder.transform(self.new_patients))
            predicted = state.target.loss.predictions(scores)
            y = state.target.read(self.new_patients[TARGET])
            asked = int(state.filled.any(axis=1).sum())
            outcomes[name] = Outcome(asked, log_loss(y, predicted), accuracy(y, predicted))
        return outcomes
