"""Fitted built-in members. Each is a linear map, or a network that starts with one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from askwise.models.learnpp.batches import Batch
from askwise.models.storage import storable

Layers = list[np.ndarray]  # each is outputs by inputs, with the intercept as the first input

_BLOCK_CELLS = 250_000  # of the first layer's outputs, which should stay in the cache


class BuiltIn(ABC):
    """A kind of member that is fitted a whole batch at a time."""

    standardise = True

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
        return members, batch.accuracy(_through(later, first @ batch.inputs))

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


@storable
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
            return _through(self.later, weights @ inputs[positions])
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


def _through(layers: Layers, values: np.ndarray) -> np.ndarray:
    """The outputs of the later layers. It overwrites `values`."""
    for layer in layers:
        zeros = np.zeros(values.shape[1:], values.dtype)  # NumPy is slower with a plain 0
        values = layer[..., 1:] @ np.maximum(values, zeros, out=values) + layer[..., :1]
    return values
