"""The network member."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from askwise.models import perceptron
from askwise.models.storage import storable


@storable
@dataclass
class Network:
    """Two hidden layers on the filled values and the gap flags."""

    n_classes: int
    n_steps: int
    width: int
    seed: int
    layers: perceptron.Layers = field(default_factory=list)

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> Self:
        rng = np.random.default_rng(self.seed)

        def batches() -> Iterator[perceptron.Batch]:
            for rows in rng.integers(len(X), size=(self.n_steps, 128)):
                noise = rng.random((128, X.shape[1]), dtype=np.float32) - 0.5
                yield X[rows] + 0.7 * noise, y[rows], weight[rows], offset[rows]

        self.layers = perceptron.init(rng, [X.shape[1], self.width, self.width, self.n_classes])
        perceptron.train(self.layers, batches(), self.n_steps, rate=0.008, decay=0.3)
        return self

    def scores(self, X: np.ndarray) -> np.ndarray:
        return perceptron.forward(self.layers, X)
