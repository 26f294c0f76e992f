"""Logistic members: scikit-learn's default model (multinomial, C = 1), fitted as a stack."""

import numpy as np

from askwise.models.learnpp.batches import Batch, reduced
from askwise.models.learnpp.lbfgs import Preconditioner, minimize

_ROUGH_ROWS = 600
_ROUGH_STEPS = 10
_STEPS = 40  # between two Hessians
_MAX_HESSIANS = 5
_INTERCEPT_PENALTY = 1e-3  # keeps the intercept of an absent class finite


def fit_logistic(batch: Batch) -> list[np.ndarray]:
    """One layer of weights: members, outputs, inputs.

    A Hessian costs several gradients, and one taken at zero is of little use. So a sample of the
    rows gives a rough answer, and the Hessian there guides L-BFGS on all of them.
    """
    loss = _Loss(batch, stride=1)
    rough = _Loss(batch, stride=max(1, batch.inputs.shape[2] // _ROUGH_ROWS))
    weights = np.zeros((len(batch.inputs), loss.penalty.shape[1]), np.float32)
    weights, _ = minimize(rough, weights, lambda gradient: 2 * gradient, _ROUGH_STEPS)
    for _ in range(_MAX_HESSIANS):
        weights, converged = minimize(loss, weights, loss.inverse_hessian(weights), _STEPS)
        if converged:
            break
    return [weights.reshape(loss.shape)]


class _Loss:
    """Each member's penalised mean log loss on every `stride`-th row, for flattened weights."""

    def __init__(self, batch: Batch, stride: int) -> None:
        def rows(array: np.ndarray) -> np.ndarray:
            return np.ascontiguousarray(array[..., ::stride], np.float32)

        self.inputs, self.offset = rows(batch.inputs), rows(reduced(batch.offset))
        self.has_offset = self.offset.any()
        self.shape = (len(self.inputs), self.offset.shape[1], self.inputs.shape[1])
        weight = rows(batch.weight)[:, None]
        self.weight = weight / weight.sum(axis=2, keepdims=True)
        self.targets = rows(batch.indicators)[:, -self.shape[1] :]
        penalty = np.tile(np.r_[_INTERCEPT_PENALTY, np.ones(self.shape[2] - 1)], self.shape[1])
        self.penalty = (penalty / batch.weight.sum(axis=1, keepdims=True)).astype(np.float32)

    def __call__(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals, losses = self._predict(weights)
        residuals -= self.targets
        residuals *= self.weight
        shrinkage = self.penalty * weights
        loss = np.vecdot(losses, self.weight)[:, 0] + np.vecdot(shrinkage, weights) / 2
        return loss, (residuals @ self.inputs.mT).reshape(weights.shape) + shrinkage

    def inverse_hessian(self, weights: np.ndarray) -> Preconditioner:
        """Exact for two classes. For more, it leaves out the terms that link two classes."""
        probabilities, _ = self._predict(weights)
        roots = np.sqrt(probabilities * (1 - probabilities) * self.weight)
        scaled = (self.inputs * root[:, None] for root in roots.swapaxes(0, 1))
        blocks = np.stack([inputs @ inputs.mT for inputs in scaled], axis=1).astype(float)
        diagonal = np.einsum("...ii->...i", blocks)
        diagonal *= 1 + 1e-5  # outweighs the rounding of the products
        diagonal += self.penalty.max(axis=1)[:, None, None]
        inverse = np.linalg.inv(blocks).astype(np.float32)
        return lambda vector: (inverse @ vector.reshape(*self.shape, 1)).reshape(vector.shape)

    def _predict(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and each row's loss."""
        scores = weights.reshape(self.shape) @ self.inputs
        if self.has_offset:
            scores += self.offset
        if self.shape[1] == 1:
            odds = np.exp(scores.clip(-80, 80))
            total = 1 + odds
            losses = np.log(total) + np.maximum(scores - 80, 0) - scores * self.targets
        else:
            scores -= scores.max(axis=1, keepdims=True)
            odds = np.exp(scores)
            total = odds.sum(axis=1, keepdims=True)
            losses = np.log(total) - np.einsum("mcr,mcr->mr", scores, self.targets)[:, None]
        odds /= total
        return odds, losses
