"""The problems: a data set, a split, the tests with their prices, and the stakes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from askwise import Costs
from askwise.data.offers import Offers
from askwise.files.costs import read_costs
from benchmarks import data

# The policy's settings were chosen on the first sets; the others had no part in that.
TUNED = (
    *("adult", "credit", "hepatitis", "hmeq", "house_votes"),
    *("kidney_disease", "spambase", "support2", "thyroid_sick", "wdbc"),
)
UNSEEN = (
    *("bank_marketing", "heart_disease", "horse_colic"),
    *("ionosphere", "online_shoppers", "telco_churn"),
)
PRICED = ("heart_disease", "hepatitis", "pima")
STAKES = (1.5, 5, 15)  # the cost of always guessing, over the price of all tests
N_PANELS, MAX_ROWS, TEST_SHARE = 8, 2500, 0.3


@dataclass(frozen=True)
class Case:
    """One problem. `tests` are the columns that must be bought, and the others are free."""

    table: data.Dataset
    train: np.ndarray
    test: np.ndarray
    costs: Costs
    tests: list[str]

    @classmethod
    def of(cls, folder: Path, name: str, prices: str, seed: int) -> "Case":
        """`prices` is "real" for the list in the folder `prices`, or "random"."""
        table = data.load(folder, name)
        names, rng = table.frame.columns, np.random.default_rng([seed, *name.encode()])
        train, test = data.split(table.y, seed, TEST_SHARE, MAX_ROWS)
        if prices == "real":
            return cls(table, train, test, read_costs(folder / f"prices/{name}.csv", names), names)
        _, *panels = (
            tuple(part.tolist()) for part in np.array_split(rng.permutation(names), N_PANELS + 1)
        )
        costs = Costs(bundles=dict(zip(panels, rng.lognormal(size=N_PANELS), strict=True)))
        return cls(table, train, test, costs, [name for panel in panels for name in panel])

    @property
    def offers(self) -> Offers:
        return Offers(self.costs, self.table.frame.columns)

    @property
    def free(self) -> np.ndarray:
        return ~np.isin(self.table.frame.columns, self.tests)

    @property
    def full_price(self) -> float:
        return float(self.offers.price(~self.free[None])[0])

    def losses(self, stake: float) -> np.ndarray:
        """The cost of getting a record of each class wrong."""
        y = self.table.y[self.train]
        return stake * self.full_price * len(y) / np.bincount(y)
