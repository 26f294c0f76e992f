"""The interface of everything that learns from a value matrix."""

from typing import Protocol, Self

import numpy as np


class Member(Protocol):
    """A learner on arrays. It is built with the table's `Layout` and its `Target`."""

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        """Learn from values `X` (NaN for a gap) and `y`: numbers, or class positions.

        A class may be absent. `offset`, of shape (n_rows, n_outputs), is added to a row's scores
        in training only. Rows that share a value in `groups` stay in one fold.
        """

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Shape (n_rows, n_outputs): the mean, or class scores with a softmax link."""
