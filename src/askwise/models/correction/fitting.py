"""Learning from rows that were bought because of their labels, without the bias.

Three models are fitted. The phase-one model sees the table before any purchase. The joint model
sees that and the bought rows as they are now. The second-stage model sees only the bought rows, and
learns what the joint model leaves. Held-out bought rows then weigh the last two.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from askwise.models.correction.sample import TwoPhaseSample
from askwise.models.correction.stacking import Likelihood, calibrated_offsets, stack
from askwise.models.correction.stages import Coverage, LaterModel, Stages
from askwise.models.cross_fitting import CrossFitMember, CrossFitted, fit_plain

FEWEST_BOUGHT = 6  # fewer rows cannot be split into folds that show whether they help
# The figures beside these constants are from `python -m benchmarks.correction`.
# The share of the earlier model's scores that the second stage builds on. At 0 the log loss rises
# by 1%, and at 1 a number's squared error by 0.5%.
DAMPING = 0.7
# The second stage's prior weight after many purchases, for a gap ensemble and for any other model.
# Without that stage the loss rises by 1 to 2%. Other models overfit more, and so start lower.
SHARE, PLAIN_SHARE = 1.0, 0.75
_MOST_PHASE_ONE_ROWS = 50_000  # in the joint model
_MOST_STACKING_ROWS = 20_000


@dataclass(frozen=True)
class Learner:
    """A kind of model, of which a campaign fits several.

    Attributes:
        new: Makes an unfitted one.
        augmented: Whether they take offsets and train with cells hidden, as gap ensembles do.
            Any other kind gets no joint model.
    """

    new: Callable[[], CrossFitMember]
    augmented: bool


def fit_stages(sample: TwoPhaseSample, learner: Learner, first: CrossFitted, seed: int) -> Stages:
    """Fit a campaign's scorer on top of its fitted phase-one model."""
    rng, target = np.random.default_rng(seed), sample.target
    enough, hidden = sample.gained.sum() >= FEWEST_BOUGHT, sample.equalising_gaps(rng)
    if hidden is None:
        if not enough:
            return Stages(first)
        later, weights, intercept = _fit_phase_two(sample, learner, first, rng)
        return Stages(first, later, weights, intercept, Coverage.of(sample, learner.augmented))
    # `first` has learnt the pattern of open cells. For a record that has them filled, a model that
    # could not see the pattern takes its place.
    masked = sample.hiding(hidden)
    earlier = fit_plain(learner.new(), masked.X_first, sample.y, target, sample.groups)
    later, weights, intercept = [], np.ones(1), np.zeros(target.n_outputs)
    if enough:
        later, weights, intercept = _fit_phase_two(masked, learner, earlier, rng)
    later = [LaterModel(earlier).locate(np.arange(len(sample.y)), sample.groups), *later]
    return Stages(first, later, np.r_[0, weights], intercept, Coverage.of(sample, augmented=True))


def _fit_phase_two(
    sample: TwoPhaseSample, learner: Learner, first: CrossFitted, rng: np.random.Generator
) -> tuple[list[LaterModel], np.ndarray, np.ndarray]:
    """The later models, the weights of `first` and of each of them, and the intercept."""
    offset, weight = sample.selection()
    start = sample.baseline + _calibrated(sample, first, offset, weight)
    some = rng.permutation(len(weight))[:_MOST_STACKING_ROWS]
    X, rows = sample.X, sample.rows
    # A lead is a model's held-out scores for the bought rows, less the baseline.
    first_lead = first.held_out_scores(X, rows) - sample.baseline
    joint = [_fit_joint(sample, learner, weight, start, rng)] if learner.augmented else []
    lead = joint[0].held_out_scores(X, rows) if joint else first_lead
    second = _fit_later(sample, learner, X, rows, weight, start + DAMPING * lead)
    second_lead = DAMPING * lead[some] + second.held_out_scores(X[some], rows[some])

    before = (start + first_lead)[some]
    likelihood = Likelihood.of(sample.target.loss, sample.y[rows[some]], weight[some], before)
    features = np.stack([lead[some], second_lead], axis=2)
    share = SHARE if joint else PLAIN_SHARE
    (earlier, own), kept = stack(likelihood, before, start[some], features, share, sample.novelty)
    weights = np.array([0.0] * len(joint) + [earlier + DAMPING * own, own])
    weights[0] += kept
    return [*joint, second], weights, (1 - weights[0]) * sample.baseline


def _fit_joint(
    sample: TwoPhaseSample,
    learner: Learner,
    weight: np.ndarray,
    start: np.ndarray,
    rng: np.random.Generator,
) -> LaterModel:
    """The bought rows as they are now, and beside them the table as it was at first."""
    rows = np.setdiff1d(np.arange(len(sample.y)), sample.rows[~sample.gained])
    rows = rng.permutation(rows)[:_MOST_PHASE_ONE_ROWS]
    return _fit_later(
        sample,
        learner,
        X=np.vstack([sample.X, sample.X_first[rows]]),
        records=np.r_[sample.rows, rows],
        weight=np.r_[weight, np.ones(len(rows))],
        offset=np.vstack([start, np.tile(sample.baseline, (len(rows), 1))]),
    )


def _fit_later(
    sample: TwoPhaseSample,
    learner: Learner,
    X: np.ndarray,
    records: np.ndarray,
    weight: np.ndarray,
    offset: np.ndarray,
) -> LaterModel:
    member = learner.new().fit(X, sample.y[records], weight, offset, sample.groups[records])
    return LaterModel(member).locate(records, sample.groups)


def _calibrated(
    sample: TwoPhaseSample, first: CrossFitted, offset: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The offsets, with those of the rows that gained a value calibrated."""
    gained, baseline, loss = sample.gained, sample.baseline, sample.target.loss
    rows, own = sample.rows[gained], offset.copy()
    lead, y = first.held_out_scores(sample.X_first[rows], rows) - baseline, sample.y[rows]
    own[gained] = calibrated_offsets(loss, y, weight[gained], offset[gained], baseline, lead)
    return own
