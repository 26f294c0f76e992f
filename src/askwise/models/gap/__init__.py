"""GapClassifier, and the ensemble behind it."""

from askwise.models.gap.classifier import GapClassifier
from askwise.models.gap.ensemble import N_FOLDS, GapEnsemble

__all__ = ["N_FOLDS", "GapClassifier", "GapEnsemble"]
