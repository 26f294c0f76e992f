"""The kinds of member: Gaussian, small networks, and clones of a scikit-learn classifier.

A built-in member is a linear map, or a network that starts with one. Logistic ones are built in
too, and have a module of their own.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from askwise.data import Layout, Target
from askwise.models import perceptron
from askwise.models.adapter import Adapter, Fitted
from askwise.models.learnpp.batches import Batch, as_outputs

Layers = list[np.ndarray]  # each is outputs by inputs, with the intercept as the first input

_BLOCK_CELLS = 250_000  # of the first layer's outputs, which should stay in the cache
RIDGE = 1e-4  # added to each variance, so that constant and duplicated columns do no harm
_TINY = 1e-9
HIDDEN_UNITS = 16
STEPS = 150
ROWS_PER_STEP = 32
LEARNING_RATE = 0.1
_CLONE_BLOCK_CELLS = 8_000_000  # of scores; large, because every block costs a call per member
_LEAST_PROBABILITY = 1e-12


class BuiltIn(ABC):
    """A kind of member that is fitted a whole batch at a time."""

    standardise = True
    takes_offsets = True

    @abstractmethod
    def train(self, batch: Batch) -> Layers:
        """The members' layers, stacked."""

    def fit(self, batch: Batch) -> tuple[list[Layers], np.ndarray]:
        """The members and their training accuracies."""
        first, *later = self.train(batch)
        members = [
            [first[member, :, : len(positions)], *(layer[member] for layer in later)]
            for member, positions in enumerate(batch.positions)
        ]
        return members, batch.accuracy(_forward(later, first @ batch.inputs))

    def combine(self, members: list[Layers], positions: list[np.ndarray]) -> "LayeredMembers":
        first, *later = zip(*members, strict=True)
        n_outputs = len(first[0])
        return LayeredMembers(
            weights=np.concatenate([layer.ravel() for layer in first]),
            positions=np.concatenate(positions),
            widths=np.array([len(own) for own in positions]),
            n_outputs=n_outputs,
            later=[np.stack(layer) for layer in later],
        )


