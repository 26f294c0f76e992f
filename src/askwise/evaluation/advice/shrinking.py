"""Less of a campaign's evidence: fewer rows to save time, fewer cells to see a trend."""

from dataclasses import replace

import numpy as np

from askwise.data import random_gaps
from askwise.design.design import inclusion
from askwise.design.evidence import Evidence
from askwise.design.sampling import at_labels

MOST_ROWS = 3_000
_FEWEST_OF_A_CLASS = 100
_LEAST_HIDDEN = 0.5


def sample_rows(evidence: Evidence, rng: np.random.Generator) -> np.ndarray:
    """A sample in which every row is as likely to be, and that holds many of the bought ones.

    Bought rows are kept at a high rate, and the others that were likely to be bought at a lower
    one, to make up for it. A plain sample of a million rows would hold almost no purchases.
    """
    n_rows = len(evidence.y)
    smallest = np.sort(np.bincount(evidence.y))[-2]
    rate = np.clip(_FEWEST_OF_A_CLASS / smallest, MOST_ROWS / n_rows, 5 * MOST_ROWS / n_rows)
    if rate >= 1:
        return np.arange(n_rows)
    gained, keep = evidence.filled.any(axis=1), np.full(n_rows, rate)
    if gained.any():
        chance = at_labels(inclusion(evidence), evidence.y) * evidence.open_first.any(axis=1)
        # The bought rows stay under half of their like in the sample.
        if_bought = np.clip(0.5 * rate / max(np.quantile(chance[gained], 0.9), 1e-12), rate, 1)
        if_not = (rate - if_bought * chance) / np.maximum(1 - chance, 1e-12)
        keep = np.where(gained, if_bought, if_not)
    return np.flatnonzero(rng.random(n_rows) < keep)


def thinned(evidence: Evidence, kept: float, rng: np.random.Generator) -> Evidence:
    """The evidence with about `kept` of its cells in the columns to be bought, or as few as can be.

    Some rows lose their purchases, and take on the gaps of another row as well.
    """
    wanting = np.flatnonzero(evidence.open_first.any(axis=1))
    gaps = evidence.open_first[rng.choice(wanting, len(evidence.y))]
    known, demand = ~np.isnan(evidence.X), evidence.open_first.mean(axis=0)
    # Where gaps are rare, copying them would take away too little for the effect to be seen.
    copied = gaps.mean(axis=0) @ demand / demand.sum()
    gaps |= random_gaps(gaps.shape, max(_LEAST_HIDDEN - copied, 0), rng) & (demand > 0)
    at_stake = (known & (gaps | evidence.filled)).sum(axis=0) @ demand
    share = (1 - kept) * (known.sum(axis=0) @ demand) / (at_stake or 1)
    stripped = (rng.random(len(evidence.y)) < share)[:, None]
    lost = stripped & gaps & ~np.isnan(evidence.X_first)
    X_first = np.where(lost, np.nan, evidence.X_first)
    return replace(
        evidence,
        X=np.where(stripped, X_first, evidence.X),
        X_first=X_first,
        open_first=evidence.open_first | lost,
        filled=evidence.filled & ~stripped,
    )
