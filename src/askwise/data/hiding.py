"""Hiding known cells at random, to train on gaps and to measure what they cost."""

import numpy as np


def random_gaps(
    shape: tuple[int, ...], rate: float | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A mask in which each cell is true with chance `rate`: one number, or one per row."""
    return rng.random(shape, dtype=np.float32) < np.reshape(rate, (-1, 1))


def hide_cells(X: np.ndarray, rate: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of `X` with further gaps."""
    return np.where(random_gaps(X.shape, rate, rng), np.nan, X)
