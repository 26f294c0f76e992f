"""The classifiers and imputers that Learn++.MF is compared with. All take standardised numbers."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from scipy.stats import norm
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

SMALLEST_VARIANCE = 0.01  # so that a feature that is constant in a class cannot rule it out


def imputers(seed: int) -> dict[str, Any]:
    return {
        "mean": SimpleImputer(),
        "hot-deck": KNNImputer(n_neighbors=1),  # copies from the most similar training row
        "nearest-neighbour": KNNImputer(),
        "regression": IterativeImputer(
            Ridge(), max_iter=3, tol=0, n_nearest_features=30, random_state=seed
        ),
        "EM": GaussianEM(),
    }


def classifiers(seed: int) -> dict[str, Any]:
    return {
        "naive Bayes": SkippingNaiveBayes(),
        "one-class ensemble": OneClassEnsemble(),
        "DECORATE": Decorate(seed),
    }


class GaussianEM:
    """Fits one multivariate normal by EM, and fills a gap with its conditional mean."""

    def fit(self, X: np.ndarray, steps: int = 10) -> Self:
        self.mean, self.covariance = np.nanmean(X, axis=0), np.eye(X.shape[1])
        for _ in range(steps):
            filled, uncertainty = self._expect(X)
            self.mean = filled.mean(axis=0)
            self.covariance = np.cov(filled.T, bias=True) + uncertainty / len(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self._expect(X)[0]

    def _expect(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The filled table, and the summed conditional covariances of what was filled in."""
        precision = np.linalg.inv(self.covariance + SMALLEST_VARIANCE * np.eye(X.shape[1]))
        gaps = np.isnan(X)
        centred, uncertainty = np.where(gaps, 0, X - self.mean), np.zeros_like(precision)
        for row in np.flatnonzero(gaps.any(axis=1)):
            block = np.ix_(gaps[row], gaps[row])
            conditional = np.linalg.inv(precision[block])
            centred[row, gaps[row]] = -conditional @ (precision[gaps[row]] @ centred[row])
            uncertainty[block] += conditional
        return centred + self.mean, uncertainty


class SkippingNaiveBayes:
    """Gaussian naive Bayes that leaves a missing feature out of the product."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.model = GaussianNB(var_smoothing=SMALLEST_VARIANCE).fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        model = self.model
        terms = norm.logpdf(X[:, None], model.theta_, np.sqrt(model.var_))
        return model.classes_[(np.nansum(terms, axis=2) + np.log(model.class_prior_)).argmax(1)]


class OneClassEnsemble:
    """After Juszczak and Duin: a Parzen density per feature and class.

    Each known feature gives class posteriors under equal priors, and the mean rule combines them.
    """

    grid = np.linspace(-6, 6, 97)

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes = np.unique(y)
        densities = [[self._parzen(values) for values in X[y == label].T] for label in self.classes]
        self.posteriors = softmax(np.log(np.array(densities) + 1e-12), axis=0)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        support = [
            np.nansum([np.interp(x, self.grid, p) for x, p in zip(X.T, own, strict=True)], axis=0)
            for own in self.posteriors
        ]
        return self.classes[np.argmax(support, axis=0)]

    def _parzen(self, values: np.ndarray) -> np.ndarray:
        """The density, up to a constant factor, with Silverman's bandwidth."""
        width = max(1.06 * values.std() * len(values) ** -0.2, SMALLEST_VARIANCE**0.5)
        return np.exp(-0.5 * ((self.grid[:, None] - values) / width) ** 2).mean(axis=1) / width


class Decorate:
    """Melville and Mooney's DECORATE, with trees that send a gap down the fuller branch.

    Each candidate also learns from artificial rows labelled against the ensemble, and joins
    unless it raises the ensemble's training error.
    """

    def __init__(self, seed: int, size: int = 15, trials: int = 25) -> None:
        self.rng, self.size, self.trials = np.random.default_rng(seed), size, trials

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.trees = [self._tree(X, y)]
        error = np.mean(self.predict(X) != y)
        for _ in range(self.trials):
            if len(self.trees) == self.size:
                break
            made_up = self.rng.normal(X.mean(axis=0), X.std(axis=0), X.shape)
            self.trees.append(self._tree(np.r_[X, made_up], np.r_[y, self.contrary(made_up)]))
            if (new_error := np.mean(self.predict(X) != y)) <= error:
                error = new_error
            else:
                self.trees.pop()
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.trees[0].classes_[self._probabilities(X).argmax(axis=1)]

    def contrary(self, X: np.ndarray) -> np.ndarray:
        """Labels drawn in inverse proportion to the ensemble's probabilities."""
        keys = -np.log(self._probabilities(X) + 1e-3)
        return self.trees[0].classes_[(keys + self.rng.gumbel(size=keys.shape)).argmax(axis=1)]

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        return np.mean([tree.predict_proba(X) for tree in self.trees], axis=0)

    def _tree(self, X: np.ndarray, y: np.ndarray) -> DecisionTreeClassifier:
        seed = int(self.rng.integers(2**31))
        return DecisionTreeClassifier(min_samples_leaf=2, random_state=seed).fit(X, y)
