"""Learning from rows that were bought because of their labels, without the bias.

Given that a row was bought, its class follows softmax(scores + log chances), where the chances
are those of its being bought under each class. Every fit on bought rows here maximises that.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_softmax

from askwise.models.correction.shares import calibrated, fit_shares
from askwise.models.cross_fitting import CrossFitted, log_prior

DAMPING = 0.7  # the share of the first model's lead that the second stage builds on
MAX_FIRST_VIEWS = 50_000
MAX_BLEND_ROWS = 20_000


@dataclass(frozen=True)
class Purchases:
    """A table before and after buying, and how its bought rows came to be chosen."""

    X_first: np.ndarray
    y: np.ndarray
    rows: np.ndarray  # the positions of the bought rows, and of those complete from the start
    X: np.ndarray  # their values now
    log_chances: np.ndarray  # theirs of being among `rows`, under each class
    askable: np.ndarray  # the columns that are still being bought

    @cached_property
    def filled(self) -> np.ndarray:
        return np.asarray(np.isnan(self.X_first[self.rows]) & ~np.isnan(self.X))

    @cached_property
    def gained(self) -> np.ndarray:
        """Which of `rows` have more values than at first."""
        return np.asarray(self.filled.any(axis=1))

    @cached_property
    def novelty(self) -> float:
        """The share of a bought column's values that the first model lacked, over bought cells."""
        new, old = self.filled.sum(axis=0), np.sum(~np.isnan(self.X_first), axis=0)
        return float(np.average(new / np.maximum(new + old, 1), weights=new))


class Later:
    """A model that saw the purchases. It builds on the share `base` of the first model's lead."""

    def __init__(self, member: CrossFitted, base: float) -> None:
        self.member, self.base = member, base

    def fit(self, X: np.ndarray, records: np.ndarray, offset: np.ndarray, y: np.ndarray) -> Self:
        """`records` gives each training row's place in the table, whose labels are `y`."""
        self.member.fit(X, y[records], np.ones(len(X)), log_softmax(offset, axis=1), records)
        # No fold saw the other records, so any one fold can score them.
        self._place = np.arange(len(y)) % len(X)
        self._place[records] = np.arange(len(X))
        return self

    def scores(self, X: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        return _scores(self.member, X, None if rows is None else self._place[rows])


@dataclass(frozen=True)
class Coverage:
    """How much of what was bought a record has."""

    weight: np.ndarray  # each column's share of the bought cells
    before: float  # the weight of the columns that a bought row had at first, on average
    gain: float
    practised: bool = True  # whether the later models were trained with bought cells hidden

    @classmethod
    def of(cls, purchases: Purchases, practised: bool) -> Self:
        filled, known = purchases.filled[purchases.gained], ~np.isnan(purchases.X[purchases.gained])
        counts = filled.sum(axis=0)
        if counts[purchases.askable].any():  # new records will lack what is no longer asked for
            counts *= purchases.askable
        weight = counts / counts.sum()
        gain = float(filled.mean(axis=0) @ weight)
        return cls(weight, float(known.mean(axis=0) @ weight) - gain, gain, practised)

    def trust(self, X: np.ndarray) -> np.ndarray:
        """0 for a record as bare as the rows were before buying, and 1 for one like them now.

        For practised models it rises early, since one value of many may hold most of what they
        tell. Others take a gap for a typical value, which can mislead them.
        """
        share = np.round((~np.isnan(X) @ self.weight - self.before) / self.gain, 9)
        return np.asarray(
            np.clip(2 * share, 0, 1) ** 0.25 if self.practised else np.clip(share, 0, 1) ** 2
        )


@dataclass
class Stages:
    """The first model, moved towards what the purchases taught as far as a record allows."""

    prior: np.ndarray
    first: CrossFitted
    later: list[Later]
    coverage: Coverage
    shares: np.ndarray  # how far to go along each of `moves`

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.held_out_scores(X, None)

    def held_out_scores(self, X: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """Scores for the table's `rows` under any gaps, from members that never saw them."""
        scores = _scores(self.first, X, rows).astype(float)
        trust = self.coverage.trust(X)
        if (some := trust > 0).any():
            moves = self.moves(X[some], None if rows is None else rows[some], scores[some])
            scores[some] += trust[some, None] * (moves @ self.shares)
        return scores

    def moves(self, X: np.ndarray, rows: np.ndarray | None, first: np.ndarray) -> np.ndarray:
        """The ways to move from the `first` scores: sharpen them, or go to a later model's."""
        lead = first - self.prior
        later = (model.scores(X, rows) + (model.base - 1) * lead for model in self.later)
        return np.stack([lead, *later], axis=2)


def fit_stages(
    purchases: Purchases,
    first: CrossFitted,
    second: CrossFitted,
    both_views: CrossFitted | None,
    seed: int,
) -> Stages:
    """Fit the later models, and blend them with the fitted `first` on held-out bought rows."""
    rng = np.random.default_rng(seed)
    X, y, rows = purchases.X, purchases.y, purchases.rows
    prior = log_prior(y, purchases.log_chances.shape[1])
    log_chances = _log_chances(purchases, first, prior)
    scores = first.held_out_scores(X, rows)
    offset = prior + DAMPING * (scores - prior) + log_chances
    later = [Later(second, DAMPING).fit(X, rows, offset, y)]
    if both_views is not None:
        later.append(Later(both_views, 0.0).fit(*_views(purchases, log_chances, prior, rng), y))
    # A learner that takes no offsets is corrected only roughly, so it has more to prove.
    usual, proof = ([0.0, 0.3], 4.0) if both_views is None else ([0.0, 0.5, 0.5], 1.0)
    coverage = Coverage.of(purchases, practised=both_views is not None)
    stages = Stages(prior, first, later, coverage, np.array(usual))
    some = rng.permutation(len(rows))[:MAX_BLEND_ROWS]
    moves = stages.moves(X[some], rows[some], scores[some])
    # The first two moves rest on the bought rows alone. Where the first model has seen far more of
    # the same columns, what a few bought rows seem to teach is mostly luck.
    leeway = np.sqrt([purchases.novelty, purchases.novelty, 1.0][: len(usual)])
    stages.shares = fit_shares(
        (scores + log_chances)[some], moves, y[rows[some]], stages.shares, proof, leeway
    )
    return stages


def _log_chances(purchases: Purchases, first: CrossFitted, prior: np.ndarray) -> np.ndarray:
    log_chances, gained = purchases.log_chances.copy(), purchases.gained
    rows = purchases.rows[gained]
    scores = first.held_out_scores(purchases.X_first[rows], rows)
    log_chances[gained] = calibrated(log_chances[gained], scores, scores - prior, purchases.y[rows])
    return log_chances


def _views(
    purchases: Purchases, log_chances: np.ndarray, prior: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, records and offsets of the bought rows now, and of all rows at first."""
    firsts = np.setdiff1d(np.arange(len(purchases.y)), purchases.rows[~purchases.gained])
    firsts = rng.permutation(firsts)[:MAX_FIRST_VIEWS]
    offset = prior + np.vstack([log_chances, np.zeros((len(firsts), len(prior)))])
    X = np.vstack([purchases.X, purchases.X_first[firsts]])
    return X, np.append(purchases.rows, firsts), offset


def _scores(member: CrossFitted, X: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
    return member.scores(X) if rows is None else member.held_out_scores(X, rows)
