"""Inverse-probability weights, for learners that cannot take an offset."""

import numpy as np

# Weights are truncated at this many times their median, since a few large ones would leave a
# small sample with the variance of a handful of rows.
MOST_WEIGHT = 10.0


def inverse_probability_weights(probability: np.ndarray) -> np.ndarray:
    """Truncated weights 1 / `probability`, scaled to a mean of 1.

    Example:
        >>> inverse_probability_weights(np.array([0.5, 0.5, 0.25])).tolist()
        [0.75, 0.75, 1.5]
    """
    if not len(probability):
        return np.empty(0)
    weights = 1 / np.maximum(probability, max(np.median(probability) / MOST_WEIGHT, 1e-100))
    return np.asarray(weights / weights.mean())


def weights_from_offsets(offset: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Weights under which a plain fit estimates what a fit with these offsets would.

    If a row's class follows softmax(scores + offset), then weighting it by the inverse of
    softmax(offset) at its own class leaves softmax(scores).

    Args:
        offset: Shape (n_rows, n_classes).
        y: Class positions, shape (n_rows,).

    Example:
        >>> offset = np.log([[0.2, 0.6], [0.2, 0.6]])  # class 1 is three times as often selected
        >>> weights_from_offsets(offset, np.array([0, 1])).round(2).tolist()
        [1.5, 0.5]
    """
    own = offset[np.arange(len(y)), y]
    return inverse_probability_weights(np.exp(own - np.logaddexp.reduce(offset, axis=1)))
