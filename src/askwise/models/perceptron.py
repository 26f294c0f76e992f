"""The network trainer. Only the last two axes matter, so leading ones train a stack at once."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

Layers = list[tuple[np.ndarray, np.ndarray]]  # weights (..., in, out) and biases (..., 1, out)
Batch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # inputs, y, weight, offset

_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99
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
    """Class scores (..., rows, classes) for inputs (..., rows, in)."""
    return _activations(layers, inputs)[-1]


def train(
    layers: Layers, batches: Iterable[Batch], n_steps: int, rate: float, decay: float = 0.0
) -> None:
    """AdamW on the weighted log loss, in place. The rate rises, then falls to zero."""
    arrays = [array for layer in layers for array in layer]
    means = [np.zeros_like(array) for array in arrays]
    squares = [np.zeros_like(array) for array in arrays]
    for step, batch in zip(range(1, n_steps + 1), batches, strict=False):
        progress = step / (n_steps + 1)
        now = rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        unbias = (1 - _SQUARE_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
        slopes = [array for layer in gradients(layers, batch) for array in layer]
        for array, mean, square, slope in zip(arrays, means, squares, slopes, strict=True):
            mean += (1 - _MOMENTUM) * (slope - mean)
            square += (1 - _SQUARE_MOMENTUM) * (slope * slope - square)
            array -= (now * unbias) * mean / (np.sqrt(square) + 1e-8)
        for weights, _ in layers:
            weights *= 1 - now * decay


def gradients(layers: Layers, batch: Batch) -> Layers:
    """Of the batch's mean weighted log loss, for every weight and bias."""
    inputs, y, weight, offset = batch
    *seen, error = _activations(layers, inputs)
    error += offset
    error -= error.max(axis=-1, keepdims=True)
    np.exp(np.maximum(error, -30, out=error), out=error)  # denormal numbers are very slow
    error /= error.sum(axis=-1, keepdims=True)
    error -= y[..., None] == np.arange(error.shape[-1])
    error *= weight[..., None] / y.shape[-1]
    slopes = []
    for depth in reversed(range(len(layers))):
        slopes.append((seen[depth].mT @ error, error.sum(axis=-2, keepdims=True)))
        if depth:
            error = error @ layers[depth][0].mT
            error *= seen[depth] > 0
    return slopes[::-1]


def _activations(layers: Layers, inputs: np.ndarray) -> list[np.ndarray]:
    values = [inputs]
    for depth, (weights, biases) in enumerate(layers, 1):
        out = values[-1] @ weights
        out += biases
        values.append(np.maximum(out, 0, out=out) if depth < len(layers) else out)
    return values
