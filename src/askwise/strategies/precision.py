"""Precision: draw the records that narrow a chosen estimate's interval most."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from askwise.data import several
from askwise.design import State, at_strata
from askwise.design.regression import WorkingModel
from askwise.errors import AskwiseError
from askwise.estimation.allocation import focused, neyman_utilities, scale_for, top_up
from askwise.estimation.equations import Equations
from askwise.estimation.estimand import Estimand, Predictors
from askwise.estimation.influence import cross_fitted
from askwise.estimation.sample import Sample
from askwise.estimation.solving import check_answers
from askwise.estimation.variables import Study, equations_of
from askwise.text import listed


@dataclass(frozen=True)
class Precision:
    """Multi-wave Neyman allocation on influence functions (after Chen and Lumley, 2020).

    A record is drawn by how uncertain its influence on the coefficients in focus is, given what
    is known of it. That is learnt from the answers so far, so plan two or three rounds, with about
    a third of the sample in the first. The campaign remembers the estimand: `estimate`, `status`
    and the report use it, and `strategy="precision"` plans for it again.

    Args:
        outcome: Any column; the target by default.
        predictors: The model's terms. These and the options below are those of `estimate`.
        focus: The columns or terms whose coefficients matter. By default, those that are bought.

    Example:
        >>> from askwise import Campaign
        >>> table = {"relapse": [0] * 180 + [1] * 20, "histology": [None] * 200}
        >>> plan = Campaign(table, "relapse").plan(30, strategy=Precision("relapse", "histology"))
        >>> sum(row >= 180 for row in plan.ids) > 10  # the rare relapses tell most
        True
    """

    name: ClassVar[str] = "precision"

    outcome: str | None = None
    predictors: Predictors | None = ()
    focus: str | Sequence[str] | None = None
    family: str | None = None
    event: Any = None
    categorical: str | Sequence[str] | None = ()
    reference: Mapping[str, Any] | None = None
    exposure: str | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments as plain data, which the campaign stores with the plan."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: _plain(value) for name, value in given.items() if value is not None}

    def utilities(self, state: State) -> np.ndarray:
        arguments = {"outcome": state.target_name, **self.parameters}
        arguments.pop("focus", None)
        estimand = Estimand.of([*state.encoder.inputs, state.target_name], **arguments)
        study = Study.of(state, state.column, estimand, None)
        rows = study.answerable
        sample = study.sample.take(rows)
        if not sample.gaps.any():
            raise AskwiseError(
                f"No gap in {listed(estimand.columns)} can be bought, so no round would make that "
                "estimate more precise. Name a column that is bought, as outcome or predictor.",
                code="nothing-to-estimate",
            )
        _check_focus(several(self.focus), estimand)

        variance = np.zeros((len(state.y), state.n_classes))
        targets = _targets_by_stratum(sample, study.target, state.n_classes)
        if (equations := _ready(estimand, sample)) is None:
            variance[rows] = _squared_residuals(sample, study.target, targets)
        else:
            focus = focused(several(self.focus), sample, equations)
            variance[rows] = _variances(sample, equations, focus, study.target, targets, state.seed)

        wanting = np.zeros(len(state.y), dtype=bool)
        wanting[rows] = sample.gaps.any(axis=1)
        usual = np.sqrt(at_strata(variance, state.strata)[wanting]).mean()
        utilities = neyman_utilities(variance, state.cost_first, usual)
        so_far = study.design.drawn_so_far
        pool = wanting & state.eligible
        own, own_so_far = (at_strata(each, state.strata)[pool] for each in (utilities, so_far))
        probabilities = top_up(utilities, so_far, scale_for(own, own_so_far, state.k))
        return np.where(wanting[:, None], probabilities, np.nan)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): str(item) for key, item in value.items()}
    return str(value) if np.isscalar(value) else [_plain(item) for item in value]


def _check_focus(focus: list[str], estimand: Estimand) -> None:
    """Before any answer the categories are unknown, but the columns can be checked."""
    for name in focus:
        columns = {part.partition("=")[0] for part in name.split(":")}
        if name not in (*estimand.columns, "intercept", "mean") and columns - {*estimand.columns}:
            raise AskwiseError(f"The focus {name!r} is none of {listed(estimand.columns)}.")


def _ready(estimand: Estimand, sample: Sample) -> Equations | None:
    """The equations, if there are enough answers to learn from."""
    # Until a bought column has answers, its kind and its categories are unknown.
    unknown = sample.gaps[:, 0].any() or estimand.reference
    if unknown and not sample.observed.any():
        return None
    equations = equations_of(estimand, sample)[0]
    try:
        check_answers(sample.take(sample.observed), equations)
    except AskwiseError:
        return None
    return equations


def _targets_by_stratum(sample: Sample, target: int, n_strata: int) -> np.ndarray:
    """Each row's target had it been of each stratum: its own, or else a middling one of those."""
    own = sample.first[:, target]
    targets = np.tile(own[:, None], n_strata)
    for stratum in np.unique(sample.strata):
        inside = sample.strata == stratum
        targets[~inside, stratum] = np.quantile(own[inside], 0.5, method="lower")
    return targets


def _squared_residuals(sample: Sample, target: int, targets: np.ndarray) -> np.ndarray:
    """Without answers, a predictor's influence is taken to go with the outcome's residual.

    For a yes/no outcome, this draws about as many of each class.
    """
    outcome = sample.variables[0]
    if sample.gaps[:, 0].any():
        return np.ones_like(targets)
    others = np.delete(np.arange(len(sample.levels)), outcome.source)
    known, y = sample.first[:, others], sample.values[:, 0]
    outcomes = targets if outcome.source == target else np.tile(y[:, None], targets.shape[1])
    if outcome.support:
        y, outcomes = (np.searchsorted(outcome.support, each) for each in (y, outcomes))
    model = WorkingModel.fit(
        known, np.take(sample.levels, others).tolist(), y, len(outcome.support)
    )
    predicted = model.predict(known)
    if outcome.support:
        return np.asarray((1 - np.take_along_axis(predicted, outcomes, axis=1)) ** 2)
    return np.asarray((outcomes - predicted) ** 2)


def _variances(
    sample: Sample,
    equations: Equations,
    focus: np.ndarray,
    target: int,
    targets: np.ndarray,
    seed: int,
) -> np.ndarray:
    """The variance of each row's influence by stratum, summed over the standardised focus."""
    rng = np.random.default_rng(seed)
    variances = np.empty((*targets.shape, np.count_nonzero(focus)))
    for rows, model in cross_fitted(sample, equations, seed):
        first = sample.first[rows]
        for stratum, values in enumerate(targets[rows].T):
            first[:, target] = values
            variances[rows, stratum] = (model.moments(first, rng)[1] / model.variance)[:, focus]
    return np.asarray(variances.sum(axis=2))
