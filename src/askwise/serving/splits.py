"""Validation on the user's own splits, such as the latest records against the earlier ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl

from askwise.data import Column, Notation, Schema, folds
from askwise.errors import AskwiseError
from askwise.notices import Option
from askwise.progress import track

LATEST_SHARE = 0.2

Split = tuple[np.ndarray, np.ndarray]  # the positions of the training rows and of the test rows
Scorer = Callable[[np.ndarray], np.ndarray]


def latest_split(cells: pl.Series, schema: Schema) -> Split:
    """About the latest fifth of the rows against the rest, cut between two distinct values."""
    notation = Notation.given(schema)
    column = Column.infer(cells, schema, notation)
    if column.kind not in ("numeric", "date"):
        raise AskwiseError(
            f"{cells.name!r} holds no numbers or dates, so it cannot put the rows in order.",
            Option("To keep the rows of each of its values together", "group", cells.name),
            code="split",
        )
    times = column.read(cells, notation=notation)[0]
    distinct, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(distinct) < 2:
        raise AskwiseError(f"Every row has the same {cells.name!r}, so none is later than another.")
    later_shares = 1 - counts.cumsum()[:-1] / counts.sum()
    cut = distinct[np.abs(later_shares - LATEST_SHARE).argmin()]
    return np.flatnonzero(times <= cut), np.flatnonzero(times > cut)


def given_splits(
    cv: Any, rows: np.ndarray, strata: np.ndarray, groups: np.ndarray, seed: int
) -> list[Split]:
    """A number of folds, a scikit-learn splitter or pairs of positions, as splits of `rows`.

    Pairs refer to the whole table, of which `rows` are the labelled ones.
    """
    if isinstance(cv, Integral):
        if not 2 <= int(cv) <= len(np.unique(groups)):
            raise AskwiseError(f"The number of folds must be from 2 to that of the rows, not {cv}.")
        fold = folds(strata, int(cv), np.random.default_rng(seed), groups)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
    if hasattr(cv, "split") and not isinstance(cv, str):
        wants_groups = "groups" in cv.get_metadata_routing().split.requests
        return list(cv.split(rows[:, None], strata, groups if wants_groups else None))
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise AskwiseError(f"Expected a number of folds, a splitter or pairs of rows, not {cv!r}.")
    return [(_among(rows, train), _among(rows, test)) for train, test in cv]


@dataclass(frozen=True)
class SplitModels:
    """A model for each split, which scores that split's test rows.

    Attributes:
        scorers: From a value matrix to its scores.
        training: Each one's training rows.
        owner: For each row, the last split that tests it, or -1.
    """

    scorers: Sequence[Scorer]
    training: Sequence[np.ndarray]
    owner: np.ndarray

    @classmethod
    def fit(
        cls, splits: Sequence[Split], groups: np.ndarray, fit: Callable[[np.ndarray], Scorer]
    ) -> Self:
        """`fit` takes the training rows. Those of a tested group are left out of them."""
        scorers, training, owner = [], [], np.full(len(groups), -1)
        for number, (train, test) in enumerate(track(splits, "Fitting the splits")):
            train = train[~np.isin(groups[train], groups[test])]
            if not len(train):
                raise AskwiseError(
                    "A split leaves no row to train on that is not of a tested record or group.",
                    code="split",
                )
            scorers.append(fit(train))
            training.append(train)
            owner[test] = number
        return cls(scorers, training, owner)

    def guesses(self, outcomes: np.ndarray, weight: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each of the tested `rows`, the mean of `outcomes` over its model's training rows."""
        means = [np.average(outcomes[own], axis=0, weights=weight[own]) for own in self.training]
        return np.asarray(np.array(means)[self.owner[rows]])

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.scorers[-1](X)

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        owner = self.owner[rows]
        parts = [self.scorers[number](X[owner == number]) for number in np.unique(owner)]
        return np.asarray(np.vstack(parts)[owner.argsort(kind="stable").argsort()])


def _among(rows: np.ndarray, chosen: Any) -> np.ndarray:
    chosen = np.asarray(chosen)
    return np.flatnonzero(np.isin(rows, np.flatnonzero(chosen) if chosen.dtype == bool else chosen))
