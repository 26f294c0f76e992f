"""Deciding new records in money: which test pays, and when to decide."""

from askwise.serving.decisions.evaluation import Bill, Evaluation
from askwise.serving.decisions.fetching import Order
from askwise.serving.decisions.policy import Policy

__all__ = ["Bill", "Evaluation", "Order", "Policy"]
