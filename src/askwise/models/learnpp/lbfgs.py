"""L-BFGS on a stack of independent convex problems, all stepped at once."""

from collections import deque
from collections.abc import Callable
from typing import Protocol, Self

import numpy as np

LinearMap = Callable[[np.ndarray], np.ndarray]
History = deque[tuple[np.ndarray, np.ndarray, np.ndarray]]

_TOLERANCE = 1e-4  # on the gradient, as in scikit-learn's LogisticRegression
_MEMORY = 6
_LARGEST_RISE = 0.01  # of the loss in one step
# A Hessian costs several gradients, and one taken at the start says little about the minimum. So
# the first round has none, and each later one begins with a new one.
_STEPS_PER_ROUND = (3, 5, 12, 20, 40, 40, 40, 40)


class Problems(Protocol):
    """Points and gradients have one row per problem."""

    def gradient(self, point: np.ndarray) -> np.ndarray: ...

    def inverse_hessian(self, point: np.ndarray) -> LinearMap: ...

    def select(self, chosen: np.ndarray) -> Self: ...


def minimize(problems: Problems, start: np.ndarray) -> np.ndarray:
    """The minima. A problem that is solved drops out at the end of a round."""
    point, active = start.copy(), np.arange(len(start))
    gradient = problems.gradient(point)
    for number, n_steps in enumerate(_STEPS_PER_ROUND):
        precondition = problems.inverse_hessian(point[active]) if number else np.copy
        point[active], gradient = _descend(problems, point[active], gradient, precondition, n_steps)
        left = _unfinished(gradient)[:, 0]
        if not left.any():
            break
        if not left.all():
            problems, active, gradient = problems.select(left), active[left], gradient[left]
    return point


def _descend(
    problems: Problems,
    point: np.ndarray,
    gradient: np.ndarray,
    precondition: LinearMap,
    n_steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """A problem that oversteps stays put and tries a shorter step next, so none waits for another.

    Oversteps are told from the slopes at a step's two ends (as by Hager and Zhang), which saves
    working out the loss. By convexity, the loss rises by no more than the final slope.
    """
    history: History = deque(maxlen=_MEMORY)
    length = np.ones_like(point[:, :1])
    for _ in range(n_steps):
        if not (unfinished := _unfinished(gradient)).any():
            break
        step = -length * unfinished * _direction(gradient, history, precondition)
        reached = problems.gradient(point + step)
        taken = _dot(reached, step) <= np.minimum(-0.8 * _dot(gradient, step), _LARGEST_RISE)
        change = reached - gradient
        history.append((step, change, _inverse(_dot(step, change))))
        point, gradient = np.where(taken, point + step, point), np.where(taken, reached, gradient)
        length = np.where(taken, 1, length / 2)
    return point, gradient


def _unfinished(gradient: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(gradient).max(axis=1, keepdims=True) > _TOLERANCE)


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
