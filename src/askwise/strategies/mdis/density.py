"""From a row's margins with each of its donors to the chance that it ends up misclassified."""

from typing import Literal

import numpy as np
from scipy.special import ndtr

from askwise.strategies.mdis.donors import Block

Margin = Literal["log-odds", "odds"]

PRECISION = 0.01  # of Weka's kernel estimator, as the paper sets it
_LARGEST_LOG_ODDS = 500  # beyond this the odds would overflow


def chance_of_error(margins: np.ndarray, block: Block, margin: Margin) -> np.ndarray:
    """Per row, the mass that a Gaussian kernel density of its margins has on the losing side."""
    odds = margin == "odds"
    values = np.exp(np.minimum(margins, _LARGEST_LOG_ODDS)) if odds else margins
    steps = np.rint(values / PRECISION)
    spread = block.reduce(np.maximum, steps) - block.reduce(np.minimum, steps)
    bandwidth = np.maximum(spread / np.sqrt(block.counts), 1 / 6)
    if odds:
        steps -= 1 / PRECISION
    steps *= np.repeat(-1 / bandwidth, block.counts)
    return block.mean(ndtr(steps, out=steps))


def near_rounding_edge(margins: np.ndarray, error: float) -> np.ndarray:
    """The positions of margins that an error of this size could make round the other way."""
    steps = margins / PRECISION
    return np.flatnonzero(np.abs(steps - np.rint(steps)) >= 0.5 - error / PRECISION)
