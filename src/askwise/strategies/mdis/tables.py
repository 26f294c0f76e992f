"""A user's table, labels and costs as the state that a campaign would hand to a strategy."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from askwise.data import Encoder, check_classes, read_labels, require_names, to_polars
from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.models.base import fit_encoder, seed_from
from askwise.models.inputs import reads_tables


def encoder_for(estimator: Any, table: Any, schema: Any) -> Encoder:
    """An estimator that picks its own columns gets them all, also those that look like IDs."""
    frame = to_polars(table)
    if reads_tables(estimator):
        return Encoder.fit(frame, schema, keep=frame.columns)
    return fit_encoder(frame, schema)


def read_state(
    table: Any, labels: Any, k: int, costs: Any, encoder: Encoder, random_state: Any
) -> tuple[State, np.ndarray]:
    """The state of the labelled rows, and a mask of those rows. Every gap can be bought."""
    if not is_count(k):
        raise AskwiseError(f"k must be a whole number above 0; got {k!r}.")
    X = encoder.transform(table)
    classes, y = _labels(labels, len(X))
    gaps = np.isnan(X) & (y >= 0)[:, None]
    cost = np.ones(len(X)) if costs is None else _row_costs(costs, gaps, encoder)
    labelled = y >= 0
    if not labelled.all():
        X, y, gaps, cost = X[labelled], y[labelled], gaps[labelled], cost[labelled]
    state = State(
        X=X,
        y=y,
        n_classes=len(classes),
        layout=encoder.layout,
        open=gaps,
        complete=~gaps.any(axis=1),
        cost=cost,
        X_first=X,
        open_first=gaps,
        cost_first=cost,
        k=k,
        rng=np.random.default_rng(seed_from(random_state)),
        encoder=encoder,
        classes=classes,
    )
    return state, labelled


def is_count(number: Any) -> bool:
    return isinstance(number, Integral) and int(number) > 0


def _labels(labels: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    if np.shape(labels) != (n_rows,):
        raise AskwiseError(
            f"y must hold one label for each of the {n_rows:,} rows; "
            f"its shape is {np.shape(labels)}."
        )
    classes, y = read_labels(labels)
    check_classes("y", classes, y)
    return classes, y


def _row_costs(costs: Any, gaps: np.ndarray, encoder: Encoder) -> np.ndarray:
    """The summed price of each row's gaps."""
    prices = np.broadcast_to(_cell_prices(costs, len(gaps), encoder), gaps.shape)
    wrong = gaps & ~(np.isfinite(prices) & (prices > 0))
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise AskwiseError(
            f"Row {row + 1}, column {encoder.names[column]!r} is a gap and costs "
            f"{prices[row, column]}. Give every gap a finite cost above 0."
        )
    return np.asarray(np.sum(prices, axis=1, where=gaps))


def _cell_prices(costs: Any, n_rows: int, encoder: Encoder) -> np.ndarray:
    by_name = _named_prices(costs, encoder.inputs)
    shape = (n_rows, len(encoder.inputs))
    try:
        if by_name:
            columns = (by_name.get(name, np.nan) for name in encoder.inputs)
            costs = np.stack(np.broadcast_arrays(*columns), axis=-1)
        prices = np.broadcast_to(np.asarray(costs, dtype=float), shape)
    except (TypeError, ValueError):
        raise AskwiseError(
            f"costs must be one number, one for each of the {shape[1]} columns, "
            f"or one per cell in the shape {shape}."
        ) from None
    return prices[:, [encoder.inputs.index(name) for name in encoder.names]]


def _named_prices(costs: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """Each column's prices, from a dict, or from a series or frame that uses the table's names."""
    keys = list(costs.keys() if hasattr(costs, "keys") else getattr(costs, "columns", ()))
    if not isinstance(costs, Mapping) and set(map(str, keys)).isdisjoint(names):
        return {}
    found = require_names([str(key) for key in keys], names)
    return {found[str(key)]: costs[key] for key in keys}
