"""Weighting the rows whose values are known so that they stand for the whole table."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from askwise.data import Layout, Standardizer
from askwise.design.design import inclusion
from askwise.design.evidence import Evidence
from askwise.evaluation.backtesting.completeness import as_complete_as_can_be
from askwise.metrics import effective_size

# Differences between means, in standard deviations: the usual rules of thumb for balance.
_NEGLIGIBLE, _TOLERABLE = 0.1, 0.25
_PENALTY = 0.1  # on the tilt, so that a few odd rows never get all the weight
_MOSTLY_KNOWN = 0.9
_SURELY_SEEN = 5  # with so many rows of a class expected, having none is no chance
_SAMPLE_CELLS, _MOST_ROWS = 2_000_000, 100_000  # of the table, and of the rows that are matched


@dataclass(frozen=True)
class Match:
    """How well some of a table's rows can stand for all of them."""

    rows: np.ndarray
    weight: np.ndarray  # of each of those rows, with mean 1
    worth: float  # they say as much as this many rows drawn at random, in their scarcer classes
    unlike: bool  # their classes or values differ from the table's by more than chance
    unmatched: int | None  # a column in which they still differ after weighting


def complete_match(evidence: Evidence) -> Match:
    """The complete rows, each standing for the rows that were as likely to be bought."""
    rows, completed = as_complete_as_can_be(evidence)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    weight = _pooled(evidence, rows, 1 / inclusion(completed)[rows, evidence.y[rows]])
    if len(rows):  # Ionides' truncation: a little bias, for far less variance
        weight = np.minimum(weight, weight.mean() * np.sqrt(len(rows)))
    matched = match(evidence.X_first, evidence.y, evidence.layout, rows, weight)
    return replace(matched, unlike=matched.unlike or effective_size(weight) < 0.9 * len(rows))


def match(
    X: np.ndarray, y: np.ndarray, layout: Layout, rows: np.ndarray, weight: np.ndarray
) -> Match:
    """Adjust the `weight` of `rows` to the table's class shares and, within a class, its means.

    Only the columns that nearly every row has can be compared. This is entropy balancing.
    """
    shares = np.bincount(y) / len(y)
    sample = np.random.default_rng(0).permutation(len(y))[: _SAMPLE_CELLS // X.shape[1]]
    table, chosen, source = _comparable(X[sample], X[rows], layout)
    matched, worth = np.zeros(len(rows)), np.zeros(len(shares))
    unlike, unmatched = _classes_differ(y[rows], weight, shares), None
    for one in np.unique(y[rows]):
        own, peers = y[rows] == one, table[y[sample] == one]
        centred = chosen[own] - (peers if len(peers) else chosen[own]).mean(axis=0)
        within = weight[own] / weight[own].sum()
        if _worst_difference(centred, within, _NEGLIGIBLE) is not None:
            unlike, within = True, _tilted(centred, within)
            if (worst := _worst_difference(centred, within, _TOLERABLE)) is not None:
                unmatched = int(source[worst])
        matched[own] = shares[one] * within
        worth[one] = effective_size(within) / shares[one]
    main = _main_classes(shares)
    # Of many classes, one is always scarce by chance. But no weight can replace an absent one.
    scarcest = min(np.quantile(worth[main], 1 / 3, method="lower"), effective_size(matched))
    if ((worth == 0) & (shares * len(rows) >= _SURELY_SEEN))[main].any():
        scarcest = 0
    weight = matched * len(rows) / (matched.sum() or 1)
    return Match(rows, weight, float(scarcest), unlike, unmatched)


def _pooled(evidence: Evidence, rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Rows complete from the start share the load of the bought ones, if they are like the table.

    Otherwise a first small round would stand alone for every incomplete row, and drown out
    hundreds of complete ones. The split has the least error if the two differ negligibly.
    """
    whole = ~evidence.open_first[rows].any(axis=1)
    if whole.all() or not whole.any():
        return weight
    if match(evidence.X_first, evidence.y, evidence.layout, rows[whole], weight[whole]).unlike:
        return weight
    doubt = _NEGLIGIBLE**2 + 1 / whole.sum()
    kept = doubt / (doubt + 1 / effective_size(weight[~whole]))
    return np.where(whole, weight + (1 - kept) * weight[~whole].sum() / whole.sum(), kept * weight)


def _main_classes(shares: np.ndarray) -> np.ndarray:
    """The classes that no fair figure can do without: the two commonest, and all but the rare."""
    return np.flatnonzero(shares >= min(np.sort(shares)[-2:][0], 0.5 / np.count_nonzero(shares)))


def _comparable(
    table: np.ndarray, chosen: np.ndarray, layout: Layout
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both sets of rows in standard deviations, and the source of each of their columns."""
    columns = np.flatnonzero((~np.isnan(table)).mean(axis=0) >= _MOSTLY_KNOWN)
    kept = Layout(tuple(layout.levels[column] for column in columns))
    scaler = Standardizer.fit(table[:, columns], kept, max_levels=8)
    # An indicator's deviation is at most a half. Clipping keeps outliers from passing as a shift.
    scale = np.where(scaler.level < 0, 1.0, 2.0)
    table, chosen = (
        np.nan_to_num(scale * scaler.transform(rows[:, columns])).clip(-3, 3)
        for rows in (table, chosen)
    )
    return table, chosen, columns[scaler.source]


def _classes_differ(y: np.ndarray, weight: np.ndarray, shares: np.ndarray) -> bool:
    if not len(y):
        return False
    spread = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    centred = ((y[:, None] == np.arange(len(shares))) - shares) / spread
    return _worst_difference(centred, weight / weight.sum(), _NEGLIGIBLE) is not None


def _worst_difference(centred: np.ndarray, weight: np.ndarray, limit: float) -> int | None:
    """The column whose weighted mean is farthest from 0, if beyond both `limit` and chance."""
    if not centred.shape[1]:
        return None
    difference = np.abs(weight @ centred)
    chance = (1.5 + np.sqrt(2 * np.log(len(difference)))) / np.sqrt(effective_size(weight))
    return int(difference.argmax()) if difference.max() > max(limit, chance) else None


def _tilted(centred: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weights nearest to `weight` under which the columns' means are about 0."""
    start = np.log(weight)

    def dual(tilt: np.ndarray) -> tuple[float, np.ndarray]:
        scores = start + centred @ tilt
        slope = softmax(scores) @ centred + _PENALTY * tilt
        return logsumexp(scores) + _PENALTY * tilt @ tilt / 2, slope

    tilt = minimize(dual, np.zeros(centred.shape[1]), jac=True, method="L-BFGS-B").x
    return np.asarray(softmax(start + centred @ tilt))
