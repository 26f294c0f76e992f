"""A fitted scikit-learn model, with a summary made from examples, in the form of askwise's own."""

from typing import Any, NoReturn

import numpy as np
import polars as pl
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from askwise.data import Encoder, Layout, Target, from_polars, kind_of, read_target, to_polars
from askwise.errors import AskwiseError
from askwise.models.base import TableModel
from askwise.models.intervals import Intervals
from askwise.models.origin import Origin
from askwise.models.summary import ValueSummary
from askwise.notices import Option
from askwise.serving.decisions.marginal import Marginaliser
from askwise.serving.matching import check_model

FEWEST_EXAMPLES = 20


def as_model(model: Any, examples: Any) -> Marginaliser:
    """What the arguments `model` and `examples` stand for."""
    if isinstance(model, TableModel) or not hasattr(model, "predict"):
        check_model(model)
        if examples is not None:
            raise AskwiseError("An askwise model has its own summary, so it takes no examples.")
        return Marginaliser(model)
    if examples is None:
        raise AskwiseError(
            f"A {type(model).__name__} is not a fitted askwise model, so it does not know what "
            "results a test may give.",
            Option("To show it records with their results", "examples"),
        )
    X, y = examples if isinstance(examples, tuple) else (examples, None)
    return Marginaliser(ForeignModel(model, X, y), foreign=True)


class ForeignModel(TableModel):
    """Hands the estimator value matrices as tables of the examples' own kind and types.

    Args:
        estimator: A fitted classifier with probabilities, or a fitted regressor.
        X: The examples: a pandas or polars frame, or an array.
        y: Their labels. For classes, they are drawn from the estimator's probabilities if absent.
    """

    def __init__(self, estimator: Any, X: Any, y: Any = None) -> None:
        check_is_fitted(estimator)
        self.estimator, self.X, self.y = estimator, _inputs_of(estimator, X), y
        frame, rng = to_polars(self.X), np.random.default_rng(0)
        if frame.height < FEWEST_EXAMPLES:
            raise AskwiseError(f"Give {FEWEST_EXAMPLES} examples or more, not {frame.height}.")
        self.encoder_ = Encoder.fit(frame, keep=frame.columns)
        values, weight = self.encoder_.transform(frame), np.ones(frame.height)
        self.origin_ = Origin(target=getattr(y, "name", None))
        self._text = {
            j: np.unique(values[:, j], return_index=True)
            for j, dtype in enumerate(frame.dtypes)
            if self.encoder_.columns[j].kind == "text" or not _is_number(dtype)
        }
        self.target_, labels = self._labels(values, rng)
        self._check_gaps(values)
        layout, strata = self.encoder_.layout, self.target_.strata(labels)
        self.summary_ = ValueSummary.fit(values, strata, weight, layout, self.target_.n_strata)
        if self.target_.numeric:
            self.intervals_ = Intervals.fit(
                lambda masked, _: self.predictions(masked), values, labels, weight, layout, rng
            )

    def predictions(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return np.empty((0, self.target_.n_outputs))
        if is_regressor(self.estimator):
            return np.reshape(self.estimator.predict(self._table(values)), (-1, 1)).astype(float)
        return np.asarray(self.estimator.predict_proba(self._table(values)), dtype=float)

    def _labels(self, values: np.ndarray, rng: np.random.Generator) -> tuple[Target, np.ndarray]:
        if is_regressor(self.estimator):
            if self.y is None:
                raise AskwiseError("For a regressor, give the examples with their labels: (X, y).")
            target, labels = read_target(self.y, task="regression")
        elif not hasattr(self.estimator, "predict_proba"):
            raise AskwiseError(f"A {type(self.estimator).__name__} gives no probabilities.")
        else:
            target = Target.of_classes(self.estimator.classes_)
            if self.y is None:
                probabilities = self.predictions(values)
                return target, (probabilities / rng.exponential(size=probabilities.shape)).argmax(1)
            labels = target.read(self.y)
        if len(labels) != len(values) or not target.labelled(labels).all():
            raise AskwiseError("Each of the examples needs one label that the model can predict.")
        return target, labels

    def _check_gaps(self, values: np.ndarray) -> None:
        try:
            self.predictions(np.vstack([values[0], np.full(values.shape[1], np.nan)]))
        except (ValueError, TypeError) as error:
            raise AskwiseError(
                f"The model does not take gaps ({str(error).splitlines()[0]}). Put an imputer "
                "before it in a pipeline, or use a GapClassifier or a GapRegressor."
            ) from error

    def _table(self, values: np.ndarray) -> Any:
        kind = kind_of(self.X)
        table: Any
        if kind == "numpy":
            table = values.astype(object) if self._text else values
        else:
            numbers = pl.DataFrame(values, self.encoder_.names, orient="row", nan_to_null=True)
            table = from_polars(numbers, kind)
        # A category is copied from an example that has it, which keeps its type.
        for j, (codes, examples) in self._text.items():
            rows = examples[np.searchsorted(codes, values[:, j]).clip(max=len(codes) - 1)]
            gaps = np.isnan(values[:, j])
            if kind == "numpy":
                table[:, j] = np.where(gaps, np.nan, np.asarray(self.X, dtype=object)[rows, j])
            elif kind == "pandas":
                table.isetitem(j, self.X.iloc[rows, j].reset_index(drop=True).mask(gaps))
            else:
                table.replace_column(
                    j, self.X[:, j].gather(pl.Series(rows).set(pl.Series(gaps), None))
                )
        return table.set_axis(self.X.columns, axis=1) if kind == "pandas" else table

    def _member(self, layout: Layout, target: Target) -> NoReturn:
        raise TypeError("The estimator is fitted already.")

    def _read_target(self, y: Any) -> NoReturn:
        raise TypeError("The estimator is fitted already.")


def _inputs_of(estimator: Any, X: Any) -> Any:
    """The examples without the columns that the estimator was not fitted on, such as an ID."""
    X = to_polars(X) if kind_of(X) == "polars" else X
    names = list(getattr(estimator, "feature_names_in_", ()))
    # LightGBM reports names of its own making, which the table may not have.
    return X[names] if names and set(names) <= set(getattr(X, "columns", ())) else X


def _is_number(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean
