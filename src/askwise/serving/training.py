"""Training a model on a table or on a campaign, with an estimate of how well it will do."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from askwise.campaign import Campaign
from askwise.data import Dropped, class_position, ignoring_counters, kind_of, to_polars
from askwise.design.evidence import Evidence
from askwise.errors import AskwiseError, AskwiseWarning, CellError
from askwise.evaluation import Assessment, ValidationSet, can_judge
from askwise.files.inputs import is_file, located
from askwise.metrics import log_loss
from askwise.metrics.scores import rarest_class
from askwise.models import GapClassifier, GapEnsemble, LearnPPMFClassifier, TableClassifier
from askwise.models.cross_fitting import CrossFit, CrossFitted
from askwise.models.learnpp import check_redundancy
from askwise.models.records import Records
from askwise.serving.estimate import Estimate
from askwise.serving.examples import Examples

_TOO_FEW = "There are too few rows of two classes to estimate how well the model does."


@dataclass(frozen=True)
class Trained:
    """A fitted model, what it learned from, and how well it should do."""

    model: TableClassifier
    rows: int
    unlabelled: int
    estimate: Estimate | None
    notes: list[str]  # how the table was used and the estimate made

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.model.origin_["target"],
            "classes": self.model.classes_.tolist(),
            "positive": self.model.origin_["positive"],
            "rows": self.rows,
            "unlabelled": self.unlabelled,
            "columns": [c.name for c in self.model.encoder_.columns if c.kind != "empty"],
            "left_out": dict(self.model.encoder_.left_out),
            "estimate": self.estimate and asdict(self.estimate),
            "notes": self.notes,
        }


def train(
    table: Any,
    target: str,
    *,
    id_column: str | None = None,
    group: str | None = None,
    positive: Any = None,
    model: TableClassifier | None = None,
    seed: int = 0,
) -> Trained:
    """Fit a model on a table's labelled rows, and cross-validate it.

    Args:
        table: A frame or a file that includes the target. `askwise_weight` holds row weights.
        target: The column to be predicted.
        id_column: The column that names the records. It is never a feature.
        group: Rows that share this column's value stay in one fold. It is never a feature.
        positive: The class of interest; of two classes, the rarer one unless given.
        model: An unfitted askwise model, with its schema; `GapClassifier()` unless given.
        seed: Seeds the cells that the estimate hides.
    """
    model = GapClassifier() if model is None else clone(model)
    source = located(table, "The table", id_column)
    examples = Examples.of(source, target, id_column, group, model.schema)
    if is_file(table) or kind_of(table) != "numpy":
        schema = ignoring_counters(source.frame, examples.schema, examples.roles.values())
        examples = replace(examples, schema=schema)
    position = _positive(examples.classes, examples.y, positive)
    _fit(model, examples)
    model.origin_ = {
        "target": examples.roles["target"],
        "id_column": examples.roles.get("id_column"),
        "positive": None if position is None else examples.classes.item(position),
    }
    notes = examples.notes()
    if isinstance(model, LearnPPMFClassifier):
        notes += _check_assumption(model, examples.features.frame, examples.y, seed)
    if not can_judge(model.target_, examples.y):
        return Trained(model, len(examples.y), examples.unlabelled, None, [*notes, _TOO_FEW])
    estimate = _cross_validate(model, examples, position, seed)
    return Trained(model, len(examples.y), examples.unlabelled, estimate, notes)


def train_campaign(
    campaign: Campaign, *, positive: Any = None, model: TableClassifier | None = None
) -> Trained:
    """As `train`, with the model and its estimate corrected for how the records were picked."""
    evidence = campaign.evidence()
    y, seed = evidence.y, evidence.seed
    position = _positive(evidence.classes, y, positive)
    fitted = campaign.fit(model)
    fitted.origin_["positive"] = None if position is None else evidence.classes.item(position)
    notes, unlabelled = [], len(campaign.ids) - len(y)
    if isinstance(model, LearnPPMFClassifier):
        notes += _check_assumption(fitted, to_polars(campaign.table)[campaign.labelled], y, seed)
    found = Assessment(evidence, model, seed=seed, n_jobs=campaign.n_jobs, fitted=fitted.member_)
    if not found.possible:
        return Trained(fitted, len(y), unlabelled, None, [*notes, _TOO_FEW])
    estimate = Estimate.of(found.model, found.validation, position, seed)
    notes += _panel_notes(found.model, found.validation, found.state)
    return Trained(fitted, len(y), unlabelled, estimate, notes)


def _positive(classes: np.ndarray, y: np.ndarray, name: Any) -> int | None:
    if name is not None:
        return class_position(classes, name)
    return rarest_class(y) if len(classes) == 2 else None


def _fit(model: TableClassifier, examples: Examples) -> None:
    model.set_params(schema=examples.schema)
    try:
        model.fit(examples.features.frame, examples.y, examples.weight, groups=examples.groups)
    except CellError as error:
        raise AskwiseError(f"{examples.features.place(error.row)}, {error.problem}") from None
    model.classes_ = examples.classes


def _check_assumption(
    model: TableClassifier, table: pl.DataFrame, y: np.ndarray, seed: int
) -> list[str]:
    """A note on how the table suits Learn++.MF, or a warning if it does not."""
    encoder = model.encoder_
    schema = encoder.schema.without(encoder.left_out)
    found = check_redundancy(table.select(encoder.names), y, schema, seed)
    if not found.poor_fit:
        return [found.message]
    warnings.warn(found.message, AskwiseWarning, stacklevel=3)
    return []


def _cross_validate(
    model: TableClassifier, examples: Examples, positive: int | None, seed: int
) -> Estimate:
    everyone = np.arange(len(examples.y))
    panel = ValidationSet(
        everyone, everyone, examples.y, examples.weight, examples.groups, model.target_
    ).sampled(seed)
    rows, y, weight, n_classes = panel.rows, panel.y, panel.weight, len(examples.classes)
    X = model.encoder_.encode(examples.features.frame[rows], Dropped())
    groups = Records.of(X, y, panel.groups).groups
    judge: CrossFitted
    if isinstance(model.member_, GapEnsemble):  # it is fitted by folds already
        judge = model.member_
    else:
        judge, rows = CrossFit(model.new_member, model.target_, seed, False), np.arange(len(y))
        judge.fit(X, y, weight / weight.mean(), np.zeros((len(y), n_classes)), groups)
    return Estimate.of(judge, replace(panel, rows=rows, X=X, groups=groups), positive, seed)


def _panel_notes(member: CrossFitted, panel: ValidationSet, evidence: Evidence) -> list[str]:
    if not evidence.open_first.any():
        return []
    if not panel.complete:
        return [
            "The complete records cannot yet stand for the table, so the estimate is for records "
            "with the gaps that they had before any purchase."
        ]
    notes = [
        "The estimate is for complete records, weighted for how they were picked. They count for "
        f"{panel.size:,.0f} picked at random, so differences within the intervals may be chance."
    ]
    if (bought := evidence.filled[panel.rows]).any():
        loss = log_loss(panel.y, panel.predict(member, bought), panel.weight)
        notes.append(f"Without the values that were bought, their log loss is {loss:.3f}.")
    return notes
