"""Getting the results of orders from a function of the user's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from askwise.data import Notation, Schema, match_names, to_polars
from askwise.errors import AskwiseError, CellError
from askwise.serving.decisions.cases import Menu
from askwise.serving.matching import Diagnostics, Matcher
from askwise.serving.records import Records
from askwise.text import listed


@dataclass(frozen=True)
class Order:
    """One test for one record, as `Policy.run` hands it to `fetch`.

    Attributes:
        row: The record's position in the table.
        id: Its ID, or None if the table has none.
        test: The name of the test.
        columns: The columns to fill.
        cost: The price of this order.

    Example:
        >>> results = {"P07": {"hdl": 1.1, "ldl": 3.4, "glucose": 5.2}}
        >>> def fetch(order):
        ...     return {name: results[order.id][name] for name in order.columns}
        >>> fetch(Order(0, "P07", "lipids", ("hdl", "ldl"), 8.0))
        {'hdl': 1.1, 'ldl': 3.4}
    """

    row: int
    id: Any
    test: str
    columns: tuple[str, ...]
    cost: float


class Fetcher:
    """Calls `fetch` for each order and reads its results. Inside `with`, an error keeps them."""

    def __init__(
        self, fetch: Callable[[Order], Any], menu: Menu, records: Records, ids: pl.Series | None
    ) -> None:
        self.fetch, self.menu, self.ids = fetch, menu, ids
        self.schema = Schema(
            missing=records.missing, decimal=records.decimal, date_order=records.date_order
        )
        self.matcher = Matcher.of(menu.model, None, True, self.schema)
        self.diagnostics = Diagnostics()
        self.fetched: list[tuple[Order, Any]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.diagnostics.dropped.warn()
        else:
            error.fetched = self.fetched  # type: ignore[attr-defined]
            error.add_note("The orders so far and their results are in this error's `fetched`.")

    def __call__(
        self, rows: np.ndarray, tests: np.ndarray, cells: np.ndarray, prices: np.ndarray
    ) -> np.ndarray:
        names, values = np.array(self.menu.columns, dtype=object), np.empty(cells.shape)
        for at, (row, test) in enumerate(zip(rows.tolist(), self.menu.names(tests), strict=True)):
            record_id = None if self.ids is None else self.ids[row]
            order = Order(row, record_id, test, tuple(names[cells[at]]), float(prices[at]))
            self.fetched.append((order, self.fetch(order)))
            # Each result is read at once, so that a faulty one stops further spending.
            values[at] = self._read(*self.fetched[-1])
        return values

    def _read(self, order: Order, result: Any) -> np.ndarray:
        whose = f"row {order.row + 1}" if order.id is None else repr(order.id)
        place = f"The result of {order.test!r} for {whose}"
        if hasattr(result, "items") and not isinstance(result, Mapping):
            result = dict(result.items())
        if result is not None and not isinstance(result, Mapping):
            if len(order.columns) > 1 or np.ndim(result):
                raise AskwiseError(f"It must be a dict of {listed(order.columns)}.", place=place)
            result = {order.columns[0]: result}
        found = match_names(order.columns, list(result or ()))
        if result and not found:
            raise AskwiseError(f"It has none of the columns {listed(order.columns)}.", place=place)
        cells = {name: result[found[name]] if name in found else None for name in order.columns}
        try:
            notation = Notation.given(self.schema)
            batch = self.matcher.batch(to_polars([cells]), self.diagnostics, notation)
        except CellError as error:
            raise AskwiseError(error.problem, place=place) from None
        return np.asarray(batch.values[0])
