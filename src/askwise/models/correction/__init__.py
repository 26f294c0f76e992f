"""The model of a campaign: any estimator, corrected for how the bought records were selected."""

from askwise.models.correction.estimators import (
    CorrectedClassifier,
    CorrectedModel,
    CorrectedRegressor,
    fit_corrected,
)
from askwise.models.correction.sample import TwoPhaseSample
from askwise.models.correction.stages import Stages

__all__ = [
    "CorrectedClassifier",
    "CorrectedModel",
    "CorrectedRegressor",
    "Stages",
    "TwoPhaseSample",
    "fit_corrected",
]