@dataclass(frozen=True)
class LayeredMembers:
    """One product serves all first layers: sparse for linear members, stacked for networks."""

    weights: np.ndarray  # the first layers, end to end
    positions: np.ndarray  # the members' inputs, end to end
    widths: np.ndarray  # how many inputs each member has
    n_outputs: int  # of a first layer
    later: list[np.ndarray]  # stacked: members, outputs, inputs

    @property
    def block_rows(self) -> int:
        return max(64, _BLOCK_CELLS // (len(self.widths) * self.n_outputs))

    def scores(self, inputs: np.ndarray, voters: np.ndarray | None) -> np.ndarray:
        """Members, outputs, rows. Scoring every member is quicker than picking out the voters."""
        if self.later:  # a hidden layer has enough outputs to repay gathering its inputs
            weights, positions = self._stacked
            return _forward(self.later, weights @ inputs[positions])
        scores = self._sparse @ inputs[: self._sparse.shape[1]]
        return np.reshape(scores, (len(self.widths), self.n_outputs, -1))

    @cached_property
    def _stacked(self) -> tuple[np.ndarray, np.ndarray]:
        """The first layers and their inputs, padded to one width with weights of zero."""
        used = np.arange(self.widths.max()) < self.widths[:, None]
        positions = np.zeros(used.shape, dtype=np.intp)
        weights = np.zeros((len(used), self.n_outputs, used.shape[1]), np.float32)
        positions[used] = self.positions
        weights[np.broadcast_to(used[:, None], weights.shape)] = self.weights
        return weights, positions

    @cached_property
    def _sparse(self) -> csr_array:
        members = np.split(self.positions, np.cumsum(self.widths)[:-1])
        columns = np.concatenate([own for own in members for _ in range(self.n_outputs)])
        starts = np.r_[0, np.cumsum(np.repeat(self.widths, self.n_outputs))]
        matrix = csr_array((self.weights, columns, starts))
        matrix.check_format(full_check=True)  # a damaged file must not index past an array
        return matrix


def _forward(layers: Layers, values: np.ndarray) -> np.ndarray:
    """The outputs of the later layers. It overwrites `values`."""
    for layer in layers:
        zeros = np.zeros(values.shape[1:], values.dtype)  # NumPy is slower with a plain 0
        values = layer[..., 1:] @ np.maximum(values, zeros, out=values) + layer[..., :1]
    return values


class Gaussian(BuiltIn):
    """Linear discriminants: one mean per class, and one shared covariance."""

    takes_offsets = False

    def train(self, batch: Batch) -> Layers:
        weight = batch.row_shares[:, None]
        features, indicators = batch.inputs[:, 1:], batch.indicators
        by_class = indicators * weight
        shares = by_class.sum(axis=2, keepdims=True) + _TINY
        means = by_class @ features.mT / shares
        spread = (features - means.mT @ indicators) * np.sqrt(weight)
        covariance = spread @ spread.mT + RIDGE * np.eye(features.shape[1])
        slopes = np.linalg.solve(covariance, means.mT).mT
        intercepts = np.log(shares) - np.vecdot(slopes, means)[..., None] / 2
        return [as_outputs(np.concatenate([intercepts, slopes], axis=2)).astype(np.float32)]


class Network(BuiltIn):
    """One small hidden layer."""

    def train(self, batch: Batch) -> Layers:
        rngs = [np.random.default_rng(seed) for seed in batch.seeds]
        layers = _start(batch, rngs)
        perceptron.train(layers, _samples(batch, rngs), STEPS, LEARNING_RATE)
        hidden, output = (
            np.concatenate([biases, weights], axis=1).mT for weights, biases in layers
        )
        return [hidden, as_outputs(output)]


def _start(batch: Batch, rngs: list[np.random.Generator]) -> perceptron.Layers:
    """Each member starts as it would alone, whatever the width of the others."""
    sizes = (batch.inputs.shape[1] - 1, HIDDEN_UNITS, batch.n_classes)
    layers = perceptron.init(np.random.default_rng(0), sizes, (len(rngs),))
    for weights, positions, rng in zip(layers[0][0], batch.positions, rngs, strict=True):
        width = len(positions) - 1
        weights[:width] = perceptron.init(rng, (width, *sizes[1:]))[0][0]
    return layers


def _samples(batch: Batch, rngs: list[np.random.Generator]) -> Iterator[perceptron.Batch]:
    """Each member's own random rows for every step."""
    counts = np.count_nonzero(batch.weight, axis=1)[:, None]
    weight = (batch.row_shares * counts).astype(np.float32)
    inputs = np.ascontiguousarray(batch.inputs[:, 1:].mT)
    draws = np.stack([rng.random((STEPS, ROWS_PER_STEP)) for rng in rngs], axis=1)
    members = np.arange(len(rngs))[:, None]
    own = members % len(weight)
    for rows in (draws * counts).astype(np.intp):
        offset = batch.offset.mT[own, rows]
        yield inputs[members, rows], batch.y[own, rows], weight[own, rows], offset


@dataclass(frozen=True)
class Clones:
    """A kind of member that sees numbers unscaled, as it would outside the ensemble."""

    estimator: Any
    n_classes: int
    standardise = False
    takes_offsets = False

    def fit(self, batch: Batch) -> tuple[list[Fitted], np.ndarray]:
        """The members and their training accuracies."""
        target, members, accuracies = Target.of_classes(self.n_classes), [], []
        for member, positions in enumerate(batch.positions):
            own = member % len(batch.weight)
            rows = batch.weight[own] > 0
            X = batch.inputs[member, 1 : len(positions)].T[rows]
            y, weight = batch.y[own, rows], batch.weight[own, rows]
            layout = Layout.numeric(X.shape[1])
            seed = int(np.random.default_rng(batch.seeds[member]).integers(2**31))
            fitted = Adapter.of(self.estimator, X, layout, target, seed=seed).fit(X, y, weight)
            members.append(fitted)
            accuracies.append(np.average(fitted.predict(X) == y, weights=weight))
        return members, np.array(accuracies)

    def combine(self, members: list[Fitted], positions: list[np.ndarray]) -> "FittedClones":
        return FittedClones(members, [own[1:] for own in positions], self.n_classes)


@dataclass(frozen=True)
class FittedClones:
    members: list[Fitted]
    positions: list[np.ndarray]
    n_classes: int

    @property
    def block_rows(self) -> int:
        return max(1, _CLONE_BLOCK_CELLS // (len(self.members) * self.n_classes))

    def scores(self, inputs: np.ndarray, voters: np.ndarray | None) -> np.ndarray:
        """Members, outputs, rows. A member is asked only about the rows that it votes on."""
        scores = np.zeros((len(self.members), self.n_classes, inputs.shape[1]), np.float32)
        for member, fitted in enumerate(self.members):
            rows = np.arange(inputs.shape[1]) if voters is None else np.flatnonzero(voters[member])
            if len(rows):
                X = inputs[np.ix_(self.positions[member], rows)].T
                scores[member][:, rows] = fitted.scores(X, least=_LEAST_PROBABILITY).T
        return as_outputs(scores)
