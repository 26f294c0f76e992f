"""Ways of valuing incomplete rows, and of picking among them."""

from typing import TYPE_CHECKING, Any

from askwise.design import State as State
from askwise.design import Strategy as Strategy
from askwise.strategies.registry import resolve_strategy as resolve_strategy
from askwise.strategies.registry import strategy_classes
from askwise.strategies.registry import strategy_names as strategy_names

if TYPE_CHECKING:
    from askwise.strategies.balanced import Balanced as Balanced
    from askwise.strategies.mdis import GODA as GODA
    from askwise.strategies.mdis import JIS as JIS
    from askwise.strategies.mdis import MDIS as MDIS
    from askwise.strategies.mdis import BestCase as BestCase
    from askwise.strategies.mdis import ErrorSampling as ErrorSampling
    from askwise.strategies.mdis import ExpectedUtility as ExpectedUtility
    from askwise.strategies.mdis import FarthestDisagreement as FarthestDisagreement
    from askwise.strategies.mdis import SampledDisagreement as SampledDisagreement
    from askwise.strategies.precision import Precision as Precision
    from askwise.strategies.random import Random as Random
    from askwise.strategies.surprise import Surprise as Surprise


def __getattr__(name: str) -> Any:
    """Strategies are imported on first use, since most need scikit-learn or LightGBM."""
    if name[0].isupper():
        for found in strategy_classes(name):
            if found.__name__ == name:
                return found
    raise AttributeError(f"module 'askwise.strategies' has no attribute {name!r}")
