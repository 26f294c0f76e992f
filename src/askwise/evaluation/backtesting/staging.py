"""Turning the rows whose values are known into tables that look like the real one did."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np

from askwise.campaign import Campaign
from askwise.data import random_gaps, require_names
from askwise.design.evidence import Evidence
from askwise.errors import AskwiseError
from askwise.evaluation.backtesting.completeness import (
    as_complete_as_can_be,
    no_longer_bought,
    unseen_columns,
)
from askwise.evaluation.backtesting.matching import Match, complete_match
from askwise.evaluation.backtesting.replay import Stage
from askwise.text import counted, listed

Hide = float | str | Sequence[str] | None

TEST_SHARE = 0.35
MOST_ROWS = 4_000  # of one replay, test rows included
FEWEST_ROWS, FEWEST_OF_A_CLASS = 60, 10


@dataclass(frozen=True)
class Pool:
    """The rows that a back-test can use, and the gaps to give them."""

    campaign: Campaign
    evidence: Evidence
    known: Match
    gap_rate: np.ndarray | None  # per column, if the gaps are not to be copied from the real rows

    @classmethod
    def of(cls, campaign: Campaign, hide: Hide) -> Self:
        evidence = campaign.evidence()
        return cls(campaign, evidence, complete_match(evidence), _gap_rate(evidence, hide))

    @cached_property
    def size(self) -> int:
        """How many rows are complete. `known` holds only a sample of very many."""
        return len(as_complete_as_can_be(self.evidence)[0])

    def objection(self, positive: int | None = None) -> str | None:
        """Why these rows cannot give a fair figure, if they cannot."""
        evidence, rows = self.evidence, self.known.rows
        if self.gap_rate is None and not evidence.open_first.any():
            return (
                "The table has no gaps to buy. To try strategies on it anyway, say what to hide: "
                "some columns, or a share of the cells."
            )
        if len(rows) < FEWEST_ROWS:
            return (
                f"A back-test needs {FEWEST_ROWS} rows in which every column to be bought is "
                f"known, and the table has {self.size:,}. {self._remedy()}"
            )
        if unseen := unseen_columns(evidence, self.campaign.status()):
            return (
                f"Almost no values of {listed(unseen, 3)} are known, so a back-test cannot show "
                f"what buying them gains. {self._remedy()}"
            )
        counts = np.bincount(evidence.y[rows], minlength=len(evidence.classes))
        if np.sort(counts)[-2] < FEWEST_OF_A_CLASS:
            return (
                f"A back-test needs {FEWEST_OF_A_CLASS} complete rows in each of two classes. "
                f"{self.class_difference()}{self._remedy()}"
            )
        if positive is not None and counts[positive] < FEWEST_OF_A_CLASS:
            return (
                f"This metric needs {FEWEST_OF_A_CLASS} complete rows of class "
                f"{str(evidence.classes[positive])!r}, and the table has {counts[positive]}."
            )
        if self.known.unmatched is not None:
            return (
                f"The {self.size:,} complete rows differ from the rest in "
                f"{evidence.encoder.names[self.known.unmatched]!r} by more than weights can undo, "
                f"so a back-test on them would mislead. {self._remedy()}"
            )
        if self.known.worth < FEWEST_ROWS:
            return (
                f"The {self.size:,} complete rows are too unlike the rest for a fair back-test. "
                f"{self.class_difference()}Weighted to match the table, they count for "
                f"{counted(int(self.known.worth), 'row')} of the {FEWEST_ROWS} needed. "
                f"{self._remedy()}"
            )
        return None

    def class_difference(self) -> str:
        """A sentence and a space on the class that the known rows lack most, if it is notable."""
        y, n_classes = self.evidence.y, len(self.evidence.classes)
        table = np.bincount(y, minlength=n_classes) / len(y)
        known = np.bincount(y[self.known.rows], minlength=n_classes) / len(self.known.rows)
        scarce = int(np.argmax(table - known))
        if known[scarce] > 0.9 * table[scarce]:
            return ""
        return (
            f"Class {str(self.evidence.classes[scarce])!r} is {known[scarce]:.0%} of the complete "
            f"rows and {table[scarce]:.0%} of all. "
        )

    def stage(self, seed: int, repeat: int) -> Stage:
        rng = np.random.default_rng([seed, repeat])
        train, test, test_weight = self._split(rng)
        train_rows, test_rows = self.evidence.rows[train], self.evidence.rows[test]
        rehearse, target = self.campaign.rehearsal, self.campaign.settings.target
        dropped = no_longer_bought(self.evidence)
        gaps = self._gaps(train, rng) | dropped[train]
        return Stage(
            campaign=rehearse(train_rows, gaps, int(rng.integers(2**31))),
            truth=rehearse(train_rows, dropped[train]).table.drop(target),
            test_table=rehearse(test_rows, dropped[test]).table,
            test_labels=self.evidence.y[test],
            test_weight=test_weight,
            classes=self.evidence.classes,
        )

    def _split(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Training rows drawn to look like the table, and test rows with weights that do so.

        No row is drawn twice, since a copy would leak into a model's own folds.
        """
        rows, weight = self.known.rows, self.known.weight
        y = self.evidence.y[rows]
        size = min(self.known.worth if self.known.unlike else len(rows), MOST_ROWS)
        train, test, test_weight = [], [], []
        for one in np.unique(y):
            own = rng.permutation(np.flatnonzero(y == one))
            held, rest = np.split(own, [round(TEST_SHARE * len(own))])
            share = weight[own].sum() / len(rows)
            wanted = max(round((1 - TEST_SHARE) * size * share), 1)
            train.append(
                rest[np.argsort(rng.standard_exponential(len(rest)) / weight[rest])][:wanted]
            )
            test.append(held := held[: max(round(TEST_SHARE * MOST_ROWS * share), 50)])
            test_weight.append(share * weight[held] / (weight[held].sum() or 1))
        shuffled = rng.permutation(np.concatenate(train))
        return rows[shuffled], rows[np.concatenate(test)], np.concatenate(test_weight)

    def _gaps(self, train: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each row, the first gaps of a real row of its class."""
        if self.gap_rate is not None:
            return random_gaps((len(self.gap_rate), len(train)), self.gap_rate, rng).T
        y, donors = self.evidence.y, np.empty_like(train)
        for one in np.unique(y[train]):
            own = y[train] == one
            donors[own] = rng.choice(np.flatnonzero(y == one), own.sum())
        return np.asarray(self.evidence.open_first[donors])

    def _remedy(self) -> str:
        gaps = self.evidence.open.sum(axis=0)
        if not gaps.any():
            return "It takes a larger table."
        names = [
            self.evidence.encoder.names[j] for j in np.argsort(-gaps, kind="stable") if gaps[j]
        ]
        return (
            "Complete some records picked at random (plan --strategy random), or ask for fewer "
            f"columns: the emptiest are {listed(names, 3)}."
        )


def _gap_rate(evidence: Evidence, hide: Hide) -> np.ndarray | None:
    if hide is None:
        return None
    if isinstance(hide, Real | float):
        if not 0 < hide < 1:
            raise AskwiseError(f"The share of cells to hide must lie between 0 and 1, not {hide}.")
        return np.asarray(evidence.askable * hide)
    names = np.array(evidence.encoder.names)
    wanted = require_names(
        [hide] if isinstance(hide, str) else hide, names[evidence.askable].tolist()
    )
    if not wanted:
        raise AskwiseError("Name at least one column to hide.")
    return np.isin(names, list(wanted.values())).astype(float)
