"""L-BFGS on a stack of independent convex problems, all stepped at once."""

from collections import deque
from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
LinearMap = Callable[[np.ndarray], np.ndarray]
History = deque[tuple[np.ndarray, np.ndarray, np.ndarray]]

TOLERANCE = 1e-4  # on the gradient, as in scikit-learn's LogisticRegression
_MAX_STEPS = 200
_MEMORY = 6
_ROUNDING = 1e-5  # a mean loss in single precision may seem to rise by this much
# A Hessian costs several gradients, and one taken at the start says little about the minimum.
_HESSIAN_STEPS = (5, 9, 20, 40, 80, 120, 160)


def minimize(
    objective: Objective, inverse_hessian: Callable[[np.ndarray], LinearMap], point: np.ndarray
) -> np.ndarray:
    """The minima, one per row, of an `objective` that gives losses and gradients.

    A problem whose loss would rise stays where it is and tries a shorter step next, so no problem
    waits for another's line search, or depends on the others at all.
    """
    loss, gradient = objective(point)
    precondition: LinearMap = np.copy
    history: History = deque(maxlen=_MEMORY)
    length = np.ones_like(point[:, :1])
    for number in range(_MAX_STEPS):
        unfinished = np.abs(gradient).max(axis=1, keepdims=True) > TOLERANCE
        if not unfinished.any():
            break
        if number in _HESSIAN_STEPS:
            precondition = inverse_hessian(point)
            history.clear()
        step = -length * unfinished * _direction(gradient, history, precondition)
        new_loss, new_gradient = objective(point + step)
        better = (new_loss <= loss + _ROUNDING)[:, None]
        change = new_gradient - gradient
        history.append((step, change, _inverse(_dot(step, change))))
        point = np.where(better, point + step, point)
        gradient = np.where(better, new_gradient, gradient)
        loss = np.where(better[:, 0], new_loss, loss)
        length = np.where(better, 1, length / 2)
    return point


def _direction(gradient: np.ndarray, history: History, precondition: LinearMap) -> np.ndarray:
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
