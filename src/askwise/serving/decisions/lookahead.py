"""Choosing each record's next test by its value of information, alone or with further tests."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from askwise.serving.decisions.cases import Cases
from askwise.serving.decisions.marginal import Marginaliser
from askwise.serving.decisions.risk import Risk
from askwise.serving.information import FREE, information, stratum_probabilities

SHORTLIST = 8  # tests of one record that the model values
PLAN_SIZES = (2, 3, 5)  # besides one test and the whole shortlist
SYNERGY = 2.0  # pairs are tried where all tests tell this many times the sum of their parts
_NEGLIGIBLE = 1e-9  # a value, as a share of the risk, that is only rounding


@dataclass(frozen=True)
class Choice:
    """What to do about each record. The arrays have one row for each.

    Attributes:
        predictions: Class probabilities or means, with open tests averaged out.
        decisions: The class position or the number to decide on now.
        risk: The expected loss of that.
        order: Mask of the tests to order next, shape (n_rows, n_tests). It may have none.
        price: The price of that order.
        ratio: The value of the plan that starts with the order, over the plan's price.
        saving: That value less that price.
    """

    predictions: np.ndarray
    decisions: np.ndarray
    risk: np.ndarray
    order: np.ndarray
    price: np.ndarray
    ratio: np.ndarray
    saving: np.ndarray

    @classmethod
    def now(cls, marginaliser: Marginaliser, risk: Risk, cases: Cases) -> Self:
        """To decide without any further test."""
        predictions = marginaliser.predictions(cases.values, cases.unasked)
        order = np.zeros((len(cases), len(cases.menu.tests)), dtype=bool)
        price, ratio, saving = np.zeros((3, len(cases)))
        decisions, losses = risk.decide(cases.values, predictions)
        return cls(predictions, decisions, losses, order, price, ratio, saving)


def choose(
    marginaliser: Marginaliser, risk: Risk, cases: Cases, limit: np.ndarray, hurdle: float = 1.0
) -> Choice:
    """Each record's best plan, if that is worth more than `hurdle` times its price.

    `limit` is the most that a record's plan may cost, shape (n_rows,).
    """
    choice, limit = Choice.now(marginaliser, risk, cases), limit.round(10)
    for rows in marginaliser.blocks(np.flatnonzero(cases.unasked.any(axis=1) & (choice.risk > 0))):
        some = cases[rows]
        search = _Search(
            marginaliser,
            risk,
            some,
            choice.predictions[rows],
            choice.risk[rows],
            limit[rows],
            hurdle,
        )
        choice.order[rows], choice.ratio[rows], choice.saving[rows] = search.best()
        choice.price[rows] = some.price(some.cells(choice.order[rows]))
    return choice


class _Search:
    """Values the plans of a block of records. A plan is a set of tests, as a mask."""

    def __init__(
        self,
        marginaliser: Marginaliser,
        risk: Risk,
        cases: Cases,
        predictions: np.ndarray,
        losses: np.ndarray,
        limit: np.ndarray,
        hurdle: float,
    ) -> None:
        self.marginaliser, self.risk, self.cases = marginaliser, risk, cases
        self.predictions, self.losses, self.limit, self.hurdle = predictions, losses, limit, hurdle
        _, self.clusters = marginaliser.summary.posterior(cases.values, cases.unasked)
        self.strata = stratum_probabilities(marginaliser.model, cases.values, predictions)
        self.draws = marginaliser.draw(self.clusters, risk.importance(self.strata))
        self.weights = self.draws.weights(self.strata)
        self.valued: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # plans, values, prices

    def best(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The order, the ratio and the saving of each record, as in `Choice`."""
        singles = self._shortlist()
        listed = np.asarray(singles.any(axis=1))
        *alone, together = self._value(np.hstack([singles, _if_several(listed[:, None])]), 0).T
        moves = np.transpose(alone)
        rates = moves / np.maximum(self._prices(singles), FREE)
        by_rate = np.take_along_axis(singles, np.argsort(-rates, kind="stable")[:, :, None], axis=1)
        chains = np.logical_or.accumulate(by_rate, axis=1)
        plans = [chains[:, size - 1] for size in PLAN_SIZES if size < singles.shape[1]]
        plans += [listed & shared for shared in self.cases.menu.sharing]
        if (synergy := together > SYNERGY * moves.sum(axis=1)).any():
            pairs = combinations(singles.swapaxes(0, 1), 2)
            plans += [(one | other) & synergy[:, None] for one, other in pairs]
        if plans:
            self._value(_if_several(np.stack(plans, axis=1)), self.hurdle)

        plan, ratio, saving = self._winner()
        # The first result may make the rest needless. But each order pays for the contact.
        rows, within = np.arange(len(plan)), (by_rate & plan[:, None]).any(axis=2)
        first = by_rate[rows, within.argmax(axis=1)] & plan
        return np.where(self._contacted[:, None], plan, first), ratio, saving

    @property
    def _contacted(self) -> np.ndarray:
        return np.asarray(self.cases.offers.contact(self.cases.rows) > 0)

    def _shortlist(self) -> np.ndarray:
        """Each record's most promising tests, as plans: shape (n_rows, n_listed, n_tests)."""
        cases, tests = self.cases, self.cases.menu.tests
        singles, possible = np.eye(len(tests), dtype=bool), cases.open_tests
        if len(tests) <= SHORTLIST:
            chosen = np.tile(np.arange(len(tests)), (len(cases), 1))
        else:
            gains = information(self.marginaliser.summary, self.clusters, self.strata)
            prices = np.column_stack([cases.price(cases.unasked & test) for test in tests])
            rates = (gains * cases.unasked) @ tests.T.astype(np.float32) / np.maximum(prices, FREE)
            rates[~possible | (prices > self.limit[:, None])] = -1
            chosen = np.argsort(-rates, kind="stable")[:, :SHORTLIST]
        plans = singles[chosen] & possible[:, None]
        prices = np.where(plans.any(axis=2), self._prices(plans), np.inf)
        hopeful = self._may_pay(prices, self.hurdle).any(axis=1, keepdims=True)
        return np.asarray(plans & (hopeful & (prices <= self.limit[:, None]))[:, :, None])

    def _may_pay(self, prices: np.ndarray, hurdle: float) -> np.ndarray:
        """No plan can save more than the whole expected loss."""
        return np.asarray(
            (prices <= self.limit[:, None]) & (hurdle * prices < self.losses[:, None])
        )

    def _prices(self, plans: np.ndarray) -> np.ndarray:
        cases = self.cases[np.repeat(np.arange(len(plans)), plans.shape[1])]
        return cases.price(cases.cells(plans.reshape(len(cases), -1))).reshape(plans.shape[:2])

    def _value(self, plans: np.ndarray, hurdle: float) -> np.ndarray:
        """Value each plan that may pass `hurdle`, and return how far it moves the prediction."""
        prices = self._prices(plans)
        values, moves = np.zeros((2, *prices.shape))
        rows, which = np.nonzero(plans.any(axis=2) & self._may_pay(prices, hurdle))
        cases = self.cases[rows]
        after = self.marginaliser.given(
            cases.values, cases.unasked, self.draws[rows], cases.cells(plans[rows, which])
        )
        values[rows, which], moves[rows, which] = self.risk.value(
            self.predictions[rows], self.losses[rows], after, self.weights[rows]
        )
        values[values < _NEGLIGIBLE * self.losses[:, None]] = 0
        self.valued.append((plans, np.minimum(values, self.losses[:, None]), prices))
        return np.asarray(moves)

    def _winner(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        plans, values, prices = map(np.hstack, zip(*self.valued, strict=True))
        ratios, savings = values / np.maximum(prices, FREE), values - prices
        # A plan that is ordered whole has no later step, so its saving counts and not its ratio.
        whole = self._contacted & (savings.max(axis=1) > 0)
        best = np.arange(len(plans)), np.where(whole[:, None], savings, ratios).argmax(axis=1)
        pays = ratios[best] > self.hurdle
        return plans[best] & pays[:, None], ratios[best] * pays, np.where(pays, savings[best], 0)


def _if_several(plans: np.ndarray) -> np.ndarray:
    """Without the plans of one test, which are valued already."""
    return np.asarray(plans & (plans.sum(axis=-1, keepdims=True) > 1))
