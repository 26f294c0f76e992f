"""Logistic members: scikit-learn's default model (multinomial, C = 1), fitted as a stack."""

from dataclasses import dataclass, fields

import numpy as np

from askwise.models.learnpp.batches import Batch
from askwise.models.learnpp.layered import BuiltIn, Layers
from askwise.models.learnpp.lbfgs import LinearMap, minimize
from askwise.models.learnpp.scores import exponentiate, reduced

_INTERCEPT_PENALTY = 1e-3  # keeps the intercept of an absent class finite


@dataclass(frozen=True)
class Logistic(BuiltIn):
    """An input's weight is much the same in every member, so earlier ones give a head start."""

    typical: np.ndarray | None = None  # inputs by outputs

    def train(self, batch: Batch) -> Layers:
        loss = _LogLoss.of(batch)
        start = np.zeros(loss.shape, np.float32)
        if self.typical is not None:
            for weights, positions in zip(start, batch.positions, strict=True):
                weights[:, : len(positions)] = self.typical[positions].T
        return [minimize(loss, start.reshape(len(start), -1)).reshape(loss.shape)]

    @classmethod
    def after(cls, members: list[Layers], batch: Batch, n_inputs: int) -> "Logistic":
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
    own_class: np.ndarray  # the own class's mean score is linear in the weights, with these slopes
    penalty: np.ndarray

    @classmethod
    def of(cls, batch: Batch) -> "_LogLoss":
        offset, row_shares = reduced(batch.offset), batch.row_shares[:, None]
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
