"""The classifier that a campaign returns."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from askwise.data import Encoder, Layout, Schema, Target, several
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.models.adapter import AdaptedMember
from askwise.models.base import TableClassifier, seed_from
from askwise.models.correction.first import first_ensemble
from askwise.models.correction.stages import Purchases, fit_stages
from askwise.models.cross_fitting import CrossFitted, Folded, fit_plain
from askwise.models.gap import GapClassifier, GapEnsemble
from askwise.text import listed

FEWEST_BOUGHT = 6  # fewer rows cannot be split into folds that show whether they help
LATER_HIDING = 0.4  # the first model already covers records that lack much


class CorrectedClassifier(TableClassifier):
    """What `Campaign.fit` returns: copies of one estimator, corrected for how rows were picked.

    Frames are matched by column name, so an ID or a target column does no harm. Calling `fit`
    starts afresh on the given table, with no correction.

    Args:
        estimator: Any scikit-learn classifier; None is a `GapClassifier`.
        schema: Missing codes, valid ranges and column kinds.
        random_state: Seeds the folds, and the estimator if it has no seed of its own.
    """

    def __init__(
        self, estimator: Any = None, *, schema: Schema | None = None, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.schema = schema
        self.random_state = random_state

    def prepare(self, encoder: Encoder, classes: np.ndarray) -> Self:
        """Take on a campaign's columns and classes."""
        if isinstance(self.estimator, type | str) or not _classifies(self._estimator):
            raise AskwiseError(
                "The estimator must be 'gap', 'learnpp' or an instance of a scikit-learn "
                f"classifier; got {self.estimator!r}."
            )
        self.encoder_, self.classes_, self.origin_ = encoder, classes, {}
        self.feature_names_in_ = np.array(encoder.inputs, dtype=object)
        self.n_features_in_ = len(encoder.inputs)
        return self

    def learn(self, purchases: Purchases) -> Any:
        """The scorer of value matrices that these purchases give."""
        new = partial(self._member, self.encoder_.layout, len(self.classes_))
        first = self._first(new(), purchases)
        if purchases.gained.sum() < FEWEST_BOUGHT:
            return first
        seed = seed_from(self.random_state)
        second, both_views = new(), new()
        if isinstance(second, GapEnsemble) and isinstance(both_views, GapEnsemble):
            second.hiding = both_views.hiding = LATER_HIDING
            return fit_stages(purchases, first, second, both_views, seed)
        try:
            return fit_stages(purchases, first, second, None, seed)
        except ValueError as error:
            warnings.warn(
                f"The estimator cannot learn from the {len(purchases.rows):,} completed rows yet "
                f"({error}), so the model uses none of the purchases.",
                AskwiseWarning,
                stacklevel=2,
            )
            return first

    def encode(self, X: Any) -> np.ndarray:
        if not hasattr(self, "member_"):
            check_is_fitted(self, "member_")
        return self.encoder_.transform(X)

    @property
    def _estimator(self) -> Any:
        return GapClassifier() if self.estimator is None else self.estimator

    def _member(self, layout: Layout, n_classes: int) -> CrossFitted:
        estimator, seed = self._estimator, seed_from(self.random_state)
        if isinstance(estimator, TableClassifier):
            _check_schema(Schema.of(estimator.schema), self.encoder_.schema)
        if isinstance(estimator, GapClassifier):
            return estimator._member(layout, n_classes)
        if isinstance(estimator, TableClassifier):
            return Folded(partial(estimator._member, layout, n_classes), n_classes, seed)
        target = Target.of_classes(self.classes_)
        adapted = partial(AdaptedMember, estimator, self.encoder_, target, seed)
        return Folded(adapted, n_classes, seed)

    def _first(self, member: CrossFitted, purchases: Purchases) -> CrossFitted:
        X, y, n_classes = purchases.X_first, purchases.y, len(self.classes_)
        if isinstance(member, GapEnsemble):
            return first_ensemble(
                X, y, member.layout, n_classes, member.effort, member.seed, member.n_jobs
            )
        return fit_plain(member, X, y, n_classes)


def _check_schema(own: Schema, applied: Schema) -> None:
    """The estimator gets values that were read already, so its schema can only repeat that one."""
    if unmet := sorted({setting for setting, _ in _declarations(own) - _declarations(applied)}):
        raise AskwiseError(
            f"The estimator's schema sets {listed(unmet)}, but a campaign reads its table by its "
            "own schema. Take it off the estimator and give it to Campaign(..., schema=...), or "
            "fit the estimator on campaign.export(for_training=True)."
        )


def _declarations(schema: Schema) -> set[tuple[str, Any]]:
    return {
        (setting, item)
        for setting, value in vars(schema).items()
        for item in (value.items() if isinstance(value, dict) else several(value))
    }


def _classifies(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and bool(is_classifier(estimator))
