"""MDIS, its rivals and its open ideas, from the paper on selective instance completion."""

from askwise.strategies.paper.best_case import BestCase
from askwise.strategies.paper.error_sampling import ErrorSampling
from askwise.strategies.paper.expected_utility import ExpectedUtility
from askwise.strategies.paper.farthest import FarthestDisagreement
from askwise.strategies.paper.goda import GODA
from askwise.strategies.paper.jis import JIS
from askwise.strategies.paper.mdis import MDIS
from askwise.strategies.paper.sampled import SampledDisagreement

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
