"""Keeping the pattern of open cells out of the prediction for a record that has them filled.

If one class has more open cells than another, a model of the table learns that a full record
belongs to the other. Hiding known cells until every class has equally many removes that signal.
Cells that were asked and came back empty are left to carry theirs.
"""

import numpy as np
from scipy.special import ndtr
from scipy.stats import chi2

_SIGNIFICANCE = 0.01  # of a difference between the classes, in any of the columns
_LEAST_SHIFT = 0.3  # in a full record's log odds, below which hiding cells is not worth its cost
_MOST_CELLS = 500_000  # from which the shares are estimated
_MOST_COVARIATES = 50


def equalising_gaps(
    X: np.ndarray,
    strata: np.ndarray,
    open_cells: np.ndarray,
    rng: np.random.Generator,
    filled: np.ndarray | None = None,
    empty: np.ndarray | None = None,
) -> np.ndarray | None:
    """Mask of the cells to hide so that the open cells say nothing of the class, if they do.

    Args:
        X: The values before any purchase, shape (n_rows, n_columns).
        strata: Each row's class or bin, shape (n_rows,).
        open_cells: Mask of the cells that could be asked then.
        rng: Draws the cells.
        filled: Mask of those that were asked since, and came back with a value.
        empty: Mask of those that came back empty.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> strata = np.arange(4000) % 2
        >>> gaps = rng.random((4000, 5)) < np.where(strata, 0.6, 0.1)[:, None]
        >>> gaps |= equalising_gaps(np.where(gaps, np.nan, 1.0), strata, gaps, rng)
        >>> [round(float(gaps[strata == stratum].mean()), 1) for stratum in (0, 1)]
        [0.6, 0.6]
    """
    columns = np.flatnonzero(open_cells.any(axis=0) & ~np.isnan(X).all(axis=0))
    _, strata = np.unique(strata, return_inverse=True)
    if not len(columns) or not strata.any():
        return None
    some = rng.permutation(len(X))[: max(_MOST_CELLS // X.shape[1], 2_000)]
    classes = np.eye(strata.max() + 1)[strata[some]]
    gaps = open_cells[np.ix_(some, columns)].astype(float)
    shares = classes.T @ gaps / np.maximum(classes.sum(axis=0), 1)[:, None]
    lacking = _shortfall(gaps, classes, _covariates(X[some], classes))
    rates = np.clip(lacking / np.maximum(1 - shares, 1e-9), 0, 1)
    if filled is not None and empty is not None:
        unasked = _unasked_shares(shares, strata, filled[:, columns], empty[:, columns])
        rates = np.minimum(rates, (unasked.max(axis=0) - unasked) / np.maximum(1 - unasked, 1e-9))
    if np.ptp(np.log1p(-np.minimum(rates, 0.99)).sum(axis=1)) < _LEAST_SHIFT:
        return None
    hidden = np.zeros(X.shape, dtype=bool)
    hidden[:, columns] = _uniforms(gaps - classes @ shares, len(X), rng) < rates[strata]
    return hidden


def _covariates(X: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The fullest columns, standardised, with each gap at the mean of its class."""
    X = X[:, np.argsort(np.isnan(X).sum(axis=0), kind="stable")[:_MOST_COVARIATES]]
    known = ~np.isnan(X)
    means = classes.T @ np.where(known, X, 0) / np.maximum(classes.T @ known, 1)
    X = np.where(known, X, classes @ means)
    # A column that is mostly imputed would only restate the class.
    usable = (known.mean(axis=0) > 0.9) & (X.std(axis=0) > 0)
    return np.asarray((X - X.mean(axis=0))[:, usable] / X.std(axis=0)[usable])


def _shortfall(gaps: np.ndarray, classes: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """By how much each class's share of open cells is below the highest: classes by columns.

    The shares are adjusted for the known values, since gaps that follow from those mislead no
    model. Differences within the noise count as none.
    """
    design = np.hstack([classes, covariates])
    inverse = np.linalg.inv(design.T @ design + 1e-6 * np.eye(design.shape[1]))
    n_classes = classes.shape[1]
    shares = (inverse @ (design.T @ gaps))[:n_classes]
    precision = 1 / np.diag(inverse)[:n_classes]
    effects = shares - precision @ shares / precision.sum()
    statistic = precision @ effects**2 / np.maximum(gaps.var(axis=0), 1e-9)
    freedom, n_columns = n_classes - 1, gaps.shape[1]
    alone = statistic > chi2.isf(_SIGNIFICANCE / n_columns, freedom)
    together = statistic.sum() > chi2.isf(_SIGNIFICANCE, freedom * n_columns)
    # James-Stein shrinkage: a column's own, or that of all if they differ in many small ways.
    kept = np.where(alone, 1 - freedom / np.maximum(statistic, freedom), 0.0)
    if together and not alone.all():
        kept[~alone] = 1 - freedom / max(statistic[~alone].mean(), freedom)
    # A small class's share is too uncertain to set the level for the others.
    noise = gaps.var(axis=0) / precision[:, None]
    effects *= kept * effects**2 / np.maximum(effects**2 + noise, 1e-18)
    return np.asarray(effects.max(axis=0) - effects)


def _unasked_shares(
    shares: np.ndarray, strata: np.ndarray, filled: np.ndarray, empty: np.ndarray
) -> np.ndarray:
    """Of the cells that have a value to give, the share that is open: classes by columns."""
    rows = np.flatnonzero((filled | empty).any(axis=1))
    classes = np.eye(len(shares))[strata[rows]].T
    n_empty, n_asked = classes @ empty[rows], classes @ (filled | empty)[rows]
    overall = n_empty.sum(axis=0) / np.maximum(n_asked.sum(axis=0), 1)
    valueless = shares * (n_empty + overall) / (n_asked + 1)
    return np.asarray((shares - valueless) / np.maximum(1 - valueless, 1e-9))


def _uniforms(residuals: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform numbers that are correlated as the gaps are, so that a panel is hidden as a whole."""
    covariance = residuals.T @ residuals + 1e-6 * np.eye(residuals.shape[1])
    root = np.linalg.cholesky(covariance) / np.sqrt(np.diag(covariance))[:, None]
    return np.asarray(ndtr(rng.standard_normal((n_rows, len(root))) @ root.T))
