"""Training a model on a table or on a campaign, with an estimate of how well it will do."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from askwise.advice.estimate import Estimate, cross_validate
from askwise.advice.examples import Examples
from askwise.campaign.inputs import located
from askwise.errors import AskwiseError, AskwiseWarning, CellError
from askwise.metrics.scores import rarest_class
from askwise.models import GapClassifier, LearnPPMFClassifier, TableClassifier
from askwise.models.learnpp import check_redundancy
from askwise.table import Dropped, class_position

MOST_ROWS = 50_000  # that the estimate is made from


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
            "columns": self.model.encoder_.names,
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
    estimate: bool = True,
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
        estimate: Whether to cross-validate.
        seed: Seeds the estimate's folds and hidden cells.
    """
    model = GapClassifier() if model is None else clone(model)
    source = located(table, "The table", id_column)
    examples = Examples.of(source, target, id_column, group, model.schema)
    position = _positive(examples.classes, examples.y, positive)
    model.set_params(schema=examples.schema)
    try:
        model.fit(examples.features.frame, examples.y, examples.weight, groups=examples.groups)
    except CellError as error:
        raise AskwiseError(f"{examples.features.place(error.row)}, {error.problem}") from None
    model.classes_ = examples.classes
    model.origin_ = {
        "target": examples.roles["target"],
        "id_column": examples.roles.get("id_column"),
        "positive": None if position is None else examples.classes[position],
    }
    notes = _notes(examples)
    if isinstance(model, LearnPPMFClassifier):
        notes += _check_assumption(examples, seed)
    figures = _estimate(model, examples, position, seed, notes) if estimate else None
    return Trained(model, len(examples.y), examples.unlabelled, figures, notes)


def _positive(classes: np.ndarray, y: np.ndarray, name: Any) -> int | None:
    if name is not None:
        return class_position(classes, name)
    return rarest_class(y) if len(classes) == 2 else None


def _notes(examples: Examples) -> list[str]:
    notes = []
    if weight := examples.roles.get("weight"):
        notes.append(f"The column {weight} gave the rows' weights, and is not a feature.")
    if examples.grouped_by:
        notes.append(
            f"Rows with the same {examples.grouped_by} stayed in one fold; it is not a feature."
        )
    return notes


def _check_assumption(examples: Examples, seed: int) -> list[str]:
    """A note on whether the table suits Learn++.MF, or a warning if it does not."""
    found = check_redundancy(examples.features.frame, examples.y, examples.schema, seed)
    if not found.poor_fit:
        return [found.message]
    warnings.warn(found.message, AskwiseWarning, stacklevel=3)
    return []


def _estimate(
    model: TableClassifier, examples: Examples, positive: int | None, seed: int, notes: list[str]
) -> Estimate:
    rows = np.sort(np.random.default_rng(seed).permutation(len(examples.y))[:MOST_ROWS])
    if len(rows) < len(examples.y):
        notes.append(
            f"To save time the estimate is made from {MOST_ROWS:,} of the rows. The model learned "
            "from more, and may do a little better."
        )
    X = model.encoder_.encode(examples.features.frame[rows], Dropped())
    y, weight, groups = examples.y[rows], examples.weight[rows], examples.groups[rows]
    held, predictions = cross_validate(model, X, y, weight, groups, seed)
    return Estimate.of(y[held], predictions, weight[held], groups[held], positive)
