"""What asking a set of cells costs."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from askwise.data.costs import OTHERS, Costs
from askwise.data.ids import find


class Prices:
    """`costs` laid out for the feature columns `names` and, if given, the records `ids` (text)."""

    def __init__(self, costs: Costs, names: Sequence[str], ids: pl.Series | None = None) -> None:
        position = {name: j for j, name in enumerate(names)}
        self._bundles = [
            ([position[name] for name in bundle if name in position], price)
            for bundle, price in costs.bundles.items()
        ]
        self._columns = np.full(len(names), costs.columns.get(OTHERS, 0.0))
        for members, _ in self._bundles:
            self._columns[members] = 0.0
        for name in position.keys() & costs.columns.keys():
            self._columns[position[name]] = costs.columns[name]
        self._contact = costs.contacts.get(OTHERS, 0.0)
        # Each record's own prices, as pairs of a column (None for the contact) and a surcharge.
        self._own: list[tuple[int | None, np.ndarray, np.ndarray]] = []
        if ids is not None:
            self._add_own(None, ids, {k: p for k, p in costs.contacts.items() if k != OTHERS})
            by_column: dict[str, dict[str, float]] = {}
            for (record_id, name), price in costs.cells.items():
                by_column.setdefault(name, {})[record_id] = price
            for name in filter(position.__contains__, by_column):
                self._add_own(position[name], ids, by_column[name])

    def of(self, cells: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """The price per row of the mask `cells`, whose rows are the table's `rows`, or all."""
        contacted = cells.any(axis=1)
        total = np.einsum("ij,j->i", cells, self._columns) + self._contact * contacted
        for members, price in self._bundles:
            total += price * cells[:, members].any(axis=1)
        rows = np.arange(len(cells)) if rows is None else rows
        for j, owners, surcharges in self._own:
            at = np.searchsorted(owners, rows).clip(max=len(owners) - 1)
            asked = contacted if j is None else cells[:, j]
            total += surcharges[at] * (asked & (owners[at] == rows))
        return np.asarray(total.round(10).clip(min=0))

    def _add_own(self, j: int | None, ids: pl.Series, prices: dict[str, float]) -> None:
        if not prices:
            return
        rows = find(ids, pl.Series(list(prices)))
        usual = self._contact if j is None else self._columns[j]
        order = np.argsort(rows)
        self._own.append((j, rows[order], np.array(list(prices.values()))[order] - usual))
