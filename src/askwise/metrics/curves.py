"""How many times less must be bought to reach the same quality."""

import numpy as np
from numpy.typing import ArrayLike


def saving(amounts: ArrayLike, losses: ArrayLike, target: float) -> float:
    """The last of `amounts`, divided by the amount at which `losses` first reach `target`.

    `amounts` rise from above zero: shares completed, or money. Between them the loss is
    interpolated on a log scale. The result runs from 1 (never reached) to last / first.
    """
    amounts, losses = np.asarray(amounts, dtype=float), np.asarray(losses, dtype=float)
    reached = np.flatnonzero(losses <= target)
    if not reached.size:
        return 1.0
    pair = [reached[0], max(reached[0] - 1, 0)]
    needed = np.exp(np.interp(target, losses[pair], np.log(amounts[pair])))
    return float(amounts[-1] / needed)
