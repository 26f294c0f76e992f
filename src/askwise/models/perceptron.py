"""The network trainer. Only the last two axes matter, so leading ones train a stack at once."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from askwise.metrics.losses import LogLoss, Loss

Layers = list[tuple[np.ndarray, np.ndarray]]  # weights (..., in, out) and biases (..., 1, out)
Batch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # inputs, y, weight, offset

_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99
_LOG_LOSS = LogLoss()
_WARM_UP = 0.1  # the share of the steps over which the rate rises


def init(rng: np.random.Generator, sizes: Sequence[int], stack: tuple[int, ...] = ()) -> Layers:
    """Random layers between the given widths. The last is zero, so all scores start equal."""
    layers = []
    for n_in, n_out in pairwise(sizes):
        weights = rng.standard_normal((*stack, n_in, n_out), dtype=np.float32) / n_in**0.5
        layers.append((weights, np.zeros((*stack, 1, n_out), np.float32)))
    layers[-1][0][...] = 0
    return layers


def forward(layers: Layers, inputs: np.ndarray) -> np.ndarray:
    """Scores (..., rows, outputs) for inputs (..., rows, in)."""
    return _activations(layers, inputs)[-1]


def train(
    layers: Layers,
    batches: Iterable[Batch],
    n_steps: int,
    rate: float,
    loss: Loss = _LOG_LOSS,
) -> None:
    """Adam on the weighted loss, in place. The rate rises, then falls to zero."""
    arrays = [array for layer in layers for array in layer]
    means = [np.zeros_like(array) for array in arrays]
    squares = [np.zeros_like(array) for array in arrays]
    for step, batch in zip(range(1, n_steps + 1), batches, strict=False):
        progress = step / (n_steps + 1)
        now = rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        unbias = (1 - _SQUARE_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
        grads = [array for layer in gradients(layers, batch, loss) for array in layer]
        for array, mean, square, grad in zip(arrays, means, squares, grads, strict=True):
            mean += (1 - _MOMENTUM) * (grad - mean)
            square += (1 - _SQUARE_MOMENTUM) * (grad * grad - square)
            array -= (now * unbias) * mean / (np.sqrt(square) + 1e-8)


def gradients(layers: Layers, batch: Batch, loss: Loss) -> Layers:
    """Of the batch's mean weighted loss, for every weight and bias."""
    inputs, y, weight, offset = batch
    *seen, scores = _activations(layers, inputs)
    scores += offset
    labels = np.broadcast_to(y, scores.shape[:-1]).ravel()
    error = loss.evaluate(scores.reshape(len(labels), -1), labels)[1]
    error = np.ascontiguousarray(error).reshape(scores.shape)
    error *= weight[..., None] / y.shape[-1]
    grads = []
    for depth in reversed(range(len(layers))):
        grads.append((seen[depth].mT @ error, error.sum(axis=-2, keepdims=True)))
        if depth:
            error = error @ layers[depth][0].mT
            error *= seen[depth] > 0
    return grads[::-1]


def _activations(layers: Layers, inputs: np.ndarray) -> list[np.ndarray]:
    values = [inputs]
    for depth, (weights, biases) in enumerate(layers, 1):
        out = values[-1] @ weights
        out += biases
        values.append(np.maximum(out, 0, out=out) if depth < len(layers) else out)
    return values
