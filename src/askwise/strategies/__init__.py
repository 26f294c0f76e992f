"""Ways of valuing incomplete rows, and of picking among them."""

from typing import TYPE_CHECKING, Any

from askwise.design.state import State as State
from askwise.design.state import Strategy as Strategy
from askwise.strategies import registry
from askwise.strategies.registry import STRATEGIES as STRATEGIES
from askwise.strategies.registry import resolve_strategy as resolve_strategy

if TYPE_CHECKING:
    from askwise.strategies.mdis import GODA as GODA
    from askwise.strategies.mdis import JIS as JIS
    from askwise.strategies.mdis import MDIS as MDIS
    from askwise.strategies.mdis import BestCase as BestCase
    from askwise.strategies.mdis import ErrorSampling as ErrorSampling
    from askwise.strategies.mdis import ExpectedUtility as ExpectedUtility
    from askwise.strategies.mdis import FarthestDisagreement as FarthestDisagreement
    from askwise.strategies.mdis import SampledDisagreement as SampledDisagreement
    from askwise.strategies.random import Random as Random
    from askwise.strategies.surprise import Surprise as Surprise

# The best case sees the true values, so it cannot be asked for by name.
_HOMES = {name: module for module, name in STRATEGIES.values()} | {"BestCase": "mdis"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'askwise.strategies' has no attribute {name!r}")
    return registry.load_class(_HOMES[name], name)
