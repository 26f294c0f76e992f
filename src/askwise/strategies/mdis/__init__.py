"""MDIS, its rivals and its open ideas, from the paper on selective instance completion."""

from askwise.strategies.mdis.best_case import BestCase
from askwise.strategies.mdis.error_sampling import ErrorSampling
from askwise.strategies.mdis.expected_utility import ExpectedUtility
from askwise.strategies.mdis.farthest import FarthestDisagreement
from askwise.strategies.mdis.goda import GODA
from askwise.strategies.mdis.jis import JIS
from askwise.strategies.mdis.mdis import MDIS
from askwise.strategies.mdis.sampled import SampledDisagreement

__all__ = [
    "GODA",
    "JIS",
    "MDIS",
    "BestCase",
    "ErrorSampling",
    "ExpectedUtility",
    "FarthestDisagreement",
    "SampledDisagreement",
]
