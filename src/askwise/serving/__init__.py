"""Putting a model to work: training it with an estimate, scoring records, and what to measure."""

from askwise.serving.decisions import Bill, Evaluation, Order, Policy
from askwise.serving.estimate import Estimate
from askwise.serving.records import Records
from askwise.serving.scoring import score, score_batches
from askwise.serving.suggestions import suggest
from askwise.serving.training import Trained, train, train_campaign

__all__ = [
    "Bill",
    "Estimate",
    "Evaluation",
    "Order",
    "Policy",
    "Records",
    "Trained",
    "score",
    "score_batches",
    "suggest",
    "train",
    "train_campaign",
]
