"""The network member, which finds interactions and gains most from many rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from askwise.metrics.losses import Loss
from askwise.models import perceptron
from askwise.models.augmentation import Sample

BATCH_ROWS = 128
RATE = 0.008


@dataclass(frozen=True)
class Network:
    """A perceptron with two hidden layers, on imputed inputs. The first axis stacks the fits."""

    layers: perceptron.Layers

    @classmethod
    def fit(cls, sample: Sample, loss: Loss, seed: int, width: int, n_steps: int) -> Self:
        rng, X = np.random.default_rng(seed), sample.X
        weight = (sample.weight / sample.weight.mean()).astype(np.float32)
        offset = sample.offset.astype(np.float32)

        def batches() -> Iterator[perceptron.Batch]:
            while True:
                order = np.resize(rng.permutation(len(X)), (-(-len(X) // BATCH_ROWS), BATCH_ROWS))
                for rows in order:
                    yield X[rows], sample.y[rows], weight[rows], offset[rows]

        layers = perceptron.init(rng, [X.shape[1], width, width, offset.shape[1]], stack=(1,))
        perceptron.train(layers, batches(), n_steps, RATE, loss)
        return cls(layers)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(perceptron.forward(self._in_double, X).mean(axis=0))

    @cached_property
    def _in_double(self) -> perceptron.Layers:
        return [(weights.astype(float), biases.astype(float)) for weights, biases in self.layers]

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        return cls(
            [
                (np.concatenate([w for w, _ in same]), np.concatenate([b for _, b in same]))
                for same in zip(*(fit.layers for fit in fits), strict=True)
            ]
        )
