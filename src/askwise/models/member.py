"""The interface of everything that learns from a value matrix."""

from typing import Protocol, Self

import numpy as np


class Member(Protocol):
    """A learner on arrays. It is built with the table's `Layout` and the number of classes."""

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        """Learn from values `X` (NaN for a gap) and class positions `y`; a class may be absent.

        `offset` (rows by classes) is added to a row's scores in training only. Rows that share a
        value in `groups` are copies of one record, and stay in one fold.
        """

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Class scores, rows by classes, whose softmax is the probability."""
