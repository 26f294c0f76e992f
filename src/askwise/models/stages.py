"""Learning from rows that were bought because of their labels, without the bias.

Given that a row was bought, its class follows softmax(scores + log chances), where the chances
are those of its being bought under each class. Every fit on bought rows here maximises that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from askwise.models.folded import CrossFitted, log_prior
from askwise.models.member import Member
from askwise.models.storage import storable

DAMPING = 0.8  # the share of the first model's scores that the second stage builds on
MAX_FIRST_VIEWS = 50_000
MAX_BLEND_ROWS = 20_000
SHRINKAGE = 10.0


@dataclass(frozen=True)
class Purchases:
    """A table before and after buying, and how its bought rows came to be chosen."""

    X_first: np.ndarray
    y: np.ndarray
    rows: np.ndarray  # the positions of the bought rows, and of those complete from the start
    X: np.ndarray  # their values now
    log_chances: np.ndarray  # theirs of being among `rows`, under each class

    @property
    def filled(self) -> np.ndarray:
        return np.asarray(np.isnan(self.X_first[self.rows]) & ~np.isnan(self.X))


@storable
@dataclass
class Stages:
    """The first model, moved towards what the purchases taught as far as a record allows.

    `later` pairs each later model with the share of the first model's scores that it builds on.
    """

    prior: np.ndarray
    first: Member
    later: list[tuple[Member, float]]
    shares: np.ndarray
    column_weight: np.ndarray  # each column's share of the bought cells
    known_at_first: float  # the weight of the columns that a bought row had before
    known_now: float

    def scores(self, X: np.ndarray) -> np.ndarray:
        first = self.first.scores(X)
        trust = self._trust(X)
        if (some := trust > 0).any():
            later = [(member.scores(X[some]), base) for member, base in self.later]
            moves = _moves(first[some] - self.prior, later)
            first[some] += trust[some, None] * (moves @ self.shares)
        return first

    def _trust(self, X: np.ndarray) -> np.ndarray:
        """0 for a record as bare as the rows were before buying, and 1 from halfway up."""
        gained = ~np.isnan(X) @ self.column_weight - self.known_at_first
        return np.asarray(np.clip(2 * gained / (self.known_now - self.known_at_first), 0, 1))


def fit_stages(
    purchases: Purchases,
    first: CrossFitted,
    second: CrossFitted,
    both_views: CrossFitted | None,
    seed: int,
) -> Stages:
    """Fit the later models, and blend them with the fitted `first` on held-out bought rows."""
    rng = np.random.default_rng(seed)
    X, y, log_chances = purchases.X, purchases.y[purchases.rows], purchases.log_chances
    prior = log_prior(purchases.y, log_chances.shape[1])
    lead = first.held_out_scores(X, purchases.rows) - prior
    offset = log_softmax(prior + DAMPING * lead + log_chances, axis=1)
    second.fit(X, y, np.ones(len(y)), offset, np.arange(len(y)))
    later: list[tuple[CrossFitted, float]] = [(second, DAMPING)]
    if both_views is not None:
        _fit_both_views(both_views, purchases, prior, rng)
        later.append((both_views, 0.0))

    rows = rng.permutation(len(y))[:MAX_BLEND_ROWS]
    held_out = [(member.held_out_scores(X[rows], rows), base) for member, base in later]
    start = prior + lead[rows] + log_chances[rows]
    shares = _blend(start, _moves(lead[rows], held_out), y[rows])
    filled = purchases.filled
    weight = filled.sum(axis=0) / filled.sum()
    bought = filled.any(axis=1)
    known_now = float(np.mean(~np.isnan(X[bought]) @ weight))
    known_at_first = known_now - float(np.mean(filled[bought] @ weight))
    return Stages(prior, first, list(later), shares, weight, known_at_first, known_now)


def _fit_both_views(
    member: CrossFitted, purchases: Purchases, prior: np.ndarray, rng: np.random.Generator
) -> None:
    """Train on the bought rows as they are now, followed by the others as they first stood."""
    bought = purchases.rows[purchases.filled.any(axis=1)]
    others = np.setdiff1d(np.arange(len(purchases.y)), purchases.rows)
    firsts = rng.permutation(np.append(bought, others))[:MAX_FIRST_VIEWS]
    records = np.append(purchases.rows, firsts)
    offset = np.vstack([purchases.log_chances, np.zeros((len(firsts), len(prior)))])
    X = np.vstack([purchases.X, purchases.X_first[firsts]])
    offset = log_softmax(offset + prior, axis=1)
    member.fit(X, purchases.y[records], np.ones(len(X)), offset, records)


def _moves(lead: np.ndarray, later: Sequence[tuple[np.ndarray, float]]) -> np.ndarray:
    """The ways to move from the first model's scores: sharpen them, or go to a later model's."""
    moves = np.stack([lead, *(scores + (base - 1) * lead for scores, base in later)], axis=2)
    return np.asarray(moves - moves.mean(axis=1, keepdims=True))


def _blend(start: np.ndarray, moves: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far to go along each move, shrunk towards an even blend."""
    n_later = moves.shape[2] - 1
    usual = np.array([0.0, *[1 / n_later] * n_later])
    truth = y[:, None] == np.arange(start.shape[1])

    def loss(shares: np.ndarray) -> tuple[float, np.ndarray]:
        fit, away = log_softmax(start + moves @ shares, axis=1), shares - usual
        slope = np.einsum("rc,rcm->m", np.exp(fit) - truth, moves)
        return SHRINKAGE * away @ away - fit[truth].sum(), 2 * SHRINKAGE * away + slope

    bounds = [(-0.5, 1.0), *[(0.0, 2.0)] * n_later]
    return np.asarray(minimize(loss, usual, jac=True, bounds=bounds).x)
