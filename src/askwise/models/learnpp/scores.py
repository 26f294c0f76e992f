"""Members' scores: arrays of members by outputs by rows.

There is one output per class, except that two classes share one, the log-odds of the second.
That halves the work in the commonest case.
"""

import numpy as np

_LARGEST = 30  # beyond this, odds change no probability and only slow the arithmetic down


def reduced(scores: np.ndarray) -> np.ndarray:
    """One score per class, as outputs."""
    return scores[:, 1:] - scores[:, :1] if scores.shape[1] == 2 else scores


def winners(scores: np.ndarray) -> np.ndarray:
    """The class that each member picks for each row."""
    return np.asarray(scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1))


def exponentiate(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The softmax's numerators, written over `scores`, and its denominators."""
    if many := scores.shape[1] > 1:
        scores -= scores.max(axis=1, keepdims=True)
    odds = np.exp(scores.clip(-_LARGEST, _LARGEST, out=scores), out=scores)
    return odds, odds.sum(axis=1, keepdims=True) if many else odds + 1
