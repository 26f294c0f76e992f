"""Inclusion probabilities that make the chosen estimates most precise for the money."""

from collections.abc import Sequence

import numpy as np

from askwise.errors import AskwiseError
from askwise.estimation.equations import INTERCEPT, Equations
from askwise.estimation.sample import Sample
from askwise.text import listed

EVEN_SHARE = 0.1  # of the sample, spread evenly, which bounds the weights if the model is wrong


def focused(focus: Sequence[str], sample: Sample, equations: Equations) -> np.ndarray:
    """Mask of the parameters in focus, each named by itself or by a column that it involves.

    By default they are the coefficients of the columns that have gaps, or else all of them.
    """
    involved = [{sample.variables[f.column].name for f in term} for term in equations.factors]
    names = np.array(equations.names)
    if not focus:
        bought = {
            v.name for v, gaps in zip(sample.variables, sample.gaps.T, strict=True) if gaps.any()
        }
        masks = np.array([bool(columns & bought) for columns in involved]), names != INTERCEPT
        return next((mask for mask in masks if mask.any()), np.ones(len(names), dtype=bool))
    chosen = np.zeros(len(names), dtype=bool)
    for name in focus:
        parts = set(name.split(":"))
        mask = (names == name) | [name in columns or parts == columns for columns in involved]
        mask |= name == sample.variables[0].name
        if not mask.any():
            raise AskwiseError(f"The focus {name!r} is none of {listed(equations.names)}.")
        chosen |= mask
    return chosen


def neyman_utilities(variance: np.ndarray, price: np.ndarray, usual: float) -> np.ndarray:
    """In proportion to the optimal inclusion probabilities, with an even share mixed in.

    Args:
        variance: The variance of each row's influence given phase one, shape (n_rows, n_strata).
        price: The price of each row, shape (n_rows,).
        usual: The mean standard deviation among the rows that can be drawn.
    """
    spread = np.sqrt(variance) / usual if usual > 0 else np.ones_like(variance)
    price = np.maximum(price, 1e-3 * price.max() or 1.0)  # a free row counts as very cheap
    return np.asarray(((1 - EVEN_SHARE) * spread + EVEN_SHARE) / np.sqrt(price)[:, None])


def top_up(utilities: np.ndarray, so_far: np.ndarray, scale: float) -> np.ndarray:
    """The probabilities for one more draw that raise `so_far` to `scale * utilities`."""
    aim = np.minimum(scale * utilities, 1)
    return np.asarray(np.maximum(aim - so_far, 0) / np.maximum(1 - so_far, 1e-12))


def scale_for(utilities: np.ndarray, so_far: np.ndarray, size: float) -> float:
    """The scale at which `top_up` draws `size` of these rows, by bisection."""
    every = len(utilities) // 50_000 + 1
    size *= len(utilities[::every]) / max(len(utilities), 1)
    utilities, so_far = utilities[::every], so_far[::every]
    low, high = 0.0, 1 / utilities.min(initial=np.inf)
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if top_up(utilities, so_far, middle).sum() < size else (low, middle)
        )
    return high
