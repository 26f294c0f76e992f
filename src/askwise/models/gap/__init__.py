"""GapClassifier and GapRegressor, and the ensemble behind both."""

from askwise.models.gap.ensemble import N_FOLDS, GapEnsemble
from askwise.models.gap.estimators import GapClassifier, GapModel, GapRegressor

__all__ = ["N_FOLDS", "GapClassifier", "GapEnsemble", "GapModel", "GapRegressor"]
