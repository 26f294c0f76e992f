"""Small fits on held-out scores: how far to trust the later models, and the chances."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

SHRINKAGE = 10.0
_CALIBRATION_SHRINKAGE = 0.3
_CALIBRATION_CELLS = 2_000_000


def calibrated(
    log_chances: np.ndarray, scores: np.ndarray, lead: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The chances, adjusted until the bought rows' first values alone teach nothing new.

    `scores` are the first model's for those values, and `lead` the same less the prior. What they
    get wrong on the bought rows is the luck of the draw, or a flaw in the chances. Left in, a later
    model would learn it, and held-out rows would seem to bear it out.
    """
    n_classes = scores.shape[1]
    some = slice(None, None, 1 + len(y) * n_classes**2 // _CALIBRATION_CELLS)
    biases = np.broadcast_to(np.eye(n_classes), (len(y[some]), n_classes, n_classes))
    moves = np.concatenate([lead[some, :, None], biases], axis=2)
    start, usual = (scores + log_chances)[some], np.zeros(1 + n_classes)
    shares = _fit(start, moves, y[some], usual, _CALIBRATION_SHRINKAGE).x
    return np.asarray(log_chances + shares[0] * lead + shares[1:])


def fit_shares(
    start: np.ndarray,
    moves: np.ndarray,
    y: np.ndarray,
    usual: np.ndarray,
    proof: float,
    leeway: np.ndarray | float = 1.0,
) -> np.ndarray:
    """How far to go from the scores `start` along each of `moves` (rows by classes by moves).

    The shares are shrunk towards `usual`, and then towards no move at all, unless they raise the
    log likelihood by well over `proof`. A move's `leeway` scales both its usual share and how far
    it is expected to stray from that.
    """
    bounds = [(-0.5, 1.0), *[(0.0, 2.0)] * (len(usual) - 1)]
    best = _fit(start, moves, y, usual * leeway, SHRINKAGE / leeway**2, bounds)
    gain = -log_softmax(start, axis=1)[np.arange(len(y)), y].sum() - best.fun
    return np.asarray(best.x * expit(gain - proof))


def _fit(
    start: np.ndarray,
    moves: np.ndarray,
    y: np.ndarray,
    usual: np.ndarray,
    shrinkage: np.ndarray | float,
    bounds: Any = None,
) -> Any:
    truth = y[:, None] == np.arange(start.shape[1])

    def loss(shares: np.ndarray) -> tuple[float, np.ndarray]:
        fit, away = log_softmax(start + moves @ shares, axis=1), shares - usual
        slope = np.einsum("rc,rcm->m", np.exp(fit) - truth, moves)
        return shrinkage * away @ away - fit[truth].sum(), 2 * shrinkage * away + slope

    return minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds)
