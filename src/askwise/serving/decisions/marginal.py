"""Predictions in which the tests that are not ordered yet are averaged out."""

from dataclasses import dataclass

import numpy as np

from askwise.models.base import TableModel
from askwise.models.correction.stages import Stages
from askwise.serving.information import stratum_probabilities

N_DRAWS = 32  # of a record's results
GIBBS_STEPS = 3
MASKING_RATE = 0.1  # about how often training hides a cell of a nearly complete record
# In log odds. A gap that shifts a prediction less is left alone; a large shift needs draws.
LEAST_SHIFT, LARGE_SHIFT = 0.2, 0.35
_BLOCK_CELLS = 2_000_000  # of the rows-by-draws-by-bins array


@dataclass(frozen=True)
class Draws:
    """Results that the tests of some records might give, drawn within each class or bin.

    Attributes:
        strata: The stratum behind each draw, shape (n_rows, n_draws).
        counts: How many of its record's draws share that stratum, shape (n_rows, n_draws).
        bins: The summary's bin of each result, shape (n_rows, n_draws, n_columns).
    """

    strata: np.ndarray
    counts: np.ndarray
    bins: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Draws":
        return Draws(self.strata[rows], self.counts[rows], self.bins[rows])

    def weights(self, probabilities: np.ndarray) -> np.ndarray:
        """Importance weights for strata of these probabilities, shape (n_rows, n_draws)."""
        weights = np.take_along_axis(probabilities, self.strata, axis=1) / self.counts + 1e-300
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class Marginaliser:
    """A model's predictions given what is known, and given results drawn from its summary.

    Args:
        model: A fitted model.
        foreign: Whether it is not askwise's own, so that any gap may mislead it.

    Attributes:
        misleading: Mask of the columns whose gaps weigh so much that they are drawn.
    """

    def __init__(self, model: TableModel, foreign: bool = False) -> None:
        self.model, self.summary, self.numeric = model, model.summary_, model.target_.numeric
        shifts = np.ptp(self._gap_evidence(0), axis=0)
        self._adjusted = (shifts > LEAST_SHIFT) & (not foreign and not self.numeric)
        self.misleading = (shifts > (LEAST_SHIFT if self.numeric else LARGE_SHIFT)) | foreign
        # All records share these, so that none's answer depends on the others in its batch.
        rng = np.random.default_rng(0)
        self._pairing = rng.random((N_DRAWS, len(shifts)))
        self._hashing = rng.integers(2**64, size=len(shifts), dtype=np.uint64)

    def blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        """The rows in parts whose draws fit in memory."""
        step = max(1, _BLOCK_CELLS // (N_DRAWS * self.summary.starts[-1]))
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def predictions(self, values: np.ndarray, unasked: np.ndarray) -> np.ndarray:
        """Class probabilities or means, shape (n_rows, n_outputs). Other gaps came back empty."""
        predictions = self._predict(values, unasked)
        wanted = unasked & self.misleading & (self._heeded(values) > 0)
        for rows in self.blocks(np.flatnonzero(wanted.any(axis=1))):
            strata, clusters = self.summary.posterior(values[rows], unasked[rows])
            if self.numeric:
                strata = stratum_probabilities(self.model, values[rows], predictions[rows])
            else:
                strata = _normalised(np.sqrt(strata * predictions[rows]) + 1e-12)
            draws = self.draw(clusters, strata)
            after = self.given(values[rows], unasked[rows], draws, wanted[rows])
            # The results depend on the class, which the model judges better than the summary.
            for _ in range(0 if self.numeric else GIBBS_STEPS - 1):
                strata = weighted_mean(after, draws.weights(strata))
            averaged = weighted_mean(after, draws.weights(strata))
            if self._adjusted.any():
                # The more a record lacks, the less the model reads into a gap, and the more
                # the average depends on the summary.
                lacking = unasked[rows].mean(axis=1, keepdims=True)
                averaged += lacking * (predictions[rows] - averaged)
            predictions[rows] = averaged
        return predictions

    def draw(self, clusters: np.ndarray, importance: np.ndarray) -> Draws:
        """A Latin hypercube of results in each stratum.

        Args:
            clusters: As the summary's `posterior` gives them.
            importance: Strata get draws in proportion to its root, shape (n_rows, n_strata).
        """
        strata = _quantiles(np.sqrt(importance)[:, None], (np.arange(N_DRAWS) + 0.5) / N_DRAWS)
        counts = (strata[:, :, None] == strata[:, None]).sum(axis=2)
        first = (strata[:, :, None] > strata[:, None]).sum(axis=2)
        own = np.take_along_axis(clusters, strata[:, :, None], axis=1)
        cluster = _quantiles(own, (np.arange(N_DRAWS) - first + 0.5) / counts)
        # Draws are sorted by stratum, so this shuffles each column within the strata.
        ranks = np.argsort(strata[:, :, None] + self._pairing, axis=1) - first[:, :, None]
        levels = (ranks + 0.5) / counts[:, :, None]
        return Draws(strata, counts, self.summary.quantile_bins(strata, cluster, levels))

    def given(
        self, values: np.ndarray, unasked: np.ndarray, draws: Draws, cells: np.ndarray
    ) -> np.ndarray:
        """The predictions with `cells` filled by each draw, shape (n_rows, n_draws, n_outputs)."""
        # A test of one column has few distinct results, and each is scored once.
        keys = (draws.bins.astype(np.uint64) * (self._hashing * cells)[:, None]).sum(axis=2)
        keys += draws.strata.astype(np.uint64)
        first = (keys[:, :, None] == keys[:, None]).argmax(axis=2)
        rows, _ = distinct = np.nonzero(first == np.arange(N_DRAWS))
        results = self.summary.values(draws.strata[distinct], draws.bins[distinct])
        after = np.empty((len(values), N_DRAWS, self.model.target_.n_outputs))
        after[distinct] = self._predict(
            np.where(cells[rows], results, values[rows]), (unasked & ~cells)[rows]
        )
        return np.take_along_axis(after, first[:, :, None], axis=1)

    def _predict(self, values: np.ndarray, unasked: np.ndarray) -> np.ndarray:
        """The model's predictions, adjusted for its reading of all gaps alike.

        An unasked cell should be no evidence. An empty one should keep its weight, although the
        model takes it for a hidden one the more readily, the more the record lacks.
        """
        predictions, counts = self.model.predictions(values), unasked.sum(axis=1)
        gaps, heeded = np.isnan(values) & self._adjusted, self._heeded(values)
        affected = (gaps & ((counts > 0)[:, None] | (heeded < 1))).any(axis=1)
        for count in np.unique(counts[affected]):
            rows = np.flatnonzero(affected & (counts == count))
            empty = _discounted(gaps[rows] & ~unasked[rows])
            pending = _discounted(gaps[rows] & unasked[rows])
            shifts = empty @ self._gap_evidence(0).T
            shifts -= (empty * heeded[rows]) @ self._gap_evidence(count).T
            shifts -= (pending * heeded[rows]) @ self._gap_evidence(max(count - 1, 0)).T
            predictions[rows] = _normalised(predictions[rows] * np.exp(shifts))
        return predictions

    def _heeded(self, values: np.ndarray) -> np.ndarray:
        """How far the model takes each gap as evidence, from 0 to 1.

        A campaign's phase-one model saw the bought columns open, so their gaps tell it nothing.
        """
        member = getattr(self.model, "member_", None)
        if not (isinstance(member, Stages) and member.later):
            return np.ones(values.shape)
        coverage = member.coverage
        open_at_first = (coverage.weight > 0) * (1 - coverage.before)
        return np.asarray(1 - np.outer(1 - coverage(values), open_at_first))

    def _gap_evidence(self, n_hidden: int) -> np.ndarray:
        """The log likelihood of a gap beside so many hidden cells, shape (n_strata, n_columns)."""
        rates = self.summary.empty_rates
        hidden = MASKING_RATE + (1 - MASKING_RATE) * n_hidden / rates.shape[1]
        return np.asarray(np.log(rates + (1 - rates) * hidden))


def weighted_mean(by_draw: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over each record's draws: from (n_rows, n_draws, ...) to (n_rows, ...)."""
    return np.asarray(np.einsum("rk...,rk->r...", by_draw, weights))


def _discounted(gaps: np.ndarray) -> np.ndarray:
    """Gaps tend to come together, so several count as the root of their number."""
    return np.asarray(gaps / np.sqrt(gaps.sum(axis=1, keepdims=True).clip(1)))


def _normalised(shares: np.ndarray) -> np.ndarray:
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


def _quantiles(shares: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The position along the last axis at which the running share passes each level."""
    return np.asarray((np.cumsum(_normalised(shares), axis=-1) < levels[..., None]).sum(axis=-1))
