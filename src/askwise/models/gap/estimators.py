"""GapClassifier and GapRegressor: the ensemble as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from askwise.data import Encoder, Layout, Schema, Target
from askwise.data.names import require_names
from askwise.errors import AskwiseError
from askwise.metrics.losses import Loss
from askwise.models.base import TableClassifier, TableModel, TableRegressor, seed_from
from askwise.models.gap.ensemble import GapEnsemble
from askwise.models.intervals import Intervals
from askwise.text import listed

LEAST_EFFORT, MOST_EFFORT = 0.1, 10.0

Constraints = Mapping[str, int] | Sequence[int] | None


class GapModel(TableModel):
    """The settings that `GapClassifier` and `GapRegressor` share, and their ensemble."""

    member_: GapEnsemble
    loss: Loss | None = None

    def __init__(
        self,
        effort: float = 1.0,
        *,
        schema: Schema | None = None,
        monotonic_cst: Constraints = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.effort = effort
        self.schema = schema
        self.monotonic_cst = monotonic_cst
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _member(self, layout: Layout, target: Target) -> GapEnsemble:
        return GapEnsemble(
            layout,
            target,
            effort=checked_effort(self.effort),
            seed=seed_from(self.random_state),
            n_jobs=self.n_jobs,
            monotonic=_directions(self.monotonic_cst, self.encoder_, target),
            loss=self.loss,
        )


class GapClassifier(GapModel, TableClassifier):
    """A classifier that trains on the gaps it will meet, and needs no imputer and no tuning.

    Args:
        effort: Trades time for accuracy, from 0.1 to 10. Fitting time grows with it.
        schema: Missing codes, valid ranges, column kinds, and groups of columns that go missing
            together.
        monotonic_cst: For two classes, 1 where the probability of `classes_[1]` may only rise
            with a column, -1 where it may only fall, and 0 elsewhere: a dict by column name, or a
            list with one entry per column. It holds exactly between known values.
        random_state: Seeds the folds, the hidden cells and the members.
        n_jobs: Members fitted at once, through joblib. The result does not depend on it.

    Example:
        >>> table = [{"dose": dose, "age": 30 + dose % 7} for dose in range(60)]
        >>> model = GapClassifier().fit(table, ["well"] * 30 + ["ill"] * 30)
        >>> model.predict([{"dose": 55}, {"dose": 3, "age": None}]).tolist()
        ['ill', 'well']
    """


class GapRegressor(GapModel, TableRegressor):
    """A regressor that trains on the gaps it will meet, and gives intervals that widen with them.

    It predicts the mean on the target's own scale, and never less than 0 if no training value was.

    Args:
        effort: Trades time for accuracy, from 0.1 to 10. Fitting time grows with it.
        schema: Missing codes, valid ranges, column kinds, and groups of columns that go missing
            together.
        monotonic_cst: 1 where the prediction may only rise with a column, -1 where it may only
            fall, and 0 elsewhere: a dict by column name, or a list with one entry per column. It
            holds exactly between known values.
        loss: A `Loss` of the residual, in standard deviations of the target. None is squared error.
            Only fitting uses it, so a saved model predicts the same without it.
        random_state: Seeds the folds, the hidden cells and the members.
        n_jobs: Members fitted at once, through joblib. The result does not depend on it.

    Example:
        >>> table = [{"area": 40 + row, "floor": row % 5} for row in range(100)]
        >>> model = GapRegressor().fit(table, [2.0 * flat["area"] for flat in table])
        >>> round(float(model.predict({"area": 100})[0]), -1)
        200.0
        >>> low, high = model.predict_interval([{"area": 100}, {"floor": 3}], level=0.9).T
        >>> bool(high[1] - low[1] > high[0] - low[0])
        True
    """

    def __init__(
        self,
        effort: float = 1.0,
        *,
        schema: Schema | None = None,
        monotonic_cst: Constraints = None,
        loss: Loss | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            effort,
            schema=schema,
            monotonic_cst=monotonic_cst,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.loss = loss

    def _learn(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> None:
        if self.loss is not None and not _is_of_residual(self.loss):
            raise AskwiseError(
                f"loss must be a Loss whose score is the prediction itself, not {self.loss!r}."
            )
        super()._learn(X, y, weight, offset, groups)
        ensemble, rng = self.member_, np.random.default_rng(self.member_.seed)
        self.intervals_ = Intervals.fit(
            ensemble.held_out_scores, X, y - offset[:, 0], weight, ensemble.layout, rng
        )


def checked_effort(effort: Any) -> float:
    if not (isinstance(effort, Real) and LEAST_EFFORT <= float(effort) <= MOST_EFFORT):
        raise AskwiseError(
            f"effort must be a number from {LEAST_EFFORT:g} to {MOST_EFFORT:g}, not {effort!r}."
        )
    return float(effort)


def _is_of_residual(loss: Any) -> bool:
    return isinstance(loss, Loss) and type(loss).predictions is Loss.predictions


def _directions(constraints: Any, encoder: Encoder, target: Target) -> tuple[int, ...]:
    """-1, 0 or 1 for each column of the value matrix."""
    if constraints is None:
        return ()
    if isinstance(constraints, Mapping):
        found = require_names(list(constraints), encoder.inputs)
        by_name = {found[name]: direction for name, direction in constraints.items()}
    elif np.shape(constraints) == (len(encoder.inputs),):
        by_name = dict(zip(encoder.inputs, constraints, strict=True))
    else:
        raise AskwiseError(
            "monotonic_cst must be a dict by column name, or have one entry for each of the "
            f"{len(encoder.inputs)} columns."
        )
    if odd := [name for name, direction in by_name.items() if direction not in (-1, 0, 1)]:
        raise AskwiseError(f"A monotonic constraint must be -1, 0 or 1, unlike for {listed(odd)}.")
    if unordered := [c.name for c in encoder.columns if c.levels and by_name.get(c.name)]:
        raise AskwiseError(
            f"Categories have no order, so no constraint can hold for {listed(unordered)}."
        )
    if target.n_outputs > 2 and any(by_name.values()):
        raise AskwiseError("Monotonic constraints need two classes or a number.")
    return tuple(int(by_name.get(name, 0)) for name in encoder.names)
