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
    """All first layers form one sparse matrix, so one product serves the whole ensemble."""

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
        first = self._first @ inputs[: self._first.shape[1]]
        return _through(self.later, first.reshape(len(self.widths), self.n_outputs, -1))

    @cached_property
    def _first(self) -> csr_array:
        members = np.split(self.positions, np.cumsum(self.widths)[:-1])
        columns = np.concatenate([own for own in members for _ in range(self.n_outputs)])
        starts = np.r_[0, np.cumsum(np.repeat(self.widths, self.n_outputs))]
        matrix = csr_array((self.weights, columns, starts))
        matrix.check_format(full_check=True)  # a damaged file must not index past an array
        return matrix


def _through(layers: Layers, values: np.ndarray) -> np.ndarray:
    for layer in layers:
        values = layer[..., 1:] @ np.maximum(values, 0) + layer[..., :1]
    return values
