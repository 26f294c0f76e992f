"""Classifiers for tables with gaps, and their files."""

from askwise.models.base import TableClassifier as TableClassifier
from askwise.models.correction import CorrectedClassifier as CorrectedClassifier
from askwise.models.gap import GapClassifier as GapClassifier
from askwise.models.gap import GapEnsemble as GapEnsemble
from askwise.models.learnpp import LearnPPMFClassifier as LearnPPMFClassifier
from askwise.models.member import Member as Member
