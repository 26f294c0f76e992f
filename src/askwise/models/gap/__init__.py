"""GapClassifier and GapRegressor, and the ensemble behind both."""

from askwise.models.gap.ensemble import GapEnsemble
from askwise.models.gap.estimators import (
    LEAST_EFFORT,
    GapClassifier,
    GapModel,
    GapRegressor,
    checked_effort,
)
from askwise.models.gap.parts import N_FOLDS

__all__ = [
    "LEAST_EFFORT",
    "N_FOLDS",
    "GapClassifier",
    "GapEnsemble",
    "GapModel",
    "GapRegressor",
    "checked_effort",
]
