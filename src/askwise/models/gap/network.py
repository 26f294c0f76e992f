"""The network member, which finds interactions and gains most from many rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from askwise.models import perceptron

BATCH_ROWS = 128
RATE = 0.008
DECAY = 0.3
NOISE = 0.2
_NOISE_ROWS = 1024  # drawn once and reused from shifting starts, since fresh noise is slow


@dataclass
class Network:
    """Two hidden layers, on inputs without gaps."""

    n_classes: int
    width: int
    n_steps: int
    seed: int

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        rng = np.random.default_rng(self.seed)
        noise = NOISE * rng.standard_normal((_NOISE_ROWS + BATCH_ROWS, X.shape[1]), np.float32)
        weight, offset = (weight / weight.mean()).astype(np.float32), offset.astype(np.float32)

        def batches() -> Iterator[perceptron.Batch]:
            while True:
                order = np.resize(rng.permutation(len(X)), (-(-len(X) // BATCH_ROWS), BATCH_ROWS))
                for rows, start in zip(
                    order, rng.integers(_NOISE_ROWS, size=len(order)), strict=True
                ):
                    inputs = X[rows] + noise[start : start + BATCH_ROWS]
                    yield inputs, y[rows], weight[rows], offset[rows]

        sizes = [X.shape[1], self.width, self.width, self.n_classes]
        self.layers = perceptron.init(rng, sizes, stack=(1,))
        perceptron.train(self.layers, batches(), self.n_steps, RATE, DECAY)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(perceptron.forward(self.layers, X).mean(axis=0))

    def averaged(self, fits: Sequence[Self]) -> Self:
        joined = replace(self)
        joined.layers = [
            (np.concatenate([weights for weights, _ in same]), np.concatenate([b for _, b in same]))
            for same in zip(*(fit.layers for fit in fits), strict=True)
        ]
        return joined
