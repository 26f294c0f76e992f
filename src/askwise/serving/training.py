"""Training a model on a table or on a campaign, with an estimate of how well it will do."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone, is_regressor

from askwise.campaign import Campaign
from askwise.campaign.training import fit_member, scorer_of
from askwise.data import Dropped, Schema, Target, class_position, kind_of, table_findings
from askwise.design import State
from askwise.errors import AskwiseError
from askwise.evaluation import Assessment, ValidationSet, can_judge
from askwise.files import as_table, is_file
from askwise.metrics import rarest_class, resolve_metric
from askwise.models import GapClassifier, GapEnsemble, GapRegressor, LearnPPMFClassifier
from askwise.models.base import TableModel
from askwise.models.correction import CorrectedModel
from askwise.models.cross_fitting import CrossFit, CrossFitted
from askwise.models.learnpp import check_redundancy
from askwise.models.origin import Origin
from askwise.models.records import Records
from askwise.notices import Notice, notify
from askwise.serving.estimate import Estimate
from askwise.serving.examples import Examples, Roles
from askwise.serving.splits import Scorer, Split, SplitModels, given_splits, latest_split
from askwise.text import listed

_TOO_FEW = "There are too few rows with different labels to estimate how well the model does."


@dataclass(frozen=True)
class Trained:
    """A fitted model, what it learned from, and how well it should do.

    Attributes:
        model: The model, fitted on all labelled rows.
        rows: How many those were.
        unlabelled: How many rows were skipped for having no label.
        estimate: Its held-out figures, unless the rows are too few.
        notes: How the table was used and the estimate made.
        findings: What `inspect` says of the table, such as a column that gives the label away.
    """

    model: TableModel
    rows: int
    unlabelled: int
    estimate: Estimate | None
    notes: list[str]
    findings: list[Notice]

    def to_dict(self) -> dict[str, Any]:
        encoder, origin = self.model.encoder_, self.model.origin_
        estimate = None
        if self.estimate is not None:
            estimate = asdict(self.estimate)
            estimate["calibration"]["error"] = self.estimate.calibration.error
        return {
            "target": origin.target,
            "task": self.model.target_.task,
            "classes": self.model.target_.classes.tolist(),
            "positive": origin.positive,
            "rows": self.rows,
            "unlabelled": self.unlabelled,
            "columns": [name for name in encoder.names if name not in encoder.unused],
            "unused": encoder.unused,
            "left_out": dict(encoder.left_out),
            "estimate": estimate,
            "notes": self.notes,
            "findings": [finding.message for finding in self.findings],
        }


def train(
    table: Any,
    target: str,
    *,
    id_column: str | None = None,
    group: str | None = None,
    task: str | None = None,
    positive: Any = None,
    model: TableModel | None = None,
    schema: Schema | None = None,
    effort: float = 1.0,
    split_by: str | None = None,
    cv: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Trained:
    """Fit a model on a table's labelled rows, and estimate how well it will do.

    Args:
        table: A frame or a file that includes the target. `askwise_weight` holds row weights.
        target: The column to be predicted.
        id_column: The column that names the records. It is never a feature.
        group: Rows that share this column's value stay in one fold. It is never a feature.
        task: "classification" or "regression", if neither `model` nor the target should decide.
        positive: The class of interest; of two classes, the rarer one unless given.
        model: An unfitted askwise model; a `GapClassifier` or `GapRegressor` unless given.
        schema: The table's declarations, in place of the model's.
        effort: That of the default model.
        split_by: A column of dates or numbers, which is no feature. The estimate is then for the
            latest fifth of the rows, from a model of the earlier ones.
        cv: The splits for the estimate: a number of folds, a scikit-learn splitter, or pairs of
            training and test rows.
        seed: Seeds the default model and the estimate.
        n_jobs: The default model's threads.

    Example:
        >>> table = {"dose": [10, 80, 20, 70] * 15, "ill": ["no", "yes"] * 30}
        >>> train(table, "ill").estimate.model["accuracy"].value
        1.0
    """
    if model is not None:
        task, schema = _task_of(model, task), schema or model.schema
    examples = Examples.of(
        as_table(table, "The table", id_column),
        Roles(target, id_column, group, split_by),
        Schema.of(schema),
        task,
        named=is_file(table) or kind_of(table) != "numpy",
    )
    position = _positive(examples.target, examples.y, positive)
    splits, notes = _table_splits(examples, cv, seed)
    if model is None:
        kind = GapRegressor if examples.target.numeric else GapClassifier
        model = kind(effort, random_state=seed, n_jobs=n_jobs)
    model = _fitted(clone(model), examples, position)
    notes = [
        *examples.notes,
        *_model_notes(model, lambda: examples.features, examples.y, seed),
        *notes,
    ]
    judge, rows = _judged_on_table(model, examples, splits, seed)
    estimate = _estimate(judge, rows, examples.y, examples.weight, position, seed)
    notes += [] if estimate else [_TOO_FEW]
    return Trained(model, len(examples.y), examples.unlabelled, estimate, notes, examples.findings)


def train_campaign(
    campaign: Campaign,
    *,
    positive: Any = None,
    model: TableModel | None = None,
    split_by: str | None = None,
    cv: Any = None,
) -> Trained:
    """As `train`, with the model and its estimate corrected for how the records were picked.

    Without `split_by` and `cv`, the figures are found as those of `advise` and of the report are.
    """
    position, splits, notes = _campaign_options(campaign, positive, split_by, cv)
    fitted = campaign.fit(model)
    state = campaign.evidence()  # only now: on a long table, a second copy would double the arrays
    fitted.origin_.positive = None if position is None else state.classes.item(position)
    notes = (
        _model_notes(fitted, lambda: campaign.rehearsal(state.rows).table, state.y, state.seed)
        + notes
    )
    scorer = scorer_of(fitted, state)
    assessment = Assessment(state, model, seed=state.seed, n_jobs=campaign.n_jobs, fitted=scorer)
    estimate = None
    if splits:
        judge, rows = _judged_on_splits(state, model, splits)
        estimate = _estimate(judge, rows, state.y, np.ones(len(state.y)), position, state.seed)
    elif assessment.possible:
        estimate = Estimate.of(assessment.model, assessment.validation, position, state.seed)
        notes += [*assessment.notes(), *_without_purchases(assessment)]
    notes += [] if estimate else [_TOO_FEW]
    unlabelled = len(campaign.ids) - len(state.y)
    return Trained(fitted, len(state.y), unlabelled, estimate, notes, _findings(campaign, state))


def _campaign_options(
    campaign: Campaign, positive: Any, split_by: str | None, cv: Any
) -> tuple[int | None, list[Split], list[str]]:
    """The positive class, the splits and their notes. A mistake in them shows before any fit."""
    state, schema = campaign.evidence(), campaign.settings.schema
    order = None if split_by is None else campaign.column(split_by).gather(state.rows)
    splits, notes = _splits(order, cv, schema, state.rows, state.strata, state.groups, state.seed)
    return _positive(state.target, state.y, positive), splits, notes


def _findings(campaign: Campaign, state: State) -> list[Notice]:
    """What `inspect` says of the phase-one data. Bought values were selected by their labels."""
    settings, known = campaign.settings, ~np.isnan(state.X_first).all(axis=0)
    names = [*compress(campaign.features, known), settings.target]
    table = campaign.rehearsal(state.rows, hide=state.filled).table.select(names)
    schema = settings.schema.without(set(campaign.columns) - set(names))
    return table_findings(table, schema, target=settings.target, task=state.target.task)


def _task_of(model: TableModel, task: str | None) -> str:
    own = "regression" if is_regressor(model) else "classification"
    if task not in (None, own):
        raise AskwiseError(f"{type(model).__name__} is for {own}, so the task cannot be {task}.")
    return own


def _positive(target: Target, y: np.ndarray, name: Any) -> int | None:
    if name is None:
        return rarest_class(y) if target.n_outputs == 2 else None
    if target.numeric:
        raise AskwiseError("The target is a number, so it has no positive class.")
    return class_position(target.classes, name)


def _fitted(model: TableModel, examples: Examples, positive: int | None) -> TableModel:
    roles, target = examples.roles, examples.target
    model.set_params(schema=examples.schema.without(roles.names))
    with examples.table.placing_errors():
        model.fit(examples.features, examples.y, examples.weight, groups=examples.groups)
    if not target.numeric:
        model.target_ = target  # it was fitted on the classes' positions
    label = None if positive is None else target.classes.item(positive)
    model.origin_ = Origin(roles.target, roles.id_column, label)
    return model


def _model_notes(
    model: TableModel, table: Callable[[], pl.DataFrame], y: np.ndarray, seed: int
) -> list[str]:
    """The columns that the model ignores, and how the table suits Learn++.MF."""
    encoder, notes = model.encoder_, []
    if encoder.unused:
        notes.append(
            f"Unused, since no training row has a value: {listed(encoder.unused)}. The model "
            "ignores what new records have there."
        )
    inner = model.estimator if isinstance(model, CorrectedModel) else model
    if isinstance(inner, LearnPPMFClassifier):
        schema = encoder.schema.without(encoder.left_out)
        found = check_redundancy(table().select(encoder.names), y, schema, seed)
        if found.poor_fit:
            notify("little-redundancy", found.message)
        else:
            notes.append(found.message)
    return notes


def _table_splits(examples: Examples, cv: Any, seed: int) -> tuple[list[Split], list[str]]:
    order = examples.table.cells[name] if (name := examples.roles.split_by) else None
    strata = examples.target.strata(examples.y)
    return _splits(order, cv, examples.schema, examples.rows, strata, examples.groups, seed)


def _splits(
    order: pl.Series | None,
    cv: Any,
    schema: Schema,
    rows: np.ndarray,
    strata: np.ndarray,
    groups: np.ndarray,
    seed: int,
) -> tuple[list[Split], list[str]]:
    """The splits that the user asked for, if any, and a note on them."""
    if order is None:
        return ([] if cv is None else given_splits(cv, rows, strata, groups, seed)), []
    if cv is not None:
        raise AskwiseError("Give either a column to split by or the splits, not both.")
    earlier, later = latest_split(order, schema)
    note = (
        f"The estimate is for the latest {len(later):,} rows by {order.name}, from a model of the "
        "earlier ones. The saved model has learnt from all rows."
    )
    return [(earlier, later)], [note]


def _estimate(
    judge: CrossFitted | None,
    rows: ValidationSet,
    y: np.ndarray,
    weight: np.ndarray,
    positive: int | None,
    seed: int,
) -> Estimate | None:
    """`y` and `weight` are those of all labelled rows."""
    if judge is None or not can_judge(rows.target, rows.y):
        return None
    guesses = None
    if isinstance(judge, SplitModels):  # a guess may know no more of the future than the model
        guesses = judge.guesses(replace(rows, y=y).perfect, weight, rows.rows)
    return Estimate.of(judge, rows, positive, seed, guesses)


def _judged_on_table(
    model: TableModel, examples: Examples, splits: list[Split], seed: int
) -> tuple[CrossFitted | None, ValidationSet]:
    """What scores rows that it never saw, and the rows to judge it on."""
    target, y, weight = examples.target, examples.y, examples.weight / examples.weight.mean()
    X = model.encoder_.encode(examples.features, Dropped())
    groups = Records.of(X, target.strata(y), examples.groups).groups
    every = ValidationSet(np.arange(len(y)), X, y, weight, groups, target)

    def arrays(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        offset = np.zeros((len(rows), target.n_outputs))
        return X[rows], y[rows], weight[rows], offset, groups[rows]

    if splits:
        judge = SplitModels.fit(splits, groups, lambda r: model.new_member().fit(*arrays(r)).scores)
        return judge, every.take(np.flatnonzero(judge.owner >= 0)).sampled(seed)
    rows = every.sampled(seed)
    if not can_judge(target, y):
        return None, rows
    if isinstance(model.member_, GapEnsemble):  # it is fitted by folds already
        return model.member_, rows
    cross_fit = CrossFit(model.new_member, target, seed, calibrate=False).fit(*arrays(rows.rows))
    return cross_fit, replace(rows, rows=np.arange(len(rows.y)))


def _judged_on_splits(
    state: State, model: TableModel | None, splits: list[Split]
) -> tuple[CrossFitted, ValidationSet]:
    def fit(rows: np.ndarray) -> Scorer:
        return fit_member(state.take(rows), estimator=model).scores

    judge = SplitModels.fit(splits, state.groups, fit)
    tested = np.flatnonzero(judge.owner >= 0)
    rows = ValidationSet.of_complete_rows(state.take(tested))
    if rows is None or not can_judge(rows.target, rows.y):
        rows = ValidationSet.of_phase_one(state.take(tested))
    return judge, replace(rows, rows=tested[rows.rows])


def _without_purchases(assessment: Assessment) -> list[str]:
    rows = assessment.validation
    bought = assessment.state.filled[rows.rows]
    if not (rows.complete and bought.any()):
        return []
    metric = resolve_metric(None, task=rows.target.task)
    value = metric.format(rows.score(metric, rows.predict(assessment.model, bought)))
    return [f"Without the values that were bought, their {metric.label} is {value}."]
