"""Measures of quality, their intervals, the saving, and the distance between classifiers."""

from askwise.metrics.calibration import Calibration, calibration_curve
from askwise.metrics.distance import (
    classifier_distance,
    progress_bound,
    retention,
    retention_by_thirds,
    weight_angle,
)
from askwise.metrics.intervals import Interval, bootstrap, effective_size, mean_interval, measure
from askwise.metrics.metric import METRICS, Metric, metric_named, metrics_for, resolve_metric
from askwise.metrics.scores import (
    accuracy,
    auc,
    calibration_error,
    log_loss,
    mae,
    r2,
    rarest_class,
    rmse,
    row_losses,
    saving,
    top_tenth,
)

__all__ = [
    "METRICS",
    "Calibration",
    "Interval",
    "Metric",
    "accuracy",
    "auc",
    "bootstrap",
    "calibration_curve",
    "calibration_error",
    "classifier_distance",
    "effective_size",
    "log_loss",
    "mae",
    "mean_interval",
    "measure",
    "metric_named",
    "metrics_for",
    "progress_bound",
    "r2",
    "rarest_class",
    "resolve_metric",
    "retention",
    "retention_by_thirds",
    "rmse",
    "row_losses",
    "saving",
    "top_tenth",
    "weight_angle",
]
