"""Fitting the mixture's clusters: k-means, then a few factors of each cluster's covariance."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from askwise.metrics import effective_size
from askwise.models.records import MIN_RECORDS

ROWS_PER_CLUSTER = 25  # with half as many, short tables lose 4%
LEAST_NOISE = 0.012  # the variance left to an input, so that no density is infinite
PRIOR_PER_INPUT = 0.3  # rows that the wider group's shape counts for; it saves 2% on short tables
K_MEANS_STEPS = 4  # one costs 3%
EM_STEPS = 2  # one costs 2% where training has gaps
_MOST_EXACT = 150  # rows or inputs, up to which all principal axes are quicker to find than a few


class Cluster(NamedTuple):
    """A distribution with the covariance `factors.T @ factors + diag(noise)`."""

    mean: np.ndarray
    factors: np.ndarray
    noise: np.ndarray

    def impute(self, X: np.ndarray) -> np.ndarray:
        """Each gap at its mean given the row's known values, through the factors' posterior."""
        known = ~np.isnan(X)
        if known.all():
            return X
        rank, scaled = len(self.factors), self.factors / self.noise
        products = (self.factors[:, None] * scaled).reshape(rank * rank, -1)
        precision = (known.astype(X.dtype) @ products.T).reshape(-1, rank, rank) + np.eye(rank)
        evidence = np.where(known, X - self.mean, 0) @ scaled.T
        position = np.linalg.solve(precision, evidence[:, :, None])[:, :, 0].astype(X.dtype)
        return np.where(known, X, position @ self.factors + self.mean)


def pooled(X: np.ndarray, y: np.ndarray, weight: np.ndarray, rank: int) -> tuple[Cluster, Cluster]:
    """The distribution of all rows, and of their differences from their class's mean."""
    known = ~np.isnan(X)
    values = np.where(known, X, 0)
    members = ((y == np.arange(y.max() + 1)[:, None]) * weight / weight.mean()).astype(X.dtype)
    class_means = members @ values / (members @ known + 1)
    differences = X - class_means[y]
    variance = (values**2).sum(axis=0) / (known.sum(axis=0) + 1)
    blank = Cluster(0 * variance, np.zeros((rank, X.shape[1]), X.dtype), variance + LEAST_NOISE)
    within = _fit(differences, weight, _fit(differences, weight, blank, blank), blank)
    return within._replace(mean=blank.mean, noise=within.noise + class_means.var(axis=0)), within


def describe_class(
    X: np.ndarray, weight: np.ndarray, within: Cluster, most: int, rng: np.random.Generator
) -> list[tuple[float, Cluster]]:
    """A class's clusters with their shares, or none if it has too few rows."""
    if round(effective_size(weight)) < MIN_RECORDS:
        return []
    mean = np.nansum(X, axis=0) / ((~np.isnan(X)).sum(axis=0, dtype=X.dtype) + 1)
    whole = _fit(X, weight, within._replace(mean=mean), within)
    n_clusters = min(round(effective_size(weight)) // ROWS_PER_CLUSTER, most)
    if n_clusters < 2:
        return [(1.0, whole)]
    tighter = Cluster(whole.mean, whole.factors * 0.5**0.5, (whole.noise + LEAST_NOISE) / 2)
    found = []
    for rows in _k_means(whole.impute(X), n_clusters, rng):
        cluster, own = whole, weight[rows]
        if round(effective_size(own)) < MIN_RECORDS:  # the mean would lie on the heaviest rows
            own = np.ones(len(own))
        for _ in range(EM_STEPS if np.isnan(X[rows]).any() else 1):
            cluster = _fit(X[rows], own, cluster, tighter)
        found.append((weight[rows].sum() / weight.sum(), cluster))
    return found


def _fit(X: np.ndarray, weight: np.ndarray, guess: Cluster, prior: Cluster) -> Cluster:
    """One step of EM from `guess`, which imputes the gaps. The shape is shrunk to `prior`'s."""
    share = (weight / weight.sum()).astype(X.dtype)
    n_rows = effective_size(weight)
    kept = float(n_rows / (n_rows + PRIOR_PER_INPUT * X.shape[1]))
    imputed = guess.impute(X)
    mean = share @ imputed
    deviations = (imputed - mean) * np.sqrt(kept * share)[:, None]
    spread = np.vstack([deviations, prior.factors * (1 - kept) ** 0.5])
    factors = _main_axes(spread, len(prior.factors))
    left_over = np.maximum((spread**2).sum(axis=0) - (factors**2).sum(axis=0), 0)
    imputation_variance = kept * (share @ np.isnan(X)) * guess.noise
    noise = left_over + imputation_variance + (1 - kept) * prior.noise + kept * LEAST_NOISE
    return Cluster(mean, factors, noise)


def _main_axes(rows: np.ndarray, rank: int) -> np.ndarray:
    """The principal axes, each as long as the spread along it that is more than noise."""
    if min(rows.shape) > _MOST_EXACT:
        _, lengths, axes = randomized_svd(rows, rank, n_iter=2, flip_sign=False, random_state=0)
        main = lengths**2
    else:
        wide = len(rows) < rows.shape[1]
        variances, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
        main, axes = np.maximum(variances[::-1][:rank], 1e-9), axes.T[::-1][:rank]
        axes = axes @ rows / np.sqrt(main)[:, None] if wide else axes
    noise = max(np.vdot(rows, rows) - main.sum(), 0) / max(rows.shape[1] - rank, 1)
    return np.asarray(axes * np.sqrt(np.maximum(main - noise, 0))[:, None])


def _k_means(X: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Which rows each cluster holds. A cluster that gets too few is given up."""
    centres = X[rng.permutation(len(X))[:n_clusters]]
    for _ in range(K_MEANS_STEPS):
        nearest = (X @ centres.T - np.vecdot(centres, centres) / 2).argmax(axis=1)
        members = nearest == np.flatnonzero(np.bincount(nearest) >= MIN_RECORDS)[:, None]
        centres = members @ X / members.sum(axis=1, keepdims=True, dtype=X.dtype)
    return np.asarray(members)
