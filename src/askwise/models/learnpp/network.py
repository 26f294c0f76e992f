"""Network members: one small hidden layer each, trained as a stack."""

from collections.abc import Iterator

import numpy as np

from askwise.models import perceptron
from askwise.models.learnpp.batches import Batch
from askwise.models.learnpp.layered import BuiltIn, Layers
from askwise.models.learnpp.scores import reduced

HIDDEN_UNITS = 16
STEPS = 150
ROWS_PER_STEP = 32
LEARNING_RATE = 0.1


class Network(BuiltIn):
    def train(self, batch: Batch) -> Layers:
        rngs = [np.random.default_rng(seed) for seed in batch.seeds]
        layers = _start(batch, rngs)
        perceptron.train(layers, _samples(batch, rngs), STEPS, LEARNING_RATE)
        hidden, output = (
            np.concatenate([biases, weights], axis=1).mT for weights, biases in layers
        )
        return [hidden, reduced(output)]


def _start(batch: Batch, rngs: list[np.random.Generator]) -> perceptron.Layers:
    """Each member starts as it would alone, whatever the width of the others."""
    sizes = (batch.inputs.shape[1] - 1, HIDDEN_UNITS, batch.n_classes)
    layers = perceptron.init(np.random.default_rng(0), sizes, (len(rngs),))
    for weights, positions, rng in zip(layers[0][0], batch.positions, rngs, strict=True):
        width = len(positions) - 1
        weights[:width] = perceptron.init(rng, (width, *sizes[1:]))[0][0]
    return layers


def _samples(batch: Batch, rngs: list[np.random.Generator]) -> Iterator[perceptron.Batch]:
    """Each member's own random rows for every step."""
    counts = np.count_nonzero(batch.weight, axis=1)[:, None]
    weight = (batch.row_shares * counts).astype(np.float32)
    inputs = np.ascontiguousarray(batch.inputs[:, 1:].mT)
    draws = np.stack([rng.random((STEPS, ROWS_PER_STEP)) for rng in rngs], axis=1)
    members = np.arange(len(rngs))[:, None]
    own = members % len(weight)
    for rows in (draws * counts).astype(np.intp):
        offset = batch.offset.mT[own, rows]
        yield inputs[members, rows], batch.y[own, rows], weight[own, rows], offset
