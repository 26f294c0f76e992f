"""What can be bought of a table, and at what price."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from askwise.data.costs import OTHERS, Costs
from askwise.data.ids import find


@dataclass(frozen=True)
class Bundle:
    """The least that is worth ordering apart: one column, or the columns that one price covers.

    Attributes:
        name: The name that the costs give it, or else its columns' names joined by " + ".
        columns: The positions of its features.
    """

    name: str
    columns: tuple[int, ...]


class Offers:
    """The prices of records, bundles and cells, laid out for one table.

    Args:
        costs: The prices as the user gave them.
        names: The table's features.
        ids: The table's IDs as text, for the prices of single records.

    Example:
        >>> costs = Costs(record=5, columns={"ecg": 20}, bundles={("hdl", "ldl"): 8})
        >>> offers = Offers(costs, ["hdl", "ldl", "ecg"])
        >>> [bundle.name for bundle in offers.bundles]
        ['hdl + ldl', 'ecg']
        >>> offers.price(np.array([[True, True, False], [True, False, True]])).tolist()
        [13.0, 33.0]
    """

    def __init__(self, costs: Costs, names: Sequence[str], ids: pl.Series | None = None) -> None:
        self.costs, self.names = costs, list(names)
        position = {name: j for j, name in enumerate(names)}
        self._shared = [
            ([position[name] for name in bundle if name in position], price)
            for bundle, price in costs.bundles.items()
        ]
        self._columns = np.full(len(names), costs.columns.get(OTHERS, 0.0))
        for members, _ in self._shared:
            self._columns[members] = 0.0
        for name in position.keys() & costs.columns.keys():
            self._columns[position[name]] = costs.columns[name]
        self._contact = costs.contacts.get(OTHERS, 0.0)
        # The prices of single records: a column (None for the contact), its rows, and surcharges.
        self._own: list[tuple[int | None, np.ndarray, np.ndarray]] = []
        if ids is not None:
            self._add_own(None, ids, {k: p for k, p in costs.contacts.items() if k != OTHERS})
            by_column: dict[str, dict[str, float]] = {}
            for (record_id, name), price in costs.cells.items():
                by_column.setdefault(name, {})[record_id] = price
            for name in filter(position.__contains__, by_column):
                self._add_own(position[name], ids, by_column[name])

    @cached_property
    def bundles(self) -> tuple[Bundle, ...]:
        """Every feature in exactly one bundle, in the table's order.

        Columns that share a price and have none of their own come together. A column with a price
        of its own stands alone, even if it shares a cost such as a blood draw.
        """
        priced = {j for j, _, _ in self._own} | set(np.flatnonzero(self._columns).tolist())
        together: dict[object, list[int]] = {}
        for j in range(len(self.names)):
            shared = tuple(at for at, (members, _) in enumerate(self._shared) if j in members)
            together.setdefault(shared if shared and j not in priced else j, []).append(j)
        return tuple(Bundle(self._name(columns), tuple(columns)) for columns in together.values())

    def bundles_with(self, columns: np.ndarray) -> list[Bundle]:
        """The bundles that hold any feature of this mask."""
        return [bundle for bundle in self.bundles if columns[list(bundle.columns)].any()]

    @property
    def by_column(self) -> bool:
        """Whether a record's price depends on which of its columns are asked."""
        return bool(
            self._columns.any() or self._shared or any(j is not None for j, *_ in self._own)
        )

    def price(self, cells: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """What asking these cells costs for each row. The contact and shared costs count once.

        Args:
            cells: A mask of shape (n_rows, n_features).
            rows: The position of each of its rows in the table. By default 0, 1, ...
        """
        contacted = cells.any(axis=1)
        total = np.einsum("ij,j->i", cells, self._columns) + self._contact * contacted
        for members, price in self._shared:
            total += price * cells[:, members].any(axis=1)
        rows = np.arange(len(cells)) if rows is None else rows
        for j, owners, surcharges in self._own:
            asked = contacted if j is None else cells[:, j]
            total += asked * _surcharge(owners, surcharges, rows)
        return np.asarray(total.round(10).clip(min=0))

    def contact(self, rows: np.ndarray) -> np.ndarray:
        """The price of contacting each of the table's `rows`."""
        total = np.full(len(rows), self._contact)
        for j, owners, surcharges in self._own:
            if j is None:
                total += _surcharge(owners, surcharges, rows)
        return total

    def extra(
        self, cells: np.ndarray, paid: np.ndarray, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """What `cells` add to each row's bill, where the cells `paid` are on it already."""
        return np.asarray(self.price(paid | cells, rows) - self.price(paid, rows))

    def _name(self, columns: list[int]) -> str:
        own = [self.names[j] for j in columns]
        for name, members in self.costs.names.items():
            if set(members).intersection(self.names) == set(own):
                return name
        return " + ".join(own)

    def _add_own(self, j: int | None, ids: pl.Series, prices: dict[str, float]) -> None:
        if not prices:
            return
        rows = find(ids, pl.Series(list(prices)))
        usual = self._contact if j is None else self._columns[j]
        order = np.argsort(rows)
        self._own.append((j, rows[order], np.array(list(prices.values()))[order] - usual))


def _surcharge(owners: np.ndarray, surcharges: np.ndarray, rows: np.ndarray) -> np.ndarray:
    at = np.searchsorted(owners, rows).clip(max=len(owners) - 1)
    return np.asarray(surcharges[at] * (owners[at] == rows))
