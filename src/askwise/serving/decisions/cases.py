"""The records to be decided: what is known of each, and what can still be ordered at what price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from askwise.data import require_names, several
from askwise.data.costs import OTHERS, Costs
from askwise.data.ids import id_text
from askwise.data.offers import Offers
from askwise.data.rules import inapplicable
from askwise.errors import AskwiseError
from askwise.files.costs import read_costs
from askwise.models.base import TableModel
from askwise.notices import Option


class Menu:
    """The bundles of a model's `Offers` that can be ordered, which are called tests.

    Attributes:
        askable: Mask of the columns that can be ordered, shape (n_columns,).
        tests: Mask of each test's columns, shape (n_tests, n_columns).
        sharing: For each cost that several tests share, a mask of those, shape (n_shared, n_tests).
    """

    def __init__(self, model: TableModel, costs: Costs, askable: Sequence[str]) -> None:
        self.model, self.costs, self.columns = model, costs, model.encoder_.names
        self.askable = self._mask(askable)
        bundles = Offers(costs, self.columns).bundles
        tests = np.zeros((len(bundles), len(self.columns)), dtype=bool)
        for test, bundle in zip(tests, bundles, strict=True):
            test[list(bundle.columns)] = True
        self.tests = (tests & self.askable)[tests @ self.askable]
        # Products with `tests` would be slow for wide tables, so columns are looked up by test.
        self._numbers, self._members = np.nonzero(self.tests)
        self._starts = np.flatnonzero(np.diff(self._numbers, prepend=-1))
        shared = np.array([self.tests_with(self._mask(each)) for each in costs.bundles], dtype=bool)
        shared = shared.reshape(len(costs.bundles), len(self.tests))
        self.sharing = shared[shared.sum(axis=1) > 1]

    def columns_of(self, tests: np.ndarray) -> np.ndarray:
        """From masks of tests to masks of their columns."""
        columns = np.zeros((*tests.shape[:-1], len(self.columns)), dtype=bool)
        columns[..., self._members] = tests[..., self._numbers]
        return columns

    def tests_with(self, columns: np.ndarray) -> np.ndarray:
        """From masks of columns to masks of the tests that have any of them."""
        return np.asarray(
            np.logical_or.reduceat(columns[..., self._members], self._starts, axis=-1)
        )

    def name(self, tests: np.ndarray) -> str:
        """The name that the costs give to a mask of tests, or else their columns' joined by +."""
        columns = self.columns_of(tests)
        for name, members in self.costs.names.items():
            if (self._mask(members) & self.askable == columns).all():
                return name
        if tests.sum() > 1:
            return " + ".join(map(self.name, np.diag(tests)[tests]))
        return " + ".join(self.columns[j] for j in np.flatnonzero(columns))

    def names(self, orders: np.ndarray) -> pl.Series:
        """The name of each row of a mask of tests, and null for none."""
        keys = [order.tobytes() for order in orders]
        distinct = dict(zip(keys, orders, strict=True))
        names = {key: self.name(order) for key, order in distinct.items() if order.any()}
        return pl.Series([names.get(key) for key in keys], dtype=pl.String)

    def cases(self, values: np.ndarray, empty: np.ndarray, ids: pl.Series | None) -> "Cases":
        """The records with these values, whose `empty` cells were asked in vain."""
        if ids is None and (self.costs.cells or self.costs.contacts.keys() - {OTHERS}):
            raise AskwiseError(
                "The costs name records by their IDs.", Option("To name that column", "id_column")
            )
        offers = Offers(self.costs, self.columns, None if ids is None else id_text(ids))
        return Cases(
            self, offers, np.arange(len(values)), values, empty, self.unasked(values, empty)
        )

    def unasked(self, values: np.ndarray, empty: np.ndarray) -> np.ndarray:
        """Mask of the gaps that a test could still fill."""
        skipped = inapplicable(self.model.origin_.rules, self.model.encoder_.columns, values)
        return np.asarray(np.isnan(values) & self.askable & ~empty & ~skipped)

    def _mask(self, names: Sequence[str]) -> np.ndarray:
        wanted = set(names)
        return np.array([name in wanted for name in self.columns])


@dataclass(frozen=True)
class Cases:
    """Some records of a batch. The matrices have shape (n_rows, n_columns).

    Attributes:
        menu: What can be ordered.
        offers: The batch's prices.
        rows: The records' positions in the batch.
        values: The model's value matrix.
        empty: The gaps that were asked and came back empty.
        unasked: The gaps that can still be ordered.
    """

    menu: Menu
    offers: Offers
    rows: np.ndarray
    values: np.ndarray
    empty: np.ndarray
    unasked: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: np.ndarray) -> Self:
        parts = {name: getattr(self, name)[some] for name in ("rows", "values", "empty", "unasked")}
        return replace(self, **parts)

    @property
    def open_tests(self) -> np.ndarray:
        """Mask of the tests that each record can still have, shape (n_rows, n_tests)."""
        return self.menu.tests_with(self.unasked)

    def cells(self, tests: np.ndarray) -> np.ndarray:
        """The gaps that a mask of tests would fill."""
        return np.asarray(self.unasked & self.menu.columns_of(tests))

    def price(self, cells: np.ndarray) -> np.ndarray:
        """The price of one order of `cells`. A finished test has paid the costs that it shares."""
        paid = (self.empty | ~np.isnan(self.values)) & self.menu.columns_of(~self.open_tests)
        again = self.offers.contact(self.rows) * (paid.any(axis=1) & cells.any(axis=1))
        return np.asarray((self.offers.extra(cells, paid, self.rows) + again).round(10))

    def record(self, some: np.ndarray, cells: np.ndarray, results: np.ndarray) -> None:
        """Take the results of ordering `cells` for some records. NaN came back empty."""
        self.values[some] = np.where(cells, results, self.values[some])
        self.empty[some] |= cells & np.isnan(results)
        self.unasked[some] = self.menu.unasked(self.values[some], self.empty[some])


def askable_columns(model: TableModel, ask: Sequence[str] | None) -> list[str]:
    """What an `ask=` argument stands for."""
    names = model.encoder_.names
    if ask is None:
        return [name for name in model.origin_.ask or names if name in names]
    return list(require_names(several(ask), names).values())


def given_costs(model: TableModel, costs: Any, id_column: str | None) -> Costs:
    """What a `costs=` argument stands for."""
    if costs is None and model.origin_.costs is not None:
        return Costs.from_dict(model.origin_.costs)
    return read_costs(costs, model.encoder_.inputs, id_column or model.origin_.id_column)
