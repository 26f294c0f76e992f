"""The log of each round, and the selection probabilities that the rounds compound to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

Panel = frozenset[int]  # the positions of some features


@dataclass(frozen=True, kw_only=True)
class Round:
    """One plan and what came of it.

    Attributes:
        strategy: The strategy's name.
        terms: The plan's options, with the strategy's "parameters" if it has any.
        probabilities: Each row's probability of being drawn had it been of each stratum, given
            that it was still eligible, shape (n_rows, n_strata). It counts the reserves that were
            called. None for a top-k pick.
        shares: Each feature's probability of being asked of a drawn row, shape (n_features,).
        eligible: Mask of the rows that could be picked.
        forced: Mask of the rows that the planner named. They are asked the widest panel.
        asked: Mask of the rows whose attempt is over: they replied, or their sheet was closed.
        returned: For each row, the share of its sheets' rows that are `asked` rather than pending.
        planned: How many rows the plan chose, without its reserves.
        spent: What the answers have cost.
    """

    strategy: str
    terms: Mapping[str, Any] = field(default_factory=dict)
    probabilities: np.ndarray | None
    shares: np.ndarray
    eligible: np.ndarray
    forced: np.ndarray
    asked: np.ndarray
    returned: np.ndarray
    planned: int
    spent: float

    @property
    def parameters(self) -> Mapping[str, Any]:
        """The strategy's settings, if it logged any."""
        return dict(self.terms.get("parameters", {}))

    def panels(self) -> list[tuple[Panel, float]]:
        """The nested sets of features that a drawn row may be asked, widest first, with their
        probabilities."""
        levels = np.unique(self.shares[self.shares > 0])
        panels = [frozenset(np.flatnonzero(self.shares >= level).tolist()) for level in levels]
        return list(zip(panels, np.diff(levels, prepend=0).tolist(), strict=True))

    def take(self, rows: np.ndarray) -> "Round":
        """The round for the rows at these positions."""
        return replace(
            self,
            probabilities=None if self.probabilities is None else self.probabilities[rows],
            eligible=self.eligible[rows],
            forced=self.forced[rows],
            asked=self.asked[rows],
            returned=self.returned[rows],
        )


def panel_probabilities(
    rounds: Sequence[Round], open_first: np.ndarray, n_strata: int
) -> dict[Panel, np.ndarray]:
    """The probability that the draws, taken together, have asked a row exactly each panel.

    A row that was asked before is asked again only if it is drawn for a round's widest panel, and
    lacks some of it. Without a choice of columns there is one panel, and its probability is
    1 - prod(1 - q) over the rounds.

    Returns:
        An array of shape (n_rows, n_strata) for each panel that some row could have been asked.
    """

    @cache
    def lacks_some(panel: Panel) -> np.ndarray:
        return np.asarray(open_first[:, sorted(panel)].any(axis=1, keepdims=True))

    nothing: Panel = frozenset()
    found = {nothing: np.ones((len(open_first), n_strata))}
    for round_ in rounds:
        if round_.probabilities is None:
            continue
        change: dict[Panel, Any] = defaultdict(float)
        for before, probability in found.items():
            for place, (panel, share) in enumerate(round_.panels()[: 1 if before else None]):
                if panel <= before:
                    continue
                assigned = np.where(round_.forced[:, None], place == 0, share)
                drawn = probability * round_.probabilities * assigned * lacks_some(panel - before)
                back = drawn * round_.returned[:, None]
                change[before | panel] += back
                # A pending row keeps what it had, and is not drawn again while it is out.
                change[before] -= back if before else drawn
        for panel, amount in change.items():
            found[panel] = np.maximum(found.get(panel, 0.0) + amount, 0)
    del found[nothing]
    return found
