"""Predictions for records that are matched to the model by column name."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from askwise.data import class_position, to_series
from askwise.errors import AskwiseError
from askwise.models.base import TableClassifier
from askwise.serving.matching import Batch, check_model
from askwise.serving.reasons import effects, reasons_table
from askwise.serving.records import Records


def score(
    model: TableClassifier,
    table: Any,
    *,
    threshold: float | None = None,
    positive: Any = None,
    reasons: bool = False,
) -> Any:
    """A table of each record's ID, prediction, probabilities and number of missing inputs.

    Args:
        model: A fitted askwise model.
        table: A frame, an array, a list of dicts, a file, a folder of Parquet files, or `Records`.
        threshold: Predict the positive class wherever its probability is at least this.
        positive: That class, if not the one that the model was trained with.
        reasons: Add the three columns that moved each prediction most, and by how much.
    """
    batches = score_batches(model, table, threshold=threshold, positive=positive, reasons=reasons)
    return Records.of(table).dressed(pl.concat(batches))


def score_batches(
    model: TableClassifier,
    table: Any,
    *,
    threshold: float | None = None,
    positive: Any = None,
    reasons: bool = False,
) -> Iterator[pl.DataFrame]:
    """As `score`, in polars frames of bounded size, for a file that is larger than memory."""
    check_model(model)
    rule = _rule(model, threshold, positive)
    return Records.of(table).apply(model, partial(_scored, model, rule, reasons))


def _rule(
    model: TableClassifier, threshold: float | None, positive: Any
) -> tuple[int, float] | None:
    if threshold is None:
        if positive is not None:
            raise AskwiseError("--positive names the class for --threshold. Give a threshold too.")
        return None
    if not 0 <= threshold <= 1:
        raise AskwiseError(f"The threshold is a probability from 0 to 1, not {threshold:g}.")
    positive = model.origin_.get("positive") if positive is None else positive
    if positive is None:
        raise AskwiseError("A threshold applies to one class. Name it with --positive.")
    return class_position(model.classes_, positive), threshold


def _scored(
    model: TableClassifier, rule: tuple[int, float] | None, reasons: bool, batch: Batch
) -> pl.DataFrame:
    chances = model.probabilities(batch.values)
    predicted = _decide(chances, *rule) if rule else chances.argmax(axis=1)
    table = pl.DataFrame(
        {
            "prediction": to_series(model.classes_).gather(predicted),
            **{f"probability_{name}": p for name, p in zip(model.classes_, chances.T, strict=True)},
            "missing_inputs": model.gaps_in(batch.values),
            "all_blank": batch.blank,
        }
    )
    if not reasons:
        return table
    effect = effects(model, batch.values, predicted)
    return table.hstack(reasons_table(effect, model.encoder_.names))


def _decide(chances: np.ndarray, positive: int, threshold: float) -> np.ndarray:
    others = np.where(np.arange(chances.shape[1]) == positive, -1, chances).argmax(axis=1)
    return np.where(chances[:, positive] >= threshold, positive, others)
