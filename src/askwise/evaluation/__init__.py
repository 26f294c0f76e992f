"""How good a campaign's model is, whether to go on, and back-tests of strategies."""

from askwise.evaluation.advice import Advice, advise
from askwise.evaluation.assessment import Assessment
from askwise.evaluation.backtesting import Backtest, backtest, last_backtest
from askwise.evaluation.validation import ValidationSet, can_judge

__all__ = [
    "Advice",
    "Assessment",
    "Backtest",
    "ValidationSet",
    "advise",
    "backtest",
    "can_judge",
    "last_backtest",
]
