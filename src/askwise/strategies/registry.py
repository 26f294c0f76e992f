"""Strategies by name."""

from importlib import import_module

from askwise.design.state import Strategy
from askwise.errors import AskwiseError

# Name: (module, class). Loaded on first use, since most need scikit-learn or LightGBM.
STRATEGIES = {
    "surprise": ("surprise", "Surprise"),
    "random": ("random", "Random"),
    "mdis": ("mdis", "MDIS"),
    "jis": ("mdis", "JIS"),
    "error-sampling": ("mdis", "ErrorSampling"),
    "expected-utility": ("mdis", "ExpectedUtility"),
    "goda": ("mdis", "GODA"),
    "farthest": ("mdis", "FarthestDisagreement"),
    "sampled": ("mdis", "SampledDisagreement"),
}


def load_class(module: str, name: str) -> type:
    found: type = getattr(import_module(f"askwise.strategies.{module}"), name)
    return found


def resolve_strategy(strategy: str | Strategy) -> Strategy:
    """The strategy of that name with its default settings, or the object itself."""
    if isinstance(strategy, str) and strategy.lower() in STRATEGIES:
        strategy = load_class(*STRATEGIES[strategy.lower()])()
    if isinstance(strategy, str | type) or not (
        hasattr(strategy, "utilities") and hasattr(strategy, "name")
    ):
        raise AskwiseError(
            f"{strategy!r} is not a strategy. Give one of {', '.join(STRATEGIES)}, or an object "
            "with a `name` and a `utilities(state)` method."
        )
    return strategy
