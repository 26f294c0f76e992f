"""Classification on tables with gaps: what to complete, when to stop, and what to predict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askwise.advice import advise as advise
    from askwise.backtesting import backtest as backtest
    from askwise.campaign import Campaign as Campaign
    from askwise.campaign import Costs as Costs
    from askwise.errors import AskwiseError as AskwiseError
    from askwise.errors import AskwiseWarning as AskwiseWarning
    from askwise.files import read_table as read_table
    from askwise.files import write_table as write_table
    from askwise.models import GapClassifier as GapClassifier
    from askwise.models import LearnPPMFClassifier as LearnPPMFClassifier
    from askwise.models import load_model as load_model
    from askwise.models import save_model as save_model
    from askwise.report import write_report as write_report
    from askwise.serving import suggest as suggest
    from askwise.table import Schema as Schema
    from askwise.table import inspect_table as inspect_table

__version__ = "0.1.0"

# Loaded on first use: scikit-learn alone takes over a second to import.
_HOMES = {
    "AskwiseError": "errors",
    "AskwiseWarning": "errors",
    "Campaign": "campaign",
    "Costs": "campaign",
    "GapClassifier": "models",
    "LearnPPMFClassifier": "models",
    "Schema": "table",
    "advise": "advice",
    "backtest": "backtesting",
    "inspect_table": "table",
    "load_model": "models",
    "read_table": "files",
    "save_model": "models",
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
