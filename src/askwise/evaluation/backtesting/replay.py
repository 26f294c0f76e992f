"""One rehearsal of a campaign, on rows whose hidden values play the respondents."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from askwise.campaign import Campaign
from askwise.errors import AskwiseWarning
from askwise.metrics import Metric, retention_by_thirds
from askwise.strategies import Strategy


@dataclass(frozen=True)
class Stage:
    """A table with gaps, its true values, and other rows to test on."""

    campaign: Campaign
    truth: pl.DataFrame
    test_table: pl.DataFrame
    test_labels: np.ndarray  # positions in `classes`
    test_weight: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class Replay:
    """What stood after each round, from buying nothing on."""

    quality: list[float]
    records: list[int]
    retention: np.ndarray


@dataclass(frozen=True)
class Rules:
    """What all replays of a back-test share."""

    shares: tuple[float, ...]
    metric: Metric
    estimator: Any
    effort: float


def replay(stage: Stage, strategy: Strategy, rules: Rules) -> Replay:
    """Spend each share of the full price in turn, and test the model after every round."""
    everyone = np.arange(len(stage.truth))
    campaign = stage.campaign.rehearsal(everyone, seed=stage.campaign.settings.seed)
    campaign.n_jobs = 1
    # One thread gives the same sums in a worker as here. A rehearsal's warnings concern no one.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", AskwiseWarning)
        records, predictions = [0], [_predict(campaign, stage, rules)]
        first, spent = campaign.evidence(), 0.0
        wanting = int(first.open.any(axis=1).sum())
        for share in rules.shares:
            if first.cost.any() and share < 1:
                plan = campaign.plan(None, max(share * first.cost.sum() - spent, 0), strategy)
            else:
                plan = campaign.plan(max(round(share * wanting) - records[-1], 1), None, strategy)
            if len(plan):
                asked = stage.truth[campaign.settings.id_column].is_in(plan.ids)
                campaign.record(stage.truth.filter(asked), close=True)
            spent += plan.cost
            records.append(records[-1] + len(plan))
            predictions.append(_predict(campaign, stage, rules) if len(plan) else predictions[-1])
    y, labels = stage.test_labels, np.argmax(predictions, axis=2)
    return Replay(
        quality=[float(rules.metric(y, one, stage.test_weight)) for one in predictions],
        records=records,
        retention=retention_by_thirds(labels, np.divide(records, max(wanting, 1)), y),
    )


def _predict(campaign: Campaign, stage: Stage, rules: Rules) -> np.ndarray:
    """Test probabilities for all classes, also those that the rehearsal's table lacks."""
    model = campaign.fit(rules.estimator, effort=rules.effort)
    columns = [stage.classes.tolist().index(name) for name in model.classes_.tolist()]
    probabilities = np.full((len(stage.test_labels), len(stage.classes)), 0.5 / len(stage.truth))
    probabilities[:, columns] = model.predict_proba(stage.test_table)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
