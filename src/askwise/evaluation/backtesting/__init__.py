"""Replaying a campaign on known values."""

from askwise.evaluation.backtesting.result import Backtest, Curve
from askwise.evaluation.backtesting.running import DEFAULT_STRATEGIES, backtest, last_backtest

__all__ = ["DEFAULT_STRATEGIES", "Backtest", "Curve", "backtest", "last_backtest"]
