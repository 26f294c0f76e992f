"""From a campaign's state to its model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from askwise.data import Encoder, Schema, several
from askwise.design import State
from askwise.errors import AskwiseError
from askwise.models import GapClassifier, GapRegressor, LearnPPMFClassifier
from askwise.models.base import TableModel
from askwise.models.correction import (
    CorrectedClassifier,
    CorrectedModel,
    CorrectedRegressor,
    Stages,
    TwoPhaseSample,
    fit_corrected,
)
from askwise.models.cross_fitting import CrossFitted
from askwise.text import listed

_MOST_COMPLETE_ROWS = 50_000  # of those complete from the start: phase one has learnt them all


def fit_model(
    state: State, estimator: Any = None, effort: float = 1.0, n_jobs: int | None = None
) -> CorrectedModel:
    """The campaign's model. `estimator` is "gap" (the default), "learnpp" or an instance."""
    kind = CorrectedRegressor if state.target.numeric else CorrectedClassifier
    estimator = _resolved(estimator, state, effort, n_jobs)
    encoder = state.encoder.pooled(state.X, state.groups)
    model = kind(estimator, schema=encoder.schema, random_state=state.seed)
    return model.learn(_sample(state, encoder), encoder)


def fit_member(
    state: State,
    effort: float = 1.0,
    n_jobs: int | None = None,
    estimator: Any = None,
    first: CrossFitted | None = None,
) -> Stages:
    """The model's scorer alone, for value matrices like the state's.

    No purchase changes the phase-one model. So `first` may be the `.first` of an earlier result
    for the same rows, phase-one values, labels, estimator and seed, which saves a third or more.
    """
    encoder = state.encoder.pooled(state.X, state.groups)
    estimator, sample = _resolved(estimator, state, effort, n_jobs), _sample(state, encoder)
    if not isinstance(first, _Recoded):
        return _recoded(fit_corrected(estimator, sample, encoder, state.seed), encoder, state)
    # Purchases can make a rare category common, so `first` keeps the codes that it learnt.
    stages = fit_corrected(estimator, sample, encoder, state.seed, replace(first, source=encoder))
    return replace(_recoded(stages, encoder, state), first=replace(first, source=state.encoder))


def scorer_of(model: CorrectedModel, state: State) -> Stages:
    """What `fit_member` gives, from the model that was fitted on this state."""
    return _recoded(model.member_, model.encoder_, state)


@dataclass(frozen=True)
class _Recoded:
    """A model that knows rare categories only as "(other)", for values in a campaign's codes."""

    model: CrossFitted
    encoder: Encoder
    source: Encoder

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.model.scores(self.encoder.recode(X, self.source))

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.model.held_out_scores(self.encoder.recode(X, self.source), rows)


def _recoded(stages: Stages, encoder: Encoder, state: State) -> Stages:
    models = [stages.first, *stages.later]
    first, *later = (_Recoded(model, encoder, state.encoder) for model in models)
    return replace(stages, first=first, later=later)


def _resolved(estimator: Any, state: State, effort: float, n_jobs: int | None) -> Any:
    if estimator is None or estimator == "gap":
        kind = GapRegressor if state.target.numeric else GapClassifier
        return kind(effort, random_state=state.seed, n_jobs=n_jobs)
    if estimator == "learnpp":
        return LearnPPMFClassifier(random_state=state.seed, n_jobs=n_jobs)
    if isinstance(estimator, TableModel):
        _check_schema(Schema.of(estimator.schema), state.encoder.schema)
        return clone(estimator).set_params(schema=None)
    return estimator


def _sample(state: State, encoder: Encoder) -> TwoPhaseSample:
    design, gained = state.design, state.filled.any(axis=1)
    complete = np.flatnonzero(design.bought & ~gained)
    complete = np.random.default_rng(state.seed).permutation(complete)[:_MOST_COMPLETE_ROWS]
    rows = np.union1d(np.flatnonzero(gained), complete)
    return TwoPhaseSample(
        target=state.target,
        X_first=encoder.recode(state.X_first, state.encoder),
        y=state.y,
        groups=state.groups,
        open_first=state.open_first,
        empty=state.empty,
        askable=state.askable,
        rows=rows,
        X=encoder.recode(state.X[rows], state.encoder),
        log_inclusion=design.offsets[rows],
    )


def _check_schema(own: Schema, applied: Schema) -> None:
    """The estimator gets values that were read already, so its schema can only repeat that one."""
    if unmet := sorted({setting for setting, _ in _declarations(own) - _declarations(applied)}):
        raise AskwiseError(
            f"The estimator's schema sets {listed(unmet)}, but a campaign reads its table by its "
            "own schema. Take it off the estimator and give it to Campaign(..., schema=...), or "
            "fit the estimator on campaign.export(for_training=True)."
        )


def _declarations(schema: Schema) -> set[tuple[str, str]]:
    """Each item of each setting that is not at its default."""
    defaults = vars(Schema())
    given = {name: value for name, value in vars(schema).items() if value != defaults[name]}
    return {
        (setting, repr(item))
        for setting, value in given.items()
        for item in (value.items() if isinstance(value, dict) else several(value))
    }
