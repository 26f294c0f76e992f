"""The HTML report, and its plots as matplotlib functions."""

from askwise.report.page import render_report, write_report
from askwise.report.plots import (
    plot_backtest,
    plot_calibration,
    plot_columns,
    plot_estimates,
    plot_gaps,
    plot_quality,
)
from askwise.report.policy_plot import plot_policy

__all__ = [
    "plot_backtest",
    "plot_calibration",
    "plot_columns",
    "plot_estimates",
    "plot_gaps",
    "plot_policy",
    "plot_quality",
    "render_report",
    "write_report",
]
