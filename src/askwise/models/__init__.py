"""Classifiers for tables with gaps, and their files."""

from askwise.models.base import TableClassifier as TableClassifier
from askwise.models.corrected import CorrectedClassifier as CorrectedClassifier
from askwise.models.gap import GapClassifier as GapClassifier
from askwise.models.gap import GapEnsemble as GapEnsemble
from askwise.models.learnpp import LearnPPMFClassifier as LearnPPMFClassifier
from askwise.models.member import Member as Member
from askwise.models.storage import load_model as load_model
from askwise.models.storage import save_model as save_model
