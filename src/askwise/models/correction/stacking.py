"""Small fits on the held-out scores of the phase-two rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from askwise.metrics import effective_size
from askwise.metrics.losses import Loss

# The figures beside these constants are from `python -m benchmarks.correction`.
# On the stacking weights' distance from their prior. Without it the log loss rises by 5%, and in
# the worst run threefold.
PENALTY = 7.0
# The later models take over as their gain in log likelihood goes from -GATE to GATE. That buys
# safety: with no gate, or a sharp one, the worst run loses 11 or 21%.
GATE = 8.0
CALIBRATION_PENALTY = 0.3  # keeps the offsets finite where a few rows separate the classes
_CALIBRATION_CELLS = 2_000_000


@dataclass(frozen=True)
class Likelihood:
    """The negative log likelihood of labelled rows, as a function of their scores."""

    loss: Loss
    y: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, loss: Loss, y: np.ndarray, weight: np.ndarray, scores: np.ndarray) -> "Likelihood":
        """Weighted rows count for their effective number. `scores` give the noise of a number."""
        scale = effective_size(weight) / weight.sum() / loss.dispersion(scores, y, weight)
        return cls(loss, y, scale * weight)

    def __call__(self, scores: np.ndarray) -> float:
        return self.loss.total(scores, self.y, self.weight)[0]

    def fit(
        self,
        start: np.ndarray,
        features: np.ndarray,
        prior_mean: np.ndarray,
        penalty: float,
        least: float | None = None,
    ) -> Any:
        """The ridge coefficients of `features` (n_rows, n_outputs, n_features) added to `start`."""

        def objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.loss.total(start + features @ coefficients, self.y, self.weight)
            away = coefficients - prior_mean
            gradient = np.einsum("ro,rof->f", gradient, features)
            return value + penalty * away @ away, gradient + 2 * penalty * away

        bounds = [(least, None)] * len(prior_mean)
        return minimize(objective, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds)


def stack(
    likelihood: Likelihood,
    before: np.ndarray,
    start: np.ndarray,
    features: np.ndarray,
    share: float,
    novelty: float,
) -> tuple[np.ndarray, float]:
    """The weights of the earlier and the second-stage scores, and the weight left to phase one.

    Args:
        likelihood: Of the bought rows.
        before: Their phase-one scores, offsets included.
        start: The baseline and the offsets.
        features: The two models' held-out scores on top of that, shape (n_rows, n_outputs, 2).
        share: The second stage's prior weight at a novelty of 1.
        novelty: `TwoPhaseSample.novelty`. Where it is small, what the bought rows seem to teach
            is mostly luck.
    """
    share *= np.sqrt(novelty)
    best = likelihood.fit(start, features, np.array([1 - share, share]), PENALTY / novelty, least=0)
    gate = _gate(likelihood(before) - best.fun)
    return gate * best.x, 1 - gate


def _gate(gain: float) -> float:
    """The later models' part: a half if their gain in log likelihood is nil."""
    return float(np.interp(gain, (-GATE, GATE), (0, 1)))


def calibrated_offsets(
    loss: Loss,
    y: np.ndarray,
    weight: np.ndarray,
    offset: np.ndarray,
    baseline: np.ndarray,
    lead: np.ndarray,
) -> np.ndarray:
    """The offsets, adjusted until the bought rows' phase-one values teach nothing new.

    `baseline + lead` are the phase-one model's held-out scores for those values. What they get
    wrong on the bought rows is sampling noise, or an error in the inclusion probabilities. Left
    in, a later model would learn it, and held-out rows would seem to bear it out.
    """
    n_outputs = offset.shape[1]
    some = slice(None, None, 1 + len(y) * n_outputs**2 // _CALIBRATION_CELLS)
    start = (baseline + lead + offset)[some]
    unit = np.sqrt(loss.dispersion(start, y[some], weight[some]))
    biases = np.broadcast_to(unit * np.eye(n_outputs), (len(start), n_outputs, n_outputs))
    features = np.concatenate([lead[some, :, None], biases], axis=2)
    likelihood = Likelihood.of(loss, y[some], weight[some], start)
    found = likelihood.fit(start, features, np.zeros(1 + n_outputs), CALIBRATION_PENALTY).x
    return np.asarray(offset + found[0] * lead + unit * found[1:])
