"""The log loss that the members and their blend minimise."""

import numpy as np


def loss_and_errors(
    scores: np.ndarray, y: np.ndarray, weight: np.ndarray
) -> tuple[float, np.ndarray]:
    """The weighted sum of the log losses, and its slope in each score.

    Scores are classes by rows here, which is many times quicker to reduce over few classes.
    """
    own = y, np.arange(len(y))
    scores = np.subtract(scores, scores.max(axis=0), order="C")
    errors = np.exp(np.maximum(scores, -30))  # denormal numbers are very slow
    total = errors.sum(axis=0)
    errors *= weight / total
    errors[own] -= weight
    return float(weight @ (np.log(total) - scores[own])), errors
