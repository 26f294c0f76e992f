"""The pivotal method: a sample of fixed size or cost, with given inclusion probabilities.

Two undecided rows at a time trade probability until one of them is at 0 or 1. Each trade keeps both
expectations and their total size (Deville and Tillé, 1998). Rows meet in random order, so the draw
has high entropy within a block, and the usual variance estimators for Poisson sampling apply.
"""

from collections.abc import Sequence

import numpy as np

_DECIDED = 1e-12


def draw(
    probability: np.ndarray,
    size: np.ndarray,
    blocks: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw each row with its probability, at a total size of at most `probability @ size`.

    Args:
        probability: Each row's inclusion probability, shape (n_rows,), in random order.
        size: What each row uses up: its price, or 1.
        blocks: Integers per row. Rows that agree in all of these arrays meet first, then those
            that agree in all but the first, and so on. So each block gets its expected share.
        rng: The random generator.

    Returns:
        The mask of the drawn rows. One row may be left undecided at the end, and is not drawn.

    Example:
        >>> blocks = [np.array([0, 0, 1, 1])]
        >>> drawn = draw(np.full(4, 0.5), np.ones(4), blocks, np.random.default_rng(0))
        >>> int(drawn[:2].sum()), int(drawn[2:].sum())
        (1, 1)
    """
    p = np.array(probability, dtype=float)
    size = np.maximum(size, 1e-6 * size.max(initial=0) or 1.0)
    # The undecided row is a loss to its own probability. To keep that loss small, dear rows are
    # decided first, in bands of a factor of two.
    band = np.floor(np.log2(size))
    for least in np.unique(band)[::-1]:
        rows = np.flatnonzero(band >= least)
        for level in range(len(blocks) + 1):
            rows = _trade_within(p, size, _undecided(p, rows), blocks[level:], rng)
        for row in rows.tolist():
            _decide_against(p, size, row, np.flatnonzero(band < least), rng)
    return np.asarray(p > 1 - 1e-6)


def _undecided(p: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows[(p[rows] > _DECIDED) & (p[rows] < 1 - _DECIDED)])


def _trade_within(
    p: np.ndarray,
    size: np.ndarray,
    rows: np.ndarray,
    blocks: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Trade in pairs until each block has at most one undecided row, and return those."""
    block = np.zeros(len(p), dtype=np.int64)
    for numbers in blocks:
        block = block * (numbers.max(initial=0) + 1) + numbers
    rows = rows[np.argsort(block[rows], kind="stable")]
    while True:
        own = block[rows]
        place = np.arange(len(rows)) - np.searchsorted(own, own)
        second = np.flatnonzero(place % 2)
        if not len(second):
            return rng.permutation(rows)
        a, b = rows[second - 1], rows[second]
        up = np.minimum((1 - p[a]) * size[a], p[b] * size[b])
        down = np.minimum(p[a] * size[a], (1 - p[b]) * size[b])
        moved = np.where(rng.random(len(a)) * (up + down) < down, up, -down)
        p[a] += moved / size[a]
        p[b] -= moved / size[b]
        rows = _undecided(p, rows)


def _decide_against(
    p: np.ndarray, size: np.ndarray, row: int, others: np.ndarray, rng: np.random.Generator
) -> None:
    """Decide one row by a coin, if `others` have room to make up the difference either way."""
    room = np.minimum(p[others], 1 - p[others])
    if (total := room @ size[others]) >= size[row] * max(p[row], 1 - p[row]):
        outcome = float(rng.random() < p[row])
        p[others] -= (outcome - p[row]) * size[row] * room / total
        p[row] = outcome
