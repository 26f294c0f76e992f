"""Classifiers and regressors for tables with gaps."""

from askwise.models.base import TableClassifier as TableClassifier
from askwise.models.base import TableModel as TableModel
from askwise.models.base import TableRegressor as TableRegressor
from askwise.models.correction import CorrectedClassifier as CorrectedClassifier
from askwise.models.correction import CorrectedRegressor as CorrectedRegressor
from askwise.models.gap import GapClassifier as GapClassifier
from askwise.models.gap import GapEnsemble as GapEnsemble
from askwise.models.gap import GapModel as GapModel
from askwise.models.gap import GapRegressor as GapRegressor
from askwise.models.learnpp import LearnPPMFClassifier as LearnPPMFClassifier
from askwise.models.member import Member as Member
