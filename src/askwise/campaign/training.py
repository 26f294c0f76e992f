"""From a campaign's evidence to its model."""

from typing import Any

import numpy as np

from askwise.design.design import bought, inclusion
from askwise.design.evidence import Evidence
from askwise.models import GapClassifier, LearnPPMFClassifier
from askwise.models.correction import CorrectedClassifier, Purchases
from askwise.models.cross_fitting import CrossFitted
from askwise.models.summary import ValueSummary

_MOST_WHOLE_ROWS = 50_000  # of those complete from the start: the first model has learnt them all


def fit_model(
    evidence: Evidence, estimator: Any = None, effort: float = 1.0, n_jobs: int | None = None
) -> CorrectedClassifier:
    """The campaign's model. `estimator` is "gap" (the default), "learnpp" or a classifier."""
    model = _unfitted(evidence, estimator, effort, n_jobs)
    model.member_ = model.learn(_purchases(evidence))
    model.summary_ = ValueSummary.fit(
        evidence.X, evidence.y, np.ones(len(evidence.y)), evidence.layout, len(evidence.classes)
    )
    return model


def fit_member(evidence: Evidence, effort: float = 1.0, n_jobs: int | None = None) -> CrossFitted:
    """The default model's scorer of value matrices alone, for those who fit it many times."""
    member: CrossFitted = _unfitted(evidence, None, effort, n_jobs).learn(_purchases(evidence))
    return member


def _unfitted(
    evidence: Evidence, estimator: Any, effort: float, n_jobs: int | None
) -> CorrectedClassifier:
    if estimator is None or estimator == "gap":
        estimator = GapClassifier(effort, random_state=evidence.seed, n_jobs=n_jobs)
    elif estimator == "learnpp":
        estimator = LearnPPMFClassifier(random_state=evidence.seed, n_jobs=n_jobs)
    model = CorrectedClassifier(
        estimator, schema=evidence.encoder.schema, random_state=evidence.seed
    )
    return model.prepare(evidence.encoder, evidence.classes)


def _purchases(evidence: Evidence) -> Purchases:
    gained = evidence.filled.any(axis=1)
    whole = np.random.default_rng(evidence.seed).permutation(
        np.flatnonzero(bought(evidence) & ~gained)
    )
    rows = np.union1d(np.flatnonzero(gained), whole[:_MOST_WHOLE_ROWS])
    log_chances = np.log(inclusion(evidence)[rows])
    return Purchases(
        evidence.X_first, evidence.y, rows, evidence.X[rows], log_chances, evidence.askable
    )
