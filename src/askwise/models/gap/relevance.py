"""How strongly each input, taken alone, goes with the label."""

import numpy as np
from scipy.special import softmax


def relevance(X: np.ndarray, y: np.ndarray, weight: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """For each centred input, the squared z-score of its link to what the offset gets wrong.

    It is averaged over the classes, and is about 1 for an input that is noise.
    """
    errors = softmax(offset, axis=1) - np.eye(offset.shape[1])[y]
    scaled = weight[:, None] * errors / np.sqrt(weight @ errors**2 + 1)
    return np.asarray(((scaled.T.astype(X.dtype) @ X) ** 2).mean(axis=0) / (X.var(axis=0) + 1e-3))
