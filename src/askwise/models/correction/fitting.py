"""Learning from rows that were bought because of their labels, without the bias.

Three models are fitted. The phase-one model sees the table before any purchase. The joint model
sees that and the bought rows as they are now. The second-stage model sees only the bought rows, and
learns what the joint model leaves. Held-out bought rows then weigh the last two.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from askwise.models.correction.sample import TwoPhaseSample
from askwise.models.correction.stacking import STACKING_PENALTY, Likelihood, calibrated_offsets
from askwise.models.correction.stages import Coverage, LaterModel, Stages
from askwise.models.cross_fitting import CrossFitMember, CrossFitted, fit_plain

FEWEST_BOUGHT = 6  # fewer rows cannot be split into folds that show whether they help
DAMPING = 0.7  # the share of the earlier model's scores that the second stage builds on
_MOST_PHASE_ONE_ROWS = 50_000  # in the joint model
_MOST_STACKING_ROWS = 20_000


@dataclass(frozen=True)
class Learner:
    """Makes unfitted models of one kind.

    Attributes:
        first: Makes the phase-one model.
        later: Makes a model that sees the purchases.
        augmented: Whether they take offsets and train with cells hidden, as gap ensembles do.
            Any other kind gets no joint model, and needs clearer evidence.
    """

    first: Callable[[], CrossFitMember]
    later: Callable[[], CrossFitMember]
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
    earlier = fit_plain(learner.first(), masked.X_first, sample.y, target, sample.groups)
    later, weights, intercept = [], np.ones(1), np.zeros(target.n_outputs)
    if enough:
        later, weights, intercept = _fit_phase_two(masked, learner, earlier, rng)
    later = [LaterModel(earlier).locate(np.arange(len(sample.y)), sample.groups), *later]
    return Stages(first, later, np.r_[0, weights], intercept, Coverage.of(sample, augmented=True))


def _fit_phase_two(
    sample: TwoPhaseSample, learner: Learner, first: CrossFitted, rng: np.random.Generator
) -> tuple[list[LaterModel], np.ndarray, np.ndarray]:
    """The later models, the weights of `first` and of each of them, and the intercept."""
    X, rows, y, loss = sample.X, sample.rows, sample.y[sample.rows], sample.target.loss
    n_rows = len(sample.y)
    baseline = loss.baseline(sample.y, np.ones(n_rows), np.zeros((n_rows, sample.target.n_outputs)))
    offset, weight = _calibrated_selection(sample, first, baseline)
    start = baseline + offset

    def fitted(
        X: np.ndarray, records: np.ndarray, weight: np.ndarray, offset: np.ndarray
    ) -> LaterModel:
        member = learner.later().fit(X, sample.y[records], weight, offset, sample.groups[records])
        return LaterModel(member).locate(records, sample.groups)

    # Each lead is a model's held-out scores for the bought rows, less the baseline.
    later, first_lead = [], first.held_out_scores(X, rows) - baseline
    lead = first_lead
    if learner.augmented:
        unbought = np.setdiff1d(np.arange(len(sample.y)), rows[~sample.gained])
        unbought = rng.permutation(unbought)[:_MOST_PHASE_ONE_ROWS]
        joint = fitted(
            np.vstack([X, sample.X_first[unbought]]),
            np.r_[rows, unbought],
            np.r_[weight, np.ones(len(unbought))],
            np.vstack([start, np.tile(baseline, (len(unbought), 1))]),
        )
        later, lead = [joint], joint.held_out_scores(X, rows)
    later.append(fitted(X, rows, weight, start + DAMPING * lead))
    second_lead = DAMPING * lead + later[-1].held_out_scores(X, rows)

    likelihood = Likelihood.of(loss, y, weight, start + first_lead)
    share, proof = (0.5, 1.0) if learner.augmented else (0.3, 4.0)
    share *= np.sqrt(sample.novelty)
    features = np.stack([lead, second_lead], axis=2)
    best = likelihood.fit(
        start, features, np.array([1 - share, share]), STACKING_PENALTY / sample.novelty, least=0
    )
    gate = np.clip((likelihood(start + first_lead) - best.fun - proof) / 4 + 0.5, 0, 1)
    weights = gate * np.array([best.x @ [1, DAMPING], best.x[1]])
    weights = np.r_[0, weights] if learner.augmented else weights
    weights[0] += 1 - gate
    return later, weights, (1 - weights[0]) * baseline


def _calibrated_selection(
    sample: TwoPhaseSample, first: CrossFitted, baseline: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    offset, weight = sample.selection()
    offset, gained = offset.copy(), sample.gained
    rows = sample.rows[gained]
    lead = first.held_out_scores(sample.X_first[rows], rows) - baseline
    offset[gained] = calibrated_offsets(
        sample.target.loss, sample.y[rows], weight[gained], offset[gained], baseline, lead
    )
    return offset, weight
