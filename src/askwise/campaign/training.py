"""From a campaign's state to its model."""

from typing import Any

import numpy as np

from askwise.design import State
from askwise.models import GapClassifier, GapRegressor, LearnPPMFClassifier
from askwise.models.correction import (
    CorrectedClassifier,
    CorrectedModel,
    CorrectedRegressor,
    Stages,
    TwoPhaseSample,
    fit_corrected,
)
from askwise.models.cross_fitting import CrossFitted

_MOST_COMPLETE_ROWS = 50_000  # of those complete from the start: phase one has learnt them all


def fit_model(
    state: State, estimator: Any = None, effort: float = 1.0, n_jobs: int | None = None
) -> CorrectedModel:
    """The campaign's model. `estimator` is "gap" (the default), "learnpp" or an instance."""
    kind = CorrectedRegressor if state.target.numeric else CorrectedClassifier
    estimator = _resolved(estimator, state, effort, n_jobs)
    model = kind(estimator, schema=state.encoder.schema, random_state=state.seed)
    return model.learn(_sample(state), state.encoder)


def fit_member(
    state: State,
    effort: float = 1.0,
    n_jobs: int | None = None,
    estimator: Any = None,
    first: CrossFitted | None = None,
) -> Stages:
    """The model's scorer of value matrices alone, for those who fit it many times.

    No purchase changes the phase-one model. So `first` may be the `.first` of an earlier result
    for the same rows, phase-one values, labels, estimator and seed, which saves a third or more.
    """
    estimator = _resolved(estimator, state, effort, n_jobs)
    return fit_corrected(estimator, _sample(state), state.encoder, state.seed, first)


def _resolved(estimator: Any, state: State, effort: float, n_jobs: int | None) -> Any:
    if estimator is None or estimator == "gap":
        kind = GapRegressor if state.target.numeric else GapClassifier
        return kind(effort, random_state=state.seed, n_jobs=n_jobs)
    if estimator == "learnpp":
        return LearnPPMFClassifier(random_state=state.seed, n_jobs=n_jobs)
    return estimator


def _sample(state: State) -> TwoPhaseSample:
    design, gained = state.design, state.filled.any(axis=1)
    complete = np.flatnonzero(design.bought & ~gained)
    complete = np.random.default_rng(state.seed).permutation(complete)[:_MOST_COMPLETE_ROWS]
    rows = np.union1d(np.flatnonzero(gained), complete)
    return TwoPhaseSample(
        target=state.target,
        X_first=state.X_first,
        y=state.y,
        groups=state.groups,
        open_first=state.open_first,
        empty=state.empty,
        askable=state.askable,
        rows=rows,
        X=state.X[rows],
        log_inclusion=design.offsets[rows],
    )
