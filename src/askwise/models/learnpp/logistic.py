"""Logistic members: scikit-learn's default model (multinomial, C = 1), fitted as a stack."""

import numpy as np

from askwise.models.learnpp.batches import Batch
from askwise.models.learnpp.lbfgs import LinearMap, minimize
from askwise.models.learnpp.scores import exponentiate, reduced

_INTERCEPT_PENALTY = 1e-3  # keeps the intercept of an absent class finite


def fit_logistic(batch: Batch) -> list[np.ndarray]:
    """One layer of weights: members, outputs, inputs."""
    loss = _LogLoss(batch)
    weights = minimize(loss, loss.inverse_hessian, np.zeros_like(loss.own_class))
    return [weights.reshape(loss.shape)]


class _LogLoss:
    """Each member's penalised mean log loss, as a function of its flattened weights."""

    def __init__(self, batch: Batch) -> None:
        self.inputs, self.offset = batch.inputs, reduced(batch.offset)
        self.has_offset = self.offset.any()
        self.shape = n_members, n_outputs, n_inputs = (
            len(self.inputs),
            self.offset.shape[1],
            self.inputs.shape[1],
        )
        self.row_shares = batch.row_shares[:, None]
        # The own class's mean score is linear in the weights, with these slopes.
        targets = batch.indicators[:, -n_outputs:] * self.row_shares
        self.own_class = (targets @ self.inputs.mT).reshape(n_members, -1)
        penalty = np.tile(np.r_[_INTERCEPT_PENALTY, np.ones(n_inputs - 1)], n_outputs)
        self.penalty = (penalty / batch.weight.sum(axis=1, keepdims=True)).astype(np.float32)

    def __call__(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self._scores(weights)
        top = scores.max(axis=1, keepdims=True)
        odds, total = exponentiate(scores)
        odds *= self.row_shares
        odds /= total
        log_total = np.log(total, out=total)
        # Two classes' scores are clipped, and those of more classes are shifted.
        (np.maximum if self.shape[1] == 1 else np.add)(log_total, top, out=log_total)
        shrinkage = self.penalty * weights
        loss = np.vecdot(log_total, self.row_shares)[:, 0]
        loss += np.vecdot(shrinkage / 2 - self.own_class, weights)
        return loss, (odds @ self.inputs.mT).reshape(weights.shape) + shrinkage - self.own_class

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
        if self.has_offset:
            scores += self.offset
        return np.asarray(scores)
