"""The margin of every row with every donor's values in its gaps, by the quickest exact route.

The decision of a linear model or a kernel machine splits into a part from the row's known values
and a part from the donor's, so no filled-in row is built for them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC

from askwise.models.inputs import Numbers
from askwise.strategies.mdis.classifier import Classifier
from askwise.strategies.mdis.donors import Block, near_rounding_edge, runs

_TILE = 2**17  # kernel values at a time, so that they stay in the processor's cache
_SINGLE_PRECISION_ERROR = 5e-5  # the most that is accepted before changing to double

Tiles = list[slice] | list[np.ndarray]
# Exact types only: a subclass may decide in its own way.
_LINEAR = LogisticRegression, LinearSVC, RidgeClassifier, SGDClassifier, LinearDiscriminantAnalysis
# Scaling a column at a time gives the same before and after values are swapped.
_SCALERS = StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler
_SUBSTITUTED_CELLS = 2**20  # at a time


@dataclass(frozen=True)
class Parts:
    """A block of rows and their donors, in the columns that the model sees."""

    rows: np.ndarray
    gaps: np.ndarray
    donors: np.ndarray
    pairs: np.ndarray

    @property
    def known(self) -> np.ndarray:
        return np.where(self.gaps, 0.0, self.rows)


class Shortcut(ABC):
    """Built from a fitted model, and a way to get the rows that it was fitted on."""

    error = 0.0  # how far a margin may be off, where that is more than double precision

    def __init__(self, model: Any, training: Callable[[], np.ndarray]) -> None:
        self.model = model

    @abstractmethod
    def margins(self, parts: Parts, contrasts: np.ndarray) -> np.ndarray:
        """The smallest lead over any rival class, for each pair of row and donor."""

    def _intercepts(self, contrasts: np.ndarray) -> np.ndarray:
        return np.asarray(np.broadcast_to(self.model.intercept_, len(contrasts)) @ contrasts)


class Linear(Shortcut):
    """Per rival class, one product: (gap mask x weights) times the donors' transpose."""

    def margins(self, parts: Parts, contrasts: np.ndarray) -> np.ndarray:
        weights = contrasts.T @ np.atleast_2d(self.model.coef_)
        from_known = weights @ parts.known.T + self._intercepts(contrasts)[:, None]
        leads = (
            (parts.gaps * rival) @ parts.donors.T + known[:, None]
            for rival, known in zip(weights, from_known, strict=True)
        )
        return np.asarray(reduce(np.minimum, leads)[parts.pairs])


class _KernelMachine(Shortcut):
    def __init__(self, model: Any, training: Callable[[], np.ndarray]) -> None:
        super().__init__(model, training)
        self.gamma = _gamma(model, training)
        self.weights = _pairwise_weights(model)

    def _patterns(self, parts: Parts) -> Iterator[tuple[slice, Tiles]]:
        """The rows that share each gap pattern, and their donors' positions in tiles."""
        size = max(32, _TILE // len(self.weights))
        for rows in runs(parts.gaps):
            donors = parts.pairs[rows.start].nonzero()[0]
            starts = range(0, len(donors), size)
            if donors[-1] == len(donors) - 1:  # the usual case, in which nothing need be copied
                yield rows, [slice(start, min(start + size, len(donors))) for start in starts]
            else:
                yield rows, [donors[start : start + size] for start in starts]


class Polynomial(_KernelMachine):
    """The inner product is a known part plus a missing part, which a gap pattern shares."""

    def margins(self, parts: Parts, contrasts: np.ndarray) -> np.ndarray:
        vectors = self.gamma * self.model.support_vectors_.T
        from_known = parts.known @ vectors + self.model.coef0
        weights, intercepts = self.weights @ contrasts, self._intercepts(contrasts)
        margins = []
        for rows, tiles in self._patterns(parts):
            gaps, by_tile = parts.gaps[rows.start], []
            for tile in tiles:
                from_donors = parts.donors[tile][:, gaps] @ vectors[gaps]
                leads = [self._power(from_donors + known) @ weights for known in from_known[rows]]
                by_tile.append(np.min(leads + intercepts, axis=2))
            margins.append(np.hstack(by_tile).ravel())
        return np.concatenate(margins)

    def _power(self, base: np.ndarray) -> np.ndarray:
        # Repeated multiplication is several times quicker than NumPy's power.
        result = np.ones_like(base)
        for _ in range(self.model.degree):
            result *= base
        return result


class Radial(_KernelMachine):
    """The kernel is a known factor times a missing factor, which a gap pattern shares.

    The exponential takes most of the time, and is six times quicker in single precision.
    """

    def __init__(self, model: Any, training: Callable[[], np.ndarray]) -> None:
        super().__init__(model, training)
        self.centre = model.support_vectors_.mean(axis=0)
        # Vectors come sorted by class. Dealing the classes in turn keeps running sums small.
        order = np.argsort(np.concatenate([np.linspace(0, 1, n) for n in model.n_support_]))
        self.weights = self.weights[order]
        self.vectors = self._placed(model.support_vectors_[order]).T.copy()
        # Each kernel value's rounding error grows with the squares that cancel in its exponent.
        sizes = self.weights * (2 + np.sum(self.vectors**2, axis=0))[:, None]
        roundings = float(np.linalg.norm(sizes, axis=0).max())
        single = roundings * np.finfo(np.float32).eps <= _SINGLE_PRECISION_ERROR
        self.dtype = np.float32 if single else np.float64
        self.error = roundings * float(np.finfo(self.dtype).eps)

    def margins(self, parts: Parts, contrasts: np.ndarray) -> np.ndarray:
        weights = (self.weights @ contrasts).T.astype(self.dtype)[:, None]
        known, leads = self._known_factors(parts), []
        for rows, donors, vectors, tiles in self._exponent_factors(parts):
            mixed, by_tile = (weights * known[rows]).reshape(-1, known.shape[1]), []
            for tile in tiles:
                exponents = vectors.T @ donors[:, tile]
                by_tile.append(mixed @ np.exp(exponents, out=exponents))
            leads.append(np.concatenate(by_tile, axis=1).reshape(len(weights), -1))
        return np.asarray((np.hstack(leads) + self._intercepts(contrasts)[:, None]).min(axis=0))

    def _placed(self, Z: np.ndarray) -> np.ndarray:
        """Centred, and scaled so that the kernel is exp(-squared distance)."""
        return np.asarray((Z - self.centre) * np.sqrt(self.gamma))

    def _known_factors(self, parts: Parts) -> np.ndarray:
        rows = np.where(parts.gaps, 0.0, self._placed(parts.rows))
        squares = np.sum(rows**2, axis=1)[:, None] + ~parts.gaps @ self.vectors**2
        return np.asarray(
            np.exp(np.minimum(2 * rows @ self.vectors - squares, 0), dtype=self.dtype)
        )

    def _exponent_factors(
        self, parts: Parts
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray, Tiles]]:
        """Per gap pattern, two matrices whose product is -|donor - vector|^2 over the gaps.

        That is 2 d.v - |d|^2 - |v|^2: two extra rows hold the squares.
        """
        placed = self._placed(parts.donors).T
        donor_squares, vector_squares = parts.gaps @ placed**2, parts.gaps @ self.vectors**2
        donors = np.vstack([2 * placed, -np.ones((2, placed.shape[1]))], dtype=self.dtype)
        vectors = np.vstack([self.vectors, -np.ones((2, len(self.weights)))], dtype=self.dtype)
        used = np.hstack([parts.gaps, np.ones((len(parts.gaps), 2), dtype=bool)])
        for rows, tiles in self._patterns(parts):
            donors[-2], vectors[-1] = donor_squares[rows.start], vector_squares[rows.start]
            columns = used[rows.start].nonzero()[0]
            yield rows, donors.take(columns, axis=0), vectors.take(columns, axis=0), tiles


