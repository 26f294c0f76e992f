"""What askwise's estimators share: checking input, encoding it, and scikit-learn's conventions."""

from abc import ABC, abstractmethod
from collections import Counter
from numbers import Real
from typing import Any, Self

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from askwise.data import (
    Encoder,
    Layout,
    Target,
    as_records,
    group_numbers,
    is_frame,
    read_target,
    to_polars,
    to_series,
)
from askwise.errors import AskwiseError
from askwise.models.importances import importances
from askwise.models.intervals import Intervals
from askwise.models.member import Member
from askwise.models.origin import Origin
from askwise.models.summary import ValueSummary
from askwise.notices import notify
from askwise.text import listed

_BLOCK_CELLS = 2_000_000  # of the value matrix, scored at a time


class TableModel(BaseEstimator, ABC):
    """A scikit-learn estimator on tables with gaps and text. A subclass supplies the `Member`.

    Attributes:
        target_: What is predicted.
        encoder_: Each column's kind, and the columns that were left out.
        member_: The fitted learner, which sees the encoder's value matrix.
        summary_: How the values of the columns go together, from which `suggest` works.
        origin_: What the model keeps of its table or campaign, such as the ID column.
    """

    schema: Any
    target_: Target
    origin_: Origin

    @abstractmethod
    def _member(self, layout: Layout, target: Target) -> Member:
        """A new, unfitted learner."""

    @abstractmethod
    def _read_target(self, y: Any) -> tuple[Target, np.ndarray]:
        """The target, and each row's class position or number."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None
    ) -> Self:
        """Learn from a table and its target.

        Args:
            X: An array with NaN for gaps, a pandas or polars frame, or a list of dicts.
            y: A label or a number for every row, shape (n_rows,).
            sample_weight: How much each row counts, shape (n_rows,).
            offset: Added to each row's scores in training only, shape (n_rows, n_classes), or
                (n_rows,) for a number.
            groups: Rows that share a value stay on one side of any internal split.

        Returns:
            The fitted estimator.
        """
        if as_records(X) is not None:
            X = to_polars(X)
        X = self._checked(X, reset=True)
        target, y = self._read_target(column_or_1d(_unmasked(y), warn=True))
        check_consistent_length(X, y, groups)
        weight = _weights(sample_weight, len(y))
        offset = _offsets(offset, (len(y), target.n_outputs))
        groups = np.arange(len(y)) if groups is None else group_numbers(groups)
        encoder = fit_encoder(X, self.schema)
        kept = slice(None) if weight.all() else weight > 0
        values, y, weight, offset, groups = (
            array[kept] for array in (encoder.transform(X), y, weight, offset, groups)
        )
        self.target_, self.encoder_, self.origin_ = target, encoder.pooled(values, groups), Origin()
        self._learn(self.encoder_.recode(values, encoder), y, weight, offset, groups)
        return self

    def _learn(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray,
        offset: np.ndarray,
        groups: np.ndarray,
    ) -> None:
        member, target, layout = self.new_member(), self.target_, self.encoder_.layout
        strata = target.strata(y)
        self.summary_ = ValueSummary.fit(X, strata, weight, layout, target.n_strata, groups)
        self.member_ = member.fit(X, y, weight, offset, groups)

    def new_member(self) -> Member:
        """An unfitted learner like `member_`, for refitting on the value matrix."""
        return self._member(self.encoder_.layout, self.target_)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each input column's share in the variance of the predictions, shape (n_features_in_,).

        The shares sum to 1. They are worked out on each use, by permuting one column at a time
        among records drawn from `summary_`. A column that was left out has 0.
        """
        check_is_fitted(self, "member_")
        shares = importances(self.predictions, self.summary_)
        by_name = dict(zip(self.encoder_.names, shares, strict=True))
        return np.array([by_name.get(name, 0.0) for name in self.encoder_.inputs])

    def count_gaps(self, X: Any) -> np.ndarray:
        """How many of the model's inputs each record lacks, unusable values included."""
        return self.gaps_in(self.encode(X))

    def gaps_in(self, values: np.ndarray) -> np.ndarray:
        """`count_gaps` for a value matrix."""
        used = [column.kind != "empty" for column in self.encoder_.columns]
        return np.asarray(np.isnan(values[:, used]).sum(axis=1))

    def encode(self, X: Any) -> np.ndarray:
        """The value matrix that `member_` sees."""
        if not hasattr(self, "member_"):
            check_is_fitted(self, "member_")
        if as_records(X) is None and not self._is_as_fitted(X):
            X = self._checked(X, reset=False)
            if is_frame(X) and tuple(map(str, X.columns)) != self.encoder_.inputs:
                # scikit-learn goes by position when only one side has names.
                X = to_polars(X)
                X = X.rename(dict(zip(X.columns, self.encoder_.inputs, strict=True)))
        return self.encoder_.transform(X)

    def predictions(self, values: np.ndarray) -> np.ndarray:
        """Class probabilities or means for a value matrix, shape (n_rows, n_outputs)."""
        step, target = max(1, _BLOCK_CELLS // values.shape[1]), self.target_
        predictions = np.empty((len(values), target.n_outputs))
        for start in range(0, len(values), step):
            scores = self.member_.scores(values[start : start + step])
            predictions[start : start + step] = target.loss.predictions(scores.astype(float))
        return predictions

    def _encode_for_prediction(self, X: Any) -> np.ndarray:
        values = self.encode(X)
        warn_of_blanks(int(np.isnan(values).all(axis=1).sum()), self.target_.numeric)
        return values

    def _is_as_fitted(self, X: Any) -> bool:
        """Whether the input plainly matches, so that scikit-learn's slow checks can be skipped."""
        if is_pandas_dataframe(X):
            return tuple(X.columns.tolist()) == self.encoder_.inputs
        if is_polars_dataframe(X):
            return tuple(X.columns) == self.encoder_.inputs
        plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size > 0
        named = hasattr(self, "feature_names_in_")
        return plain and not named and X.shape[1:] == (len(self.encoder_.inputs),)

    def _checked(self, X: Any, reset: bool) -> Any:
        if is_frame(X) and not is_pandas_dataframe(X):
            X = to_polars(X)
        if not is_frame(X):
            dtype = object if isinstance(X, list | tuple) else None
            X = check_array(_unmasked(X), dtype=dtype, ensure_all_finite=False, estimator=self)
        elif twice := [name for name, count in Counter(X.columns).items() if count > 1]:
            raise AskwiseError(f"Each column needs a name of its own. Rename {listed(twice)}.")
        return validate_data(self, X, skip_check_array=True, reset=reset)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TableClassifier(ClassifierMixin, TableModel):
    """A `TableModel` of classes.

    Attributes:
        classes_: The labels, in the order of the probabilities.
    """

    classes_: np.ndarray

    @property
    def target_(self) -> Target:
        return Target.of_classes(self.classes_)

    @target_.setter
    def target_(self, target: Target) -> None:
        self.classes_ = target.classes

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities, shape (n_rows, n_classes).

        Args:
            X: A table, a list of dicts, or one dict. An absent key is a gap.
        """
        return self.predictions(self._encode_for_prediction(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each record, shape (n_rows,). `X` is as in `predict_proba`."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _read_target(self, y: np.ndarray) -> tuple[Target, np.ndarray]:
        if y.dtype.kind in "Of":
            series = to_series(y)
            _refuse_unlabelled(series.null_count())
            y = series.to_numpy()
        check_classification_targets(y)
        classes, positions = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise AskwiseError("The labels hold only one class; there must be two or more.")
        return Target.of_classes(classes), positions


class TableRegressor(RegressorMixin, TableModel):
    """A `TableModel` of a number.

    Attributes:
        intervals_: The distribution of the errors, which a subclass fits on held-out rows.
    """

    intervals_: Intervals

    def predict(self, X: Any) -> np.ndarray:
        """Each record's expected value, on the target's own scale, shape (n_rows,).

        Args:
            X: A table, a list of dicts, or one dict. An absent key is a gap.
        """
        return self.predictions(self._encode_for_prediction(X))[:, 0]

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """An interval for each record's true value. It widens with what the record lacks.

        Args:
            X: As in `predict`.
            level: The share of records whose interval should hold their value.

        Returns:
            The low and the high ends, shape (n_rows, 2).
        """
        if not (isinstance(level, Real) and 0 < level <= 0.999):
            raise AskwiseError(f"The level must be above 0 and at most 0.999, not {level!r}.")
        values = self._encode_for_prediction(X)
        return self.intervals_(values, self.predictions(values), float(level))

    def predictions(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.maximum(super().predictions(values), self.intervals_.lowest))

    def _read_target(self, y: np.ndarray) -> tuple[Target, np.ndarray]:
        target, numbers = read_target(y, task="regression")
        _refuse_unlabelled(int(np.isnan(numbers).sum()))
        return target, numbers


def warn_of_blanks(count: int, numeric: bool = False) -> None:
    if count:
        usual = "the mean" if numeric else "the class shares"
        message = f"No value is known in {count:,} of the records; they get about {usual}."
        notify("blank-records", message)


def seed_from(random_state: Any) -> int:
    """A whole number for a `random_state` argument of any of the usual sorts."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    if isinstance(random_state, int | np.integer):
        if random_state < 0:
            raise AskwiseError(f"The seed must be 0 or more, not {random_state}.")
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def fit_encoder(X: Any, schema: Any) -> Encoder:
    """An encoder for a table of features, with a warning if it leaves out IDs."""
    encoder = Encoder.fit(X, schema)
    encoder.warn_of_ids()
    if not encoder.columns:
        raise AskwiseError("The table has no column left to learn from.")
    return encoder


def _unmasked(values: Any) -> Any:
    """A masked array as a plain one, with a gap in each masked cell; anything else as it is."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ma.is_masked(values):
        return values.data
    return np.where(values.mask, np.nan if values.dtype.kind == "f" else None, values.data)  # type: ignore[arg-type]


def _refuse_unlabelled(count: int) -> None:
    if count:
        raise AskwiseError(
            f"Input y contains NaN: {count:,} rows have no label. Drop them, or use a Campaign, "
            "which keeps them."
        )


def _weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weight = np.array(_unmasked(sample_weight), dtype=float)
    if weight.shape != (n_rows,):
        raise AskwiseError(f"sample_weight has shape {weight.shape}; expected ({n_rows},).")
    if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.any()):
        raise AskwiseError("Sample weights must be finite, not negative, and not all zero.")
    return weight


def _offsets(offset: Any, shape: tuple[int, int]) -> np.ndarray:
    offsets = np.zeros(shape) if offset is None else np.array(offset, dtype=float)
    if offsets.ndim == 1:
        offsets = offsets[:, None]
    if offsets.shape != shape or not np.isfinite(offsets).all():
        raise AskwiseError(f"offset must hold a finite number per row and output: shape {shape}.")
    return offsets
