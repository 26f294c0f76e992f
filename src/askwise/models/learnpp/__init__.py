"""Learn++.MF: the classifier, its theory and a check of its assumption."""

from askwise.models.learnpp.classifier import LearnPPMFClassifier, Vote
from askwise.models.learnpp.ensemble import LearnPPSettings, SubspaceEnsemble
from askwise.models.learnpp.redundancy import Redundancy, check_redundancy
from askwise.models.learnpp.theory import members_needed, share_processed, usable_chances

__all__ = [
    "LearnPPMFClassifier",
    "LearnPPSettings",
    "Redundancy",
    "SubspaceEnsemble",
    "Vote",
    "check_redundancy",
    "members_needed",
    "share_processed",
    "usable_chances",
]
