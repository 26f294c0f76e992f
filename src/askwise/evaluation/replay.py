"""One replay of a campaign on its complete rows, whose hidden values stand in for the answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from askwise.campaign import Campaign
from askwise.campaign.training import fit_member
from askwise.data import Target, folds, random_gaps, require_names
from askwise.design import State
from askwise.errors import AskwiseError
from askwise.evaluation.balancing import Balanced, balance_complete_rows
from askwise.evaluation.completeness import complete_design, no_longer_bought, unseen_columns
from askwise.metrics import Metric, retention_by_thirds
from askwise.notices import receiving
from askwise.strategies import Strategy
from askwise.text import counted, listed

Hide = float | str | Sequence[str] | None

TEST_SHARE = 1 / 3
MOST_ROWS = 4_000  # of one replay, test rows included
FEWEST_ROWS, FEWEST_OF_A_STRATUM = 60, 10


@dataclass(frozen=True)
class Split:
    """A campaign on some rows with cells hidden, their true values, and other rows to test on."""

    campaign: Campaign
    truth: pl.DataFrame
    test_table: pl.DataFrame
    test_y: np.ndarray
    test_weight: np.ndarray
    target: Target  # of the whole table


@dataclass(frozen=True)
class Protocol:
    """What all replays of a back-test share."""

    shares: tuple[float, ...]
    metric: Metric
    estimator: Any
    effort: float


@dataclass(frozen=True)
class Replay:
    """What stood after each round, from buying nothing on."""

    quality: list[float]
    records: list[int]
    retention: np.ndarray


def replay(split: Split, strategy: Strategy, protocol: Protocol) -> Replay:
    """Spend each share of the full price in turn, and test the model after every round."""
    everyone = np.arange(len(split.truth))
    campaign = split.campaign.rehearsal(everyone, seed=split.campaign.settings.seed)
    campaign.n_jobs = 1
    # One thread gives the same sums in a worker as here. A replay's notices concern no one.
    with threadpool_limits(1), receiving(lambda _: None):
        start, spent = campaign.evidence(), 0.0
        phase_one = fit_member(start, protocol.effort, 1, protocol.estimator)
        records, predictions = [0], [_predict(phase_one, start, split)]
        wanting = int(start.eligible.sum())
        for share in protocol.shares:
            if start.cost.any() and share < 1:
                plan = campaign.plan(None, max(share * start.cost.sum() - spent, 0), strategy)
            else:
                plan = campaign.plan(max(round(share * wanting) - records[-1], 1), None, strategy)
            spent += plan.cost
            records.append(records[-1] + len(plan))
            if not len(plan):
                predictions.append(predictions[-1])
                continue
            asked = split.truth[campaign.settings.id_column].is_in(plan.ids)
            campaign.record(split.truth.filter(asked), close=True)
            state = campaign.evidence()
            model = fit_member(state, protocol.effort, 1, protocol.estimator, phase_one.first)
            predictions.append(_predict(model, state, split))
    quality = [float(protocol.metric(split.test_y, one, split.test_weight)) for one in predictions]
    if split.target.numeric:
        return Replay(quality, records, np.full(3, np.nan))
    labels, completed = np.argmax(predictions, axis=2), np.divide(records, max(wanting, 1))
    return Replay(quality, records, retention_by_thirds(labels, completed, split.test_y))


def _predict(model: Any, state: State, split: Split) -> np.ndarray:
    """The test predictions, with a small probability for a class that the replay's table lacks."""
    scores = model.scores(state.encoder.transform(split.test_table))
    predictions = state.target.loss.predictions(scores.astype(float))
    if split.target.numeric:
        return predictions
    columns = [split.target.classes.tolist().index(name) for name in state.classes.tolist()]
    probabilities = np.full((len(predictions), split.target.n_outputs), 0.5 / len(split.truth))
    probabilities[:, columns] = predictions
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Pool:
    """The rows that a back-test can use, and the gaps to give them."""

    campaign: Campaign
    state: State
    known: Balanced  # of very many complete rows, only a sample
    size: int  # how many rows are complete
    gap_rate: np.ndarray | None  # per column, if the gaps are not to be copied from the real rows

    @classmethod
    def of(cls, campaign: Campaign, hide: Hide) -> Self:
        state = campaign.evidence()
        size = int(complete_design(state).observed.sum())
        return cls(campaign, state, balance_complete_rows(state), size, _gap_rate(state, hide))

    def objection(self, positive: int | None = None) -> str | None:
        """Why these rows cannot give a fair figure, if they cannot."""
        state, rows = self.state, self.known.rows
        if self.gap_rate is None and not state.open_first.any():
            return (
                "The table has no gaps to buy. To try strategies on it anyway, say what to hide: "
                "some columns, or a share of the cells."
            )
        if len(rows) < FEWEST_ROWS:
            return (
                f"A back-test needs {FEWEST_ROWS} rows in which every column to be bought is "
                f"known, and the table has {self.size:,}. {self._remedy()}"
            )
        if unseen := unseen_columns(state):
            return (
                f"Almost no values of {listed(unseen, 3)} are known, so a back-test cannot show "
                f"what buying them gains. {self._remedy()}"
            )
        counts = np.bincount(state.strata[rows], minlength=state.target.n_strata)
        if not state.target.numeric and np.sort(counts)[-2] < FEWEST_OF_A_STRATUM:
            return (
                f"A back-test needs {FEWEST_OF_A_STRATUM} complete rows in each of two classes. "
                f"{self.scarce_stratum()}{self._remedy()}"
            )
        if positive is not None and counts[positive] < FEWEST_OF_A_STRATUM:
            return (
                f"This metric needs {FEWEST_OF_A_STRATUM} complete rows of class "
                f"{str(state.classes[positive])!r}, and the table has {counts[positive]}."
            )
        if self.known.unbalanced is not None:
            return (
                f"The {self.size:,} complete rows differ from the rest in "
                f"{state.encoder.names[self.known.unbalanced]!r} by more than weights can undo, "
                f"so a back-test on them would mislead. {self._remedy()}"
            )
        if self.known.effective_size < FEWEST_ROWS:
            return (
                f"The {self.size:,} complete rows are too unlike the rest for a fair back-test. "
                f"{self.scarce_stratum()}Weighted to match the table, they count for "
                f"{counted(int(self.known.effective_size), 'row')} of the {FEWEST_ROWS} needed. "
                f"{self._remedy()}"
            )
        if (n_groups := len(np.unique(state.groups[rows]))) < FEWEST_OF_A_STRATUM:
            return (
                f"The complete rows come from only {counted(n_groups, 'group')}, too few to split."
            )
        return None

    def scarce_stratum(self) -> str:
        """A sentence and a space on the stratum that the complete rows lack most, if notable."""
        strata, target = self.state.strata, self.state.target
        table = np.bincount(strata, minlength=target.n_strata) / len(strata)
        known = np.bincount(strata[self.known.rows], minlength=len(table)) / len(self.known.rows)
        scarce = int(np.argmax(table - known))
        if known[scarce] > 0.9 * table[scarce]:
            return ""
        name = target.stratum_names()[scarce]
        subject = f"A target {name}" if target.numeric else f"Class {name!r}"
        share, overall = known[scarce], table[scarce]
        return f"{subject} is {share:.0%} of the complete rows and {overall:.0%} of all. "

    def split(self, seed: int, repeat: int) -> Split:
        rng = np.random.default_rng([seed, repeat])
        train, test, test_weight = self._draw(rng)
        train_rows, test_rows = self.state.rows[train], self.state.rows[test]
        rehearse, target = self.campaign.rehearsal, self.campaign.settings.target
        dropped = no_longer_bought(self.state)
        gaps = self._gaps(train, rng) | dropped[train]
        return Split(
            campaign=rehearse(train_rows, gaps, int(rng.integers(2**31))),
            truth=rehearse(train_rows, dropped[train]).table.drop(target),
            test_table=rehearse(test_rows, dropped[test]).table,
            test_y=self.state.y[test],
            test_weight=test_weight,
            target=self.state.target,
        )

    def _draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Training rows drawn to look like the table, and test rows with weights that do so.

        A group is wholly on one side. No row is drawn twice, since a copy would leak into a model's
        own folds.
        """
        rows, weight = self.known.rows, self.known.weight
        strata = self.state.strata[rows]
        is_test = folds(strata, round(1 / TEST_SHARE), rng, self.state.groups[rows]) == 0
        size = min(self.known.effective_size if self.known.unlike else len(rows), MOST_ROWS)
        train, test, test_weight = [], [], []
        for one in np.unique(strata):
            own = rng.permutation(np.flatnonzero(strata == one))
            held, rest = own[is_test[own]], own[~is_test[own]]
            share = weight[own].sum() / len(rows)
            order = np.argsort(rng.standard_exponential(len(rest)) / weight[rest])
            train.append(rest[order][: max(round((1 - TEST_SHARE) * size * share), 1)])
            test.append(held := held[: max(round(TEST_SHARE * MOST_ROWS * share), 50)])
            test_weight.append(share * weight[held] / (weight[held].sum() or 1))
        shuffled = rng.permutation(np.concatenate(train))
        return rows[shuffled], rows[np.concatenate(test)], np.concatenate(test_weight)

    def _gaps(self, train: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each row, the first gaps of a real row of its stratum."""
        if self.gap_rate is not None:
            return random_gaps((len(self.gap_rate), len(train)), self.gap_rate, rng).T
        strata, donors = self.state.strata, np.empty_like(train)
        for one in np.unique(strata[train]):
            own = strata[train] == one
            donors[own] = rng.choice(np.flatnonzero(strata == one), own.sum())
        return np.asarray(self.state.open_first[donors])

    def _remedy(self) -> str:
        gaps = self.state.open.sum(axis=0)
        if not gaps.any():
            return "It takes a larger table."
        names = [self.state.encoder.names[j] for j in np.argsort(-gaps, kind="stable") if gaps[j]]
        return (
            "Complete some records with the strategy 'random', or ask for fewer columns: the "
            f"emptiest are {listed(names, 3)}."
        )


def _gap_rate(state: State, hide: Hide) -> np.ndarray | None:
    if hide is None:
        return None
    if isinstance(hide, Real | float):
        if not 0 < hide < 1:
            raise AskwiseError(f"The share of cells to hide must lie between 0 and 1, not {hide}.")
        return np.asarray(state.askable * hide)
    names = np.array(state.encoder.names)
    wanted = require_names([hide] if isinstance(hide, str) else hide, names[state.askable].tolist())
    if not wanted:
        raise AskwiseError("Name at least one column to hide.")
    return np.isin(names, list(wanted.values())).astype(float)
