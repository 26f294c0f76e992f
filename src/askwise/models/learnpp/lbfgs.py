"""L-BFGS on a stack of independent convex problems, all stepped at once."""

from collections import deque
from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
Preconditioner = Callable[[np.ndarray], np.ndarray]
History = deque[tuple[np.ndarray, np.ndarray, np.ndarray]]

TOLERANCE = 1e-4  # on the gradient, as in scikit-learn's LogisticRegression
_MEMORY = 6
_ROUNDING = 1e-6  # a loss in single precision may seem to rise by this share


def minimize(
    objective: Objective, point: np.ndarray, precondition: Preconditioner, max_steps: int
) -> tuple[np.ndarray, bool]:
    """The best points found, one per row, and whether all of them are minima.

    `objective` gives losses and gradients, and `precondition` applies a guess at the inverse
    Hessians. A problem whose loss would rise stays where it is and tries a shorter step next,
    so no problem waits for another's line search.
    """
    loss, gradient = objective(point)
    history: History = deque(maxlen=_MEMORY)
    length = np.ones_like(point[:, :1])
    for _ in range(max_steps):
        unfinished = np.abs(gradient).max(axis=1, keepdims=True) > TOLERANCE
        if not unfinished.any():
            return point, True
        step = -length * unfinished * _direction(gradient, history, precondition)
        new_loss, new_gradient = objective(point + step)
        better = (new_loss <= loss * (1 + _ROUNDING))[:, None]
        change = new_gradient - gradient
        history.append((step, change, _inverse(_dot(step, change))))
        point = np.where(better, point + step, point)
        gradient = np.where(better, new_gradient, gradient)
        loss = np.where(better[:, 0], new_loss, loss)
        length = np.where(better, 1, length / 2)
    return point, False


def _direction(gradient: np.ndarray, history: History, precondition: Preconditioner) -> np.ndarray:
    """The two-loop recursion."""
    direction, shares = gradient.copy(), []
    for step, change, inverse_curvature in reversed(history):
        shares.append(inverse_curvature * _dot(step, direction))
        direction -= shares[-1] * change
    direction = precondition(direction)
    if history:
        _, change, inverse_curvature = history[-1]
        scale = _inverse(inverse_curvature * _dot(change, precondition(change)))
        direction *= np.where(scale > 0, scale, 1)
    for step, change, inverse_curvature in history:
        direction += (shares.pop() - inverse_curvature * _dot(change, direction)) * step
    return direction


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(np.vecdot(a, b)[:, None])


def _inverse(values: np.ndarray) -> np.ndarray:
    """Zero for a step that taught nothing, which takes it out of the recursion."""
    return np.asarray((values > 1e-20) / np.maximum(values, 1e-20))
