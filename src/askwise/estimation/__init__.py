"""Means, shares and regression coefficients from a campaign's two-phase sample."""

from askwise.estimation.estimating import estimate
from askwise.estimation.forecasting import Forecast, forecast
from askwise.estimation.result import Estimate, Estimates

__all__ = ["Estimate", "Estimates", "Forecast", "estimate", "forecast"]
