"""What the paper's strategies share: a classifier fitted on the complete rows, and a cold start."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from askwise.data import Encoder, Target, read_target, require_names, to_polars
from askwise.design.sampling import pick
from askwise.design.state import State
from askwise.errors import AskwiseError
from askwise.models.base import fit_encoder, seed_from
from askwise.models.capabilities import reads_tables
from askwise.notices import Option, notify, receiving
from askwise.strategies.mdis.classifier import Classifier, adapter_for, resolve_estimator
from askwise.text import listed

_FEW_ROWS = 10  # of a class: with fewer, an estimator that fails may only need more


class _ColdStart(Exception):
    """The strategy has nothing to go on yet."""


@dataclass
class RowStrategy(ABC):
    """A strategy that values rows with the help of a classifier fitted on the complete ones.

    Attributes:
        estimator: "logistic" or "svm", which get standardised inputs, or any scikit-learn
            classifier or pipeline, which gets the numbers as they are. Copies of it are fitted.
        schema: How `score_rows` and `select` read a table. A campaign uses its own.
        random_state: Their seed. A campaign uses its own.
    """

    name: ClassVar[str]

    estimator: Any = "logistic"
    _: KW_ONLY
    schema: Any = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        resolve_estimator(self.estimator)

    @abstractmethod
    def _values(self, state: State, classifier: Classifier, rows: np.ndarray) -> np.ndarray:
        """A value per row of the table. Only those in the mask `rows` are used."""

    def score_rows(self, X: Any, y: Any, k: int = 10, costs: Any = None) -> np.ndarray:
        """One score per row; NaN for a row that is complete, has no label or must wait for a donor.

        Args:
            X: An array with NaN for gaps, or a pandas or polars frame.
            y: The rows' labels.
            k: How many rows the round will take.
            costs: The price of a cell: one number, one per column (a sequence, or a dict or
                series by name), or one per cell (an array, or a frame by name).

        Returns:
            The scores, shape (n_rows,).
        """
        state, labelled = self._read(X, y, k, costs)
        scores = np.full(len(labelled), np.nan)
        scores[labelled] = self.utilities(state)
        return scores

    def select(self, X: Any, y: Any, k: int = 10, costs: Any = None) -> np.ndarray:
        """The positions of the `k` best rows, best first, or of all eligible rows if fewer."""
        state, labelled = self._read(X, y, k, costs)
        return np.flatnonzero(labelled)[pick(self.utilities(state), state, rows=k).chosen]

    def utilities(self, state: State) -> np.ndarray:
        if state.target.numeric:
            raise AskwiseError(
                f"The strategy {self.name!r} needs classes, and the target is a number.",
                Option("To plan for a number", "strategy", "surprise"),
                code="needs-classes",
            )
        if not state.eligible.any():
            return np.full(len(state.y), np.nan)
        try:
            # Notices and this warning would speak of the few rows fitted on, or of made-up rows.
            with receiving(lambda notice: None), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                classifier = self._fit(state)
                values = self._known_class_values(state, classifier)
        except _ColdStart as reason:
            self._notify(f"takes a random batch, stratified by class: {reason}")
            return _stratified(state)
        if (unseen := state.eligible & ~classifier.known[state.y]).any():
            names = listed(state.target.classes[np.unique(state.y[unseen])].tolist())
            self._notify(f"first takes a random row of each class with no complete row: {names}.")
            _put_one_of_each_first(values, unseen, state)
        return values

    def _read(self, X: Any, y: Any, k: int, costs: Any) -> tuple[State, np.ndarray]:
        encoder = encoder_for(resolve_estimator(self.estimator), X, self.schema)
        return read_state(X, y, k, costs, encoder, self.random_state)

    def _fit(self, state: State) -> Classifier:
        X, y = state.X[state.complete], state.y[state.complete]
        counts = np.unique(y, return_counts=True)[1]
        if len(counts) < 2:
            raise _ColdStart("it needs complete rows of two classes to fit a classifier.")
        adapter = adapter_for(self.estimator, state)
        try:
            classifier = Classifier.fit(adapter, X, y)
            if counts.min() < _FEW_ROWS:
                classifier.margins(X[:1], y[0])  # nearest neighbours complain only now
        except ValueError as error:
            # scikit-learn's error for a bad parameter is a TypeError as well.
            if counts.min() >= _FEW_ROWS or isinstance(error, TypeError):
                raise
            raise _ColdStart(
                f"its estimator fails on {len(y):,} complete rows ({error})."
            ) from None
        return classifier

    def _known_class_values(self, state: State, classifier: Classifier) -> np.ndarray:
        rows = state.eligible & classifier.known[state.y]
        if not rows.any():
            return np.full(len(rows), np.nan)
        values = np.where(rows, self._values(state, classifier, rows), np.nan)
        if np.isnan(values).all():
            raise _ColdStart("no row has a donor, a row that holds all the values that it lacks.")
        return values

    def _notify(self, message: str) -> None:
        notify("cold-start", f"The strategy {self.name!r} {message}")


def per_cost(values: np.ndarray, state: State) -> np.ndarray:
    """Values per unit of cost. Among free rows, which come first, the values decide."""
    return np.asarray(values / np.maximum(state.cost, 1e-12))


def require_cap(name: str, cap: Any) -> None:
    if cap is not None and not is_count(cap):
        raise AskwiseError(f"{name} must be a whole number above 0, or None; got {cap!r}.")


def _stratified(state: State) -> np.ndarray:
    """A random order in which every class gets its share of the complete rows, and one at once."""
    values = np.full(len(state.y), np.nan)
    for label in np.unique(state.y[state.eligible]):
        own = state.y == label
        rows = state.rng.permutation(np.flatnonzero(own & state.eligible))
        done = np.count_nonzero(own & state.complete) + np.arange(len(rows))
        values[rows] = 1 - done / np.count_nonzero(own)
    return values


def _put_one_of_each_first(values: np.ndarray, unseen: np.ndarray, state: State) -> None:
    """A class that the classifier has not seen always loses, so no score would ever pick it."""
    values[unseen] = 0.0
    rows = state.rng.permutation(np.flatnonzero(unseen))
    firsts = rows[np.unique(state.y[rows], return_index=True)[1]]
    values[firsts] = max(1.0, np.nextafter(np.nanmax(values), np.inf))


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
    target, y = _labels(labels, len(X))
    gaps = np.isnan(X) & (y >= 0)[:, None]
    cost = np.ones(len(X)) if costs is None else _row_costs(costs, gaps, encoder)
    labelled = y >= 0
    if not labelled.all():
        X, y, gaps, cost = X[labelled], y[labelled], gaps[labelled], cost[labelled]
    rng = np.random.default_rng(seed_from(random_state))
    state = State.of(
        X, y, target, encoder.layout, open=gaps, cost=cost, k=k, rng=rng, encoder=encoder
    )
    return state, labelled


def is_count(number: Any) -> bool:
    return isinstance(number, Integral) and int(number) > 0


def _labels(labels: Any, n_rows: int) -> tuple[Target, np.ndarray]:
    if np.shape(labels) != (n_rows,):
        raise AskwiseError(
            f"y must hold one label for each of the {n_rows:,} rows; "
            f"its shape is {np.shape(labels)}."
        )
    target, y = read_target(labels, task="classification")
    target.check("y", y)
    return target, y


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
