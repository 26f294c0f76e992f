"""The model of a campaign: any learner, corrected for how the completed rows were picked."""

from askwise.models.correction.classifier import CorrectedClassifier
from askwise.models.correction.stages import Purchases

__all__ = ["CorrectedClassifier", "Purchases"]
