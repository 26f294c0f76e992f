"""The model of a campaign: any learner, corrected for how the completed rows were picked."""

from askwise.models.corrected.classifier import CorrectedClassifier
from askwise.models.corrected.stages import Purchases

__all__ = ["CorrectedClassifier", "Purchases"]
