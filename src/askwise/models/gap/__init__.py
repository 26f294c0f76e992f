"""GapClassifier and GapRegressor, and the ensemble behind both."""

from askwise.models.gap.ensemble import GapEnsemble
from askwise.models.gap.estimators import GapClassifier, GapModel, GapRegressor
from askwise.models.gap.parts import N_FOLDS

__all__ = ["N_FOLDS", "GapClassifier", "GapEnsemble", "GapModel", "GapRegressor"]
