"""Tables with gaps: what to complete, when to stop, and what to predict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askwise.campaign import Campaign as Campaign
    from askwise.data import Schema as Schema
    from askwise.data import inspect_table as inspect_table
    from askwise.data.costs import Costs as Costs
    from askwise.errors import AskwiseError as AskwiseError
    from askwise.errors import AskwiseWarning as AskwiseWarning
    from askwise.estimation import estimate as estimate
    from askwise.estimation import forecast as forecast
    from askwise.evaluation import advise as advise
    from askwise.evaluation import backtest as backtest
    from askwise.files import read_table as read_table
    from askwise.files import write_table as write_table
    from askwise.formats.model import load_model as load_model
    from askwise.formats.model import save_model as save_model
    from askwise.models import GapClassifier as GapClassifier
    from askwise.models import GapRegressor as GapRegressor
    from askwise.models import LearnPPMFClassifier as LearnPPMFClassifier
    from askwise.report import write_report as write_report
    from askwise.serving import suggest as suggest
    from askwise.serving.decisions import Policy as Policy

__version__ = "0.2.0"

# Loaded on first use: scikit-learn alone takes over a second to import.
_HOMES = {
    "AskwiseError": "errors",
    "AskwiseWarning": "errors",
    "Campaign": "campaign",
    "Costs": "data.costs",
    "GapClassifier": "models",
    "GapRegressor": "models",
    "LearnPPMFClassifier": "models",
    "Policy": "serving.decisions",
    "Schema": "data",
    "advise": "evaluation",
    "backtest": "evaluation",
    "estimate": "estimation",
    "forecast": "estimation",
    "inspect_table": "data",
    "load_model": "formats.model",
    "read_table": "files",
    "save_model": "formats.model",
    "suggest": "serving",
    "write_report": "report",
    "write_table": "files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'askwise' has no attribute {name!r}")
    return getattr(import_module(f"askwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
