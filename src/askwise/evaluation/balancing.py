"""Weighting the rows whose values are known so that they stand for the whole table."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from askwise.data import Layout, Standardizer
from askwise.design import State
from askwise.evaluation.completeness import complete_design
from askwise.metrics import effective_size

# Differences between means, in standard deviations: the usual rules of thumb for balance.
_NEGLIGIBLE, _TOLERABLE = 0.1, 0.25
_PENALTY = 0.1  # on the tilt, so that a few odd rows never get all the weight
_MOSTLY_KNOWN = 0.9
_SURELY_SEEN = 5  # with so many rows of a stratum expected, having none is no accident
_SAMPLE_CELLS, _MOST_ROWS = 2_000_000, 100_000  # of the table, and of the rows that are balanced


@dataclass(frozen=True)
class Balanced:
    """Some of a table's rows, weighted to stand for all of them."""

    rows: np.ndarray
    weight: np.ndarray  # of each of those rows, with mean 1
    effective_size: float  # in the scarcer strata, scaled to the whole
    unlike: bool  # their strata or values differed from the table's by more than sampling noise
    unbalanced: int | None  # a column in which they still differ after weighting


def balance_complete_rows(state: State) -> Balanced:
    """The complete rows, weighted by their inverse inclusion probabilities and then balanced."""
    design = complete_design(state)
    rows = np.sort(
        np.random.default_rng(0).permutation(np.flatnonzero(design.observed))[:_MOST_ROWS]
    )
    weight = _pooled(state, rows, 1 / design.inclusion[rows, state.strata[rows]])
    if len(rows):  # Ionides' truncation: a little bias, for far less variance
        weight = np.minimum(weight, weight.mean() * np.sqrt(len(rows)))
    found = balance(state.X_first, state.strata, state.layout, rows, weight)
    return replace(found, unlike=found.unlike or effective_size(weight) < 0.9 * len(rows))


def balance(
    X: np.ndarray, strata: np.ndarray, layout: Layout, rows: np.ndarray, weight: np.ndarray
) -> Balanced:
    """Adjust the `weight` of `rows` to the table's stratum shares and, within each, its means.

    Only the columns that nearly every row has can be compared. This is entropy balancing.
    """
    shares = np.bincount(strata) / len(strata)
    sample = np.random.default_rng(0).permutation(len(strata))[: _SAMPLE_CELLS // X.shape[1]]
    table, chosen, source = _comparable(X[sample], X[rows], layout)
    balanced, sizes = np.zeros(len(rows)), np.zeros(len(shares))
    unlike, unbalanced = _strata_differ(strata[rows], weight, shares), None
    for one in np.unique(strata[rows]):
        own, peers = strata[rows] == one, table[strata[sample] == one]
        centred = chosen[own] - (peers if len(peers) else chosen[own]).mean(axis=0)
        within = weight[own] / weight[own].sum()
        if _worst_difference(centred, within, _NEGLIGIBLE) is not None:
            unlike, within = True, _tilted(centred, within)
            if (worst := _worst_difference(centred, within, _TOLERABLE)) is not None:
                unbalanced = int(source[worst])
        balanced[own] = shares[one] * within
        sizes[one] = effective_size(within) / shares[one]
    main = _main_strata(shares)
    # Of many strata, one is always scarce by accident. But no weight can replace an absent one.
    scarcest = min(np.quantile(sizes[main], 1 / 3, method="lower"), effective_size(balanced))
    if ((sizes == 0) & (shares * len(rows) >= _SURELY_SEEN))[main].any():
        scarcest = 0
    weight = balanced * len(rows) / (balanced.sum() or 1)
    return Balanced(rows, weight, float(scarcest), unlike, unbalanced)


def _pooled(state: State, rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Move weight from the bought rows to those complete from the start, if those are typical.

    Otherwise a small first round would carry the weight of every incomplete row, and outweigh
    hundreds of complete ones. The split has the least error if the two differ negligibly.
    """
    whole = ~state.open_first[rows].any(axis=1)
    if whole.all() or not whole.any():
        return weight
    if balance(state.X_first, state.strata, state.layout, rows[whole], weight[whole]).unlike:
        return weight
    variance = _NEGLIGIBLE**2 + 1 / whole.sum()
    kept = variance / (variance + 1 / effective_size(weight[~whole]))
    return np.where(whole, weight + (1 - kept) * weight[~whole].sum() / whole.sum(), kept * weight)


def _main_strata(shares: np.ndarray) -> np.ndarray:
    """The strata that no fair figure can do without: the two commonest, and all but the rare."""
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


def _strata_differ(strata: np.ndarray, weight: np.ndarray, shares: np.ndarray) -> bool:
    if not len(strata):
        return False
    spread = np.sqrt(np.maximum(shares * (1 - shares), 1e-12))
    centred = ((strata[:, None] == np.arange(len(shares))) - shares) / spread
    return _worst_difference(centred, weight / weight.sum(), _NEGLIGIBLE) is not None


def _worst_difference(centred: np.ndarray, weight: np.ndarray, limit: float) -> int | None:
    """The column whose weighted mean is farthest from 0, if beyond both `limit` and noise."""
    if not centred.shape[1]:
        return None
    difference = np.abs(weight @ centred)
    noise = (1.5 + np.sqrt(2 * np.log(len(difference)))) / np.sqrt(effective_size(weight))
    return int(difference.argmax()) if difference.max() > max(limit, noise) else None


def _tilted(centred: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weights nearest to `weight` under which the columns' means are about 0."""
    start = np.log(weight)

    def dual(tilt: np.ndarray) -> tuple[float, np.ndarray]:
        scores = start + centred @ tilt
        gradient = softmax(scores) @ centred + _PENALTY * tilt
        return logsumexp(scores) + _PENALTY * tilt @ tilt / 2, gradient

    tilt = minimize(dual, np.zeros(centred.shape[1]), jac=True, method="L-BFGS-B").x
    return np.asarray(softmax(start + centred @ tilt))