def _gamma(model: Any, training: Callable[[], np.ndarray]) -> float:
    """What "scale" and "auto" stood for; scikit-learn keeps the fitted value private."""
    if model.gamma == "auto":
        return float(1 / model.n_features_in_)
    if model.gamma == "scale":
        variance = training().var()
        return float(1 / (model.n_features_in_ * variance)) if variance else 1.0
    return float(model.gamma)


def _pairwise_weights(model: Any) -> np.ndarray:
    """Each support vector's weight in each one-against-one decision."""
    n_classes = len(model.classes_)
    owner = np.repeat(np.arange(n_classes), model.n_support_)[:, None]
    first, second = np.triu_indices(n_classes, 1)
    dual = model.dual_coef_.T
    return np.asarray(dual[:, second - 1] * (owner == first) + dual[:, first] * (owner == second))


def donor_margins(classifier: Classifier) -> Callable[[Block], np.ndarray]:
    """A function that gives a block's margins, one for each pair of row and donor."""
    model, numbers = classifier.model, classifier.adapter.inputs
    *scalers, last = [step for _, step in model.steps] if type(model) is Pipeline else [model]
    kind = _shortcut_for(last)
    scaled_only = all(type(scaler) in _SCALERS for scaler in scalers)
    if kind is None or not scaled_only or not isinstance(numbers, Numbers):
        return partial(substitute, classifier)

    def seen_by_model(X: np.ndarray) -> np.ndarray:
        Z = numbers(X)
        for scaler in scalers:
            Z = scaler.transform(Z)
        return np.asarray(Z)

    shortcut = kind(last, lambda: seen_by_model(classifier.training))

    def quick_margins(block: Block) -> np.ndarray:
        gaps = block.gaps.take(numbers.one_hot.source, axis=1)
        parts = Parts(seen_by_model(block.X), gaps, seen_by_model(block.donors), block.pairs)
        margins = shortcut.margins(parts, classifier.contrasts(block.label))
        if shortcut.error:
            doubtful = near_rounding_edge(margins, shortcut.error)
            margins[doubtful] = substitute(classifier, block, doubtful)
        return margins

    return quick_margins


def substitute(
    classifier: Classifier, block: Block, which: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Margins found by filling in the rows and asking the model, for all pairs or for some."""
    pairs = np.flatnonzero(block.pairs)[which]
    margins = np.empty(len(pairs))
    step = max(1, _SUBSTITUTED_CELLS // classifier.adapter.inputs.width)
    for start in range(0, len(pairs), step):
        rows, donors = np.divmod(pairs[start : start + step], len(block.donors))
        filled = np.where(block.gaps[rows], block.donors[donors], block.X[rows])
        margins[start : start + step] = classifier.margins(filled, block.label)
    return margins


def _shortcut_for(model: Any) -> type[Shortcut] | None:
    if type(model) in (SVC, NuSVC):
        return {"linear": Linear, "poly": Polynomial, "rbf": Radial}.get(model.kernel)
    return Linear if type(model) in _LINEAR else None
