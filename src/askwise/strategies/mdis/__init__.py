"""MDIS, its rivals and its open ideas, from the paper on selective instance completion."""

from askwise.strategies.mdis.disagreement import FarthestDisagreement, SampledDisagreement
from askwise.strategies.mdis.mdis import JIS, MDIS
from askwise.strategies.mdis.rivals import GODA, BestCase, ErrorSampling, ExpectedUtility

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
