"""Strategies by name. Each module of this package is searched, so a new one needs no entry."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from askwise.design import Strategy
from askwise.errors import AskwiseError
from askwise.text import listed


def strategy_classes(hint: str = "") -> Iterator[Any]:
    """Every class in this package that has a `name` and a `utilities` method.

    The module called `hint` comes first, since the others may be slow to import.
    """
    modules = [each.name for each in pkgutil.iter_modules(import_module(__package__).__path__)]
    for name in sorted(modules, key=lambda name: name != hint.lower().replace("-", "_")):
        module = import_module(f"askwise.strategies.{name}")
        for _, found in inspect.getmembers(module, inspect.isclass):
            if _is_strategy(found) and found.__module__.startswith(module.__name__):
                yield found


def strategy_names() -> list[str]:
    """The names that `resolve_strategy` takes."""
    return sorted(found.name for found in strategy_classes() if _has_defaults(found))


def resolve_strategy(
    strategy: str | Strategy, parameters: Mapping[str, Any] | None = None
) -> Strategy:
    """The strategy of that name, with these parameters or its defaults; or the object itself.

    Example:
        >>> resolve_strategy("random")
        Random()
    """
    if isinstance(strategy, str):
        for found in strategy_classes(strategy):
            if found.name == strategy.lower() and _has_defaults(found):
                built: Strategy = found(**parameters or {})
                return built
    elif _is_strategy(strategy) and not isinstance(strategy, type):
        return strategy
    raise AskwiseError(
        f"{strategy!r} is not a strategy. Give one of {listed(strategy_names(), most=30)}, or an "
        "object with a `name` and a `utilities(state)` method."
    )


def _is_strategy(found: Any) -> bool:
    return hasattr(found, "utilities") and hasattr(found, "name")


def _has_defaults(found: type) -> bool:
    return all(p.default is not p.empty for p in inspect.signature(found).parameters.values())
