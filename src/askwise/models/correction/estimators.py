"""The models that a campaign returns."""

from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from askwise.data import Encoder, Layout, Schema, Target
from askwise.errors import AskwiseError
from askwise.models.adapter import AdaptedMember
from askwise.models.base import TableClassifier, TableModel, TableRegressor, seed_from
from askwise.models.correction.fitting import Learner, fit_stages
from askwise.models.correction.intervals import StagedIntervals
from askwise.models.correction.sample import TwoPhaseSample
from askwise.models.correction.stages import Stages
from askwise.models.cross_fitting import CrossFit, CrossFitted, fit_plain
from askwise.models.gap import GapEnsemble
from askwise.models.learnpp import LearnPPMFClassifier
from askwise.models.origin import Origin
from askwise.models.summary import ValueSummary
from askwise.notices import notify


class CorrectedModel(TableModel):
    """Copies of one estimator, corrected for how a campaign selected its records.

    Frames are matched by column name, so an ID or a target column does no harm. It cannot be
    fitted again, since only the campaign knows the selection.

    Attributes:
        estimator: The unfitted estimator of which it holds copies.
        schema: The campaign's.
        random_state: The campaign's seed.
    """

    member_: Stages  # type: ignore[assignment]

    def __init__(
        self, estimator: Any = None, *, schema: Schema | None = None, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.schema = schema
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *args: Any, **kwargs: Any) -> NoReturn:
        """Always an error: a fit on a plain table would lose the correction."""
        raise _refit_error()

    def learn(self, sample: TwoPhaseSample, encoder: Encoder) -> Self:
        """Fit on a campaign's sample, whose values `encoder` describes."""
        target, seed = sample.target, seed_from(self.random_state)
        self.target_, self.encoder_, self.origin_ = target, encoder, Origin()
        self.feature_names_in_ = np.array(encoder.inputs, dtype=object)
        self.n_features_in_ = len(encoder.inputs)
        self.member_ = fit_corrected(self.estimator, sample, encoder, seed)
        X, strata = sample.X_first.copy(), target.strata(sample.y)
        X[sample.rows] = sample.X
        self.summary_ = ValueSummary.fit(
            X,
            strata,
            np.ones(len(X)),
            encoder.layout,
            target.n_strata,
            sample.groups,
            unasked=sample.open_first & ~sample.empty,
        )
        return self

    def encode(self, X: Any) -> np.ndarray:
        if not hasattr(self, "member_"):
            check_is_fitted(self, "member_")
        return self.encoder_.transform(X)

    def _member(self, layout: Layout, target: Any) -> NoReturn:
        raise _refit_error()


class CorrectedClassifier(CorrectedModel, TableClassifier):
    """What `Campaign.fit` returns for classes. It predicts as a `GapClassifier` does.

    Example:
        >>> from askwise import Campaign
        >>> table = {"age": [25, 70, 35, 80] * 15, "lab": [None] * 60, "ill": [0, 1] * 30}
        >>> Campaign(table, "ill").fit().predict([{"age": 75}, {"age": 25}]).tolist()
        [1, 0]
    """


class CorrectedRegressor(CorrectedModel, TableRegressor):
    """What `Campaign.fit` returns for a number. It predicts as a `GapRegressor` does.

    Example:
        >>> from askwise import Campaign
        >>> areas = [40, 120, 75, 100, 55] * 20
        >>> prices = [2.5 * area + row % 7 - 3 for row, area in enumerate(areas)]
        >>> model = Campaign({"area": areas, "price": prices}, "price").fit()
        >>> low, high = model.predict_interval({"area": 100})[0]
        >>> bool(low < 250 < high)
        True
    """

    intervals_: StagedIntervals  # type: ignore[assignment]

    def learn(self, sample: TwoPhaseSample, encoder: Encoder) -> Self:
        super().learn(sample, encoder)
        seed = seed_from(self.random_state)
        self.intervals_ = StagedIntervals.fit(self.member_, sample, encoder.layout, seed)
        return self


def fit_corrected(
    estimator: Any,
    sample: TwoPhaseSample,
    encoder: Encoder,
    seed: int,
    first: CrossFitted | None = None,
) -> Stages:
    """The scorer of a `CorrectedModel`. `first` is its phase-one model, if fitted already."""
    learner = _learner(estimator, encoder, sample.target, seed)
    if first is None:
        first = fit_plain(learner.new(), sample.X_first, sample.y, sample.target, sample.groups)
    try:
        return fit_stages(sample, learner, first, seed)
    except ValueError as error:
        if learner.augmented:
            raise
        notify(
            "too-few-completed",
            f"The estimator cannot learn from the {len(sample.rows):,} completed rows yet "
            f"({error}), so the model uses none of the purchases.",
        )
        return Stages(first)


def _learner(estimator: Any, encoder: Encoder, target: Target, seed: int) -> Learner:
    _check_kind(estimator, target)
    if isinstance(estimator, TableModel):
        own = clone(estimator)
        own.encoder_, own.target_ = encoder, target
        new_member = own.new_member
        if isinstance(ensemble := new_member(), GapEnsemble):
            return Learner(partial(replace, ensemble), augmented=True)
    else:
        new_member = partial(AdaptedMember, estimator, encoder, target, seed)
    return Learner(partial(CrossFit, new_member, target, seed), augmented=False)


def _check_kind(estimator: Any, target: Target) -> None:
    is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if is_instance and target.numeric and is_classifier(estimator):
        is_learnpp = isinstance(estimator, LearnPPMFClassifier)
        name = "Learn++.MF" if is_learnpp else type(estimator).__name__
        raise AskwiseError(
            f"{name} is a classifier, and the target is a number. Use the default model.",
            code="wrong-estimator",
        )
    if not (is_instance and (is_regressor if target.numeric else is_classifier)(estimator)):
        wanted = "a scikit-learn regressor" if target.numeric else "a scikit-learn classifier"
        names = "'gap'" if target.numeric else "'gap', 'learnpp'"
        raise AskwiseError(
            f"The estimator must be {names} or an instance of {wanted}; got {estimator!r}.",
            code="wrong-estimator",
        )


def _refit_error() -> AskwiseError:
    return AskwiseError(
        "A campaign's model cannot be fitted again: only the campaign knows how its records were "
        "selected, so the correction would be lost. Call campaign.fit(estimator), with any "
        "search or calibration inside that estimator. To wrap this model as it is, use "
        "sklearn.frozen.FrozenEstimator.",
        code="refit",
    )
