"""What askwise's classifiers share: checking input, encoding it, and scikit-learn's conventions."""

import warnings
from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from askwise.data import Encoder, Layout, as_records, group_numbers, is_frame, to_polars, to_series
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.models.member import Member
from askwise.models.origin import Origin
from askwise.models.summary import ValueSummary
from askwise.text import listed

_BLOCK_CELLS = 2_000_000  # of the value matrix, scored at a time


class TableClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier on tables with gaps and text. A subclass supplies the `Member`.

    Attributes:
        classes_: The labels, in the order of the probabilities.
        encoder_: Each column's kind, and the columns that were left out.
        member_: The fitted learner, which sees the encoder's value matrix.
        summary_: How the values of the columns go together, from which `suggest` works.
        origin_: Facts that the command line keeps with a model, such as its table's ID column.
    """

    schema: Any

    @property
    def origin_(self) -> Origin:
        return self._origin

    @origin_.setter
    def origin_(self, origin: Any) -> None:  # takes a dict until its last users have moved
        self._origin = origin if isinstance(origin, Origin) else Origin(**origin)

    @abstractmethod
    def _member(self, layout: Layout, n_classes: int) -> Member:
        """A new, unfitted learner."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None
    ) -> Self:
        """Learn from a table and its labels.

        Args:
            X: An array with NaN for gaps, a pandas or polars frame, or a list of dicts.
            y: A label for every row.
            sample_weight: How much each row counts.
            offset: Added to each row's class scores (rows by classes) in training only.
            groups: Rows that share a value stay on one side of any internal split.
        """
        if as_records(X) is not None:
            X = to_polars(X)
        X = self._checked(X, reset=True)
        classes, positions = _labels(y)
        check_consistent_length(X, positions, groups)
        weight = _weights(sample_weight, len(positions))
        offset = _offsets(offset, (len(positions), len(classes)))
        groups = np.arange(len(positions)) if groups is None else group_numbers(groups)
        encoder = fit_encoder(X, self.schema)
        kept = slice(None) if weight.all() else weight > 0
        values, positions, weight, offset, groups = (
            array[kept] for array in (encoder.transform(X), positions, weight, offset, groups)
        )
        self.classes_, self.encoder_ = classes, encoder
        self.origin_ = Origin()
        self.summary_ = ValueSummary.fit(
            values, positions, weight, encoder.layout, len(classes), groups
        )
        self.member_ = self.new_member().fit(values, positions, weight, offset, groups)
        return self

    def new_member(self) -> Member:
        """An unfitted learner like `member_`, for refitting on the value matrix."""
        return self._member(self.encoder_.layout, len(self.classes_))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities for a table, a list of dicts, or one dict; an absent key is a gap."""
        values = self.encode(X)
        warn_of_blanks(int(np.isnan(values).all(axis=1).sum()))
        return self.probabilities(values)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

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

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Class probabilities for a value matrix, worked out in blocks of bounded size."""
        step = max(1, _BLOCK_CELLS // values.shape[1])
        probabilities = np.empty((len(values), len(self.classes_)))
        for start in range(0, len(values), step):
            scores = self.member_.scores(values[start : start + step])
            probabilities[start : start + step] = softmax(scores.astype(float), axis=1)
        return probabilities

    def _is_as_fitted(self, X: Any) -> bool:
        """Whether the input plainly matches, so that scikit-learn's slow checks can be skipped."""
        if hasattr(X, "columns"):
            return tuple(X.columns) == self.encoder_.inputs
        plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.size > 0
        named = hasattr(self, "feature_names_in_")
        return plain and not named and X.shape[1:] == (len(self.encoder_.inputs),)

    def _checked(self, X: Any, reset: bool) -> Any:
        if is_frame(X) and not hasattr(X, "columns"):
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


def warn_of_blanks(count: int) -> None:
    if count:
        message = f"No value is known in {count:,} of the records; they get about the class shares."
        warnings.warn(message, AskwiseWarning, stacklevel=3)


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


def _labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    labels = column_or_1d(_unmasked(y), warn=True)
    if labels.dtype.kind in "Of":
        series = to_series(labels)
        if unlabelled := series.null_count():
            raise AskwiseError(
                f"Input y contains NaN: {unlabelled:,} rows have no label. Drop them, or use a "
                "Campaign, which keeps them."
            )
        labels = series.to_numpy()
    check_classification_targets(labels)
    classes, positions = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise AskwiseError("The labels hold only one class; there must be two or more.")
    return classes, positions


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
    if offsets.shape != shape or not np.isfinite(offsets).all():
        raise AskwiseError(f"offset must hold a finite number per row and class: shape {shape}.")
    return offsets
