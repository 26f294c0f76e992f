"""Logistic members: scikit-learn's default model (multinomial, C = 1), fitted as a stack.

L-BFGS steps all the members' independent convex problems at once.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np

from askwise.models.learnpp.batches import Batch, as_outputs, exponentiate
from askwise.models.learnpp.members import BuiltIn, Layers

LinearMap = Callable[[np.ndarray], np.ndarray]
History = deque[tuple[np.ndarray, np.ndarray, np.ndarray]]

_TOLERANCE = 1e-4  # on the gradient, as in scikit-learn's LogisticRegression
_MEMORY = 6
_LARGEST_RISE = 0.01  # of the loss in one step
# A Hessian costs several gradients, and one taken at the start says little about the minimum. So
# the first round has none, and each later one begins with a new one.
_STEPS_PER_ROUND = (3, 5, 12, 20, 40, 40, 40, 40)
_INTERCEPT_PENALTY = 1e-3  # keeps the intercept of an absent class finite


class ConvexProblems(Protocol):
    """Points and gradients have one row per problem."""

    def gradient(self, point: np.ndarray) -> np.ndarray: ...

    def inverse_hessian(self, point: np.ndarray) -> LinearMap: ...

    def select(self, chosen: np.ndarray) -> Self: ...


def minimize(problems: ConvexProblems, start: np.ndarray) -> np.ndarray:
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
    problems: ConvexProblems,
    point: np.ndarray,
    gradient: np.ndarray,
    precondition: LinearMap,
    n_steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """L-BFGS steps without a line search: a rejected step is halved at the next iteration.

    A step is judged by the directional derivatives at its two ends (as by Hager and Zhang), which
    saves working out the loss. By convexity, the loss rises by no more than the final one.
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
    direction, alphas = gradient.copy(), []
    for step, change, inverse_curvature in reversed(history):
        alphas.append(inverse_curvature * _dot(step, direction))
        direction -= alphas[-1] * change
    direction = precondition(direction)
    if history:
        _, change, inverse_curvature = history[-1]
        scale = _inverse(inverse_curvature * _dot(change, precondition(change)))
        direction *= np.where(scale > 0, scale, 1)
    for step, change, inverse_curvature in history:
        direction += (alphas.pop() - inverse_curvature * _dot(change, direction)) * step
    return direction


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(np.vecdot(a, b)[:, None])


def _inverse(values: np.ndarray) -> np.ndarray:
    """Zero for a step without curvature, which takes it out of the recursion."""
    return np.asarray((values > 1e-20) / np.maximum(values, 1e-20))


@dataclass(frozen=True)
class Logistic(BuiltIn):
    """An input's weight is much the same in every member, so earlier ones give a warm start."""

    typical: np.ndarray | None = None  # inputs by outputs

    def train(self, batch: Batch) -> Layers:
        loss = _LogLoss.of(batch)
        start = np.zeros(loss.shape, np.float32)
        if self.typical is not None:
            for weights, positions in zip(start, batch.positions, strict=True):
                weights[:, : len(positions)] = self.typical[positions].T
        return [minimize(loss, start.reshape(len(start), -1)).reshape(loss.shape)]

    @classmethod
    def warm_started(cls, members: list[Layers], batch: Batch, n_inputs: int) -> "Logistic":
        """Starts each weight at its mean among the members of a first batch."""
        positions = np.concatenate(batch.positions)
        weights = np.concatenate([layer.T for (layer,) in members])
        totals = np.zeros((n_inputs, weights.shape[1]))
        np.add.at(totals, positions, weights)
        return cls(totals / np.bincount(positions, minlength=n_inputs).clip(1)[:, None])


@dataclass(frozen=True)
class _LogLoss:
    """Each member's penalised mean log loss, as a function of its flattened weights."""

    inputs: np.ndarray
    offset: np.ndarray
    row_shares: np.ndarray
    own_class: np.ndarray  # the own class's mean score is linear in the weights: its gradient
    penalty: np.ndarray

    @classmethod
    def of(cls, batch: Batch) -> "_LogLoss":
        offset, row_shares = as_outputs(batch.offset), batch.row_shares[:, None]
        n_outputs, n_inputs = offset.shape[1], batch.inputs.shape[1]
        own_class = (batch.indicators[:, -n_outputs:] * row_shares) @ batch.inputs.mT
        penalty = np.tile(np.r_[_INTERCEPT_PENALTY, np.ones(n_inputs - 1)], n_outputs)
        penalty = (penalty / batch.weight.sum(axis=1, keepdims=True)).astype(np.float32)
        return cls(batch.inputs, offset, row_shares, own_class.reshape(len(own_class), -1), penalty)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.inputs), self.offset.shape[1], self.inputs.shape[1]

    def select(self, chosen: np.ndarray) -> "_LogLoss":
        arrays = (getattr(self, field.name) for field in fields(self))
        return _LogLoss(*(array if len(array) == 1 else array[chosen] for array in arrays))

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        odds, total = exponentiate(self._scores(weights))
        odds *= self.row_shares
        odds /= total
        expected = (odds @ self.inputs.mT).reshape(weights.shape)
        return np.asarray(expected - self.own_class + self.penalty * weights)

    def inverse_hessian(self, weights: np.ndarray) -> LinearMap:
        """Exact for two classes. For more, it leaves out the terms that link two classes."""
        odds, total = exponentiate(self._scores(weights))
        roots = np.sqrt(odds * (total - odds) * self.row_shares) / total
        # Member by member, so that the scaled inputs are still in the cache for their product.
        blocks = np.array(
            [
                [(scaled := inputs * root) @ scaled.T for root in own_roots]
                for inputs, own_roots in zip(self.inputs, roots, strict=True)
            ],
            dtype=float,
        )
        diagonal = np.einsum("...ii->...i", blocks)
        diagonal *= 1 + 1e-5  # outweighs the rounding of the products
        diagonal += self.penalty.max(axis=1)[:, None, None]
        inverse = np.linalg.inv(blocks).astype(np.float32)
        return lambda vector: (inverse @ vector.reshape(*self.shape, 1)).reshape(vector.shape)

    def _scores(self, weights: np.ndarray) -> np.ndarray:
        scores = weights.reshape(self.shape) @ self.inputs
        if self.offset.any():
            scores += self.offset
        return np.asarray(scores)
