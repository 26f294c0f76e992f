"""Replaying a campaign on known values."""

from askwise.backtesting.result import Backtest, Curve
from askwise.backtesting.running import STRATEGIES, backtest, last_backtest

__all__ = ["STRATEGIES", "Backtest", "Curve", "backtest", "last_backtest"]
