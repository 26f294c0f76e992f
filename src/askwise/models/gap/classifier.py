"""The default classifier, for scikit-learn."""

from numbers import Real
from typing import Any

from askwise.data import Layout, Schema
from askwise.errors import AskwiseError
from askwise.models.base import TableClassifier, seed_from
from askwise.models.gap.ensemble import GapEnsemble

LEAST_EFFORT, MOST_EFFORT = 0.1, 10.0


class GapClassifier(TableClassifier):
    """A classifier that trains on the gaps it will meet, and needs no imputer and no tuning.

    Args:
        effort: Trades time for accuracy, from 0.1 to 10. Fitting time grows with it.
        schema: Missing codes, valid ranges, column kinds, and groups of columns that go missing
            together.
        random_state: Seeds the folds, the hidden cells and the members.
        n_jobs: Members fitted at once, through joblib. The result does not depend on it.
    """

    member_: GapEnsemble

    def __init__(
        self,
        effort: float = 1.0,
        *,
        schema: Schema | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.effort = effort
        self.schema = schema
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _member(self, layout: Layout, n_classes: int) -> GapEnsemble:
        if not (isinstance(self.effort, Real) and LEAST_EFFORT <= self.effort <= MOST_EFFORT):
            raise AskwiseError(
                f"effort must be a number from {LEAST_EFFORT:g} to {MOST_EFFORT:g}, "
                f"not {self.effort!r}."
            )
        seed = seed_from(self.random_state)
        return GapEnsemble(layout, n_classes, float(self.effort), seed, self.n_jobs)
