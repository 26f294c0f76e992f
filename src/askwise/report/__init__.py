"""The HTML report, and its plots as matplotlib functions."""

from askwise.report.page import write_report
from askwise.report.plots import plot_backtest, plot_columns, plot_gaps, plot_quality

__all__ = ["plot_backtest", "plot_columns", "plot_gaps", "plot_quality", "write_report"]
