"""Replaying a policy on labelled records, beside no tests, all tests and the best fixed panel."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from askwise.metrics import Interval, mean_interval
from askwise.notices import notify
from askwise.progress import track
from askwise.serving.decisions.cases import Cases
from askwise.serving.decisions.lookahead import Choice, choose
from askwise.serving.decisions.marginal import Marginaliser
from askwise.serving.decisions.risk import Risk
from askwise.serving.decisions.sequence import History
from askwise.text import as_html, counted, listed

HURDLES = 2.0 ** np.arange(-3, 10.5, 0.5)  # of value over price, along the curve
CANDIDATES = 10  # tests that are tried again at each step of the forward selection
PATIENCE = 2  # steps without a gain, after which it ends


@dataclass(frozen=True)
class Bill:
    """The mean cost per record of one way of ordering: its `tests`, and its `errors`."""

    tests: float
    errors: float

    @property
    def total(self) -> float:
        return self.tests + self.errors


@dataclass(frozen=True)
class Evaluation:
    """What `Policy.evaluate` found. `askwise.report.plot_policy` draws it.

    Attributes:
        records: How many labelled records were replayed.
        bills: The `Bill` of "policy", "no tests", "all tests" and "best fixed panel".
        panel: The tests of that panel. It is chosen on these same records, which favours it.
        saving: Per record, of the policy against that panel, with a 90% interval.
        ordered: The share of the records for which the policy ordered each test.
        curve: The policy's bills if it asks ever more of a test for its price, without a budget.

    Example:
        >>> from askwise import GapClassifier
        >>> from askwise.serving import Policy
        >>> table = [{"age": 30 + row % 7, "marker": row % 20} for row in range(200)]
        >>> y = ["ill" if record["marker"] > 9 else "well" for record in table]
        >>> model = GapClassifier().fit(table[:140], y[:140])
        >>> policy = Policy(model, {"marker": 15}, {"ill": 400, "well": 100})
        >>> bills = policy.evaluate(table[140:], y[140:]).bills
        >>> bills["policy"].total, bills["no tests"].total
        (15.0, 50.0)
    """

    records: int
    bills: dict[str, Bill]
    panel: tuple[str, ...]
    saving: Interval
    ordered: dict[str, float]
    curve: tuple[Bill, ...]

    def to_frame(self) -> pl.DataFrame:
        """A row for each of `bills`: `ordering`, `tests`, `errors` and `total`."""
        rows = [(name, bill.tests, bill.errors, bill.total) for name, bill in self.bills.items()]
        return pl.DataFrame(rows, ["ordering", "tests", "errors", "total"], orient="row")

    def money(self, amount: float) -> str:
        """A cost per record, with as many decimals as these bills need."""
        largest = max(bill.total for bill in self.bills.values())
        return f"{amount:,.{2 if largest >= 1 else 5}f}"

    def __str__(self) -> str:
        saving = self.saving if self.saving.value >= 0 else self.saving * -1
        cost = self.money(self.bills["policy"].total)
        start = f"On {counted(self.records, 'labelled record')}, the policy costs {cost} a record"
        if np.isclose(saving.high, 0):
            return f"{start}, as the best fixed panel does."
        return (
            f"{start}: {self.money(saving.value)} "
            f"{'less' if self.saving.value >= 0 else 'more'} than the best fixed panel "
            f"(90% interval {self.money(saving.low)} to {self.money(saving.high)})."
        )

    def _repr_html_(self) -> str:
        return as_html(str(self), self.to_frame())


def evaluate(replay: "Replay", cap: float, budget: float) -> Evaluation:
    """The work of `Policy.evaluate`."""
    menu, singles = replay.truth.menu, np.eye(len(replay.priced), dtype=bool)
    if lacking := menu.names(singles[replay.priced & ~replay.has_results]).to_list():
        notify("no-results", f"No record has a result of {listed(lacking)}, so it is paid in vain.")

    history = replay.history(cap, np.inf, HURDLES[0])
    curve = tuple(_mean(replay.costs(*history.outcome(hurdle)[:2])) for hurdle in HURDLES)
    if budget < np.inf:
        history = replay.history(cap, budget)
    decisions, spent, ordered = history.outcome(1)
    panel = replay.best_panel(min(cap, budget / len(replay.y)))
    costs = {
        "policy": replay.costs(decisions, spent),
        "no tests": replay.fixed(np.zeros_like(panel)),
        "all tests": replay.fixed(replay.priced),
        "best fixed panel": replay.fixed(panel),
    }
    shares = zip(
        menu.names(singles[replay.priced]), ordered.mean(axis=0)[replay.priced], strict=True
    )
    return Evaluation(
        records=len(replay.y),
        bills={name: _mean(own) for name, own in costs.items()},
        panel=tuple(menu.names(singles[panel])),
        saving=mean_interval((costs["best fixed panel"] - costs["policy"]).sum(axis=0)),
        ordered={name: float(share) for name, share in sorted(shares, key=lambda pair: -pair[1])},
        curve=curve,
    )


class Replay:
    """Labelled records whose tests are hidden, and bought back.

    Attributes:
        priced: Mask of the tests that cost anything. The others are known from the start.
        has_results: Mask of the tests of which some record has a value.
    """

    def __init__(self, marginaliser: Marginaliser, risk: Risk, cases: Cases, y: np.ndarray) -> None:
        self.marginaliser, self.risk, self.truth, self.y = marginaliser, risk, cases, y
        tests, shape = cases.menu.tests, cases.values.shape
        prices = (cases.offers.price(np.broadcast_to(test, shape), cases.rows) for test in tests)
        self.priced = np.array([price.any() for price in prices])
        self.has_results = cases.menu.tests_with(~np.isnan(cases.values).all(axis=0))

    def history(self, cap: float, budget: float, hurdle: float = 1.0) -> History:
        chooser = partial(choose, self.marginaliser, self.risk, hurdle=hurdle)
        truth = self.truth.values
        return History.of(chooser, self._hidden(), lambda rows, *_: truth[rows], cap, budget)

    def costs(self, decisions: np.ndarray, spent: np.ndarray) -> np.ndarray:
        """Each record's cost of tests and of errors, shape (2, n_rows)."""
        return np.array([spent, self.risk.incurred(self.y, decisions)])

    def fixed(self, panel: np.ndarray) -> np.ndarray:
        """The `costs` if every record gets the tests of this mask."""
        cases = self._hidden()
        cells = cases.cells(panel)
        spent = cases.price(cells)
        cases.record(np.arange(len(cases)), cells, self.truth.values)
        return self.costs(Choice.now(self.marginaliser, self.risk, cases).decisions, spent)

    def best_panel(self, limit: float) -> np.ndarray:
        """By forward selection, among the panels that cost at most `limit` a record."""

        def total(panel: np.ndarray) -> float:
            bill = _mean(self.fixed(panel))
            return bill.total if bill.tests <= limit + 1e-9 else np.inf

        singles = np.eye(len(self.priced), dtype=bool)
        path = [np.zeros_like(self.priced)]
        totals = [total(path[0])]
        rises = dict.fromkeys(np.flatnonzero(self.priced), -np.inf)  # in the total, as last seen
        while rises and len(path) - 1 - np.argmin(totals) < PATIENCE and totals[-1] < np.inf:
            tried = sorted(rises, key=rises.__getitem__)[: CANDIDATES if len(path) > 1 else None]
            for test in track(tried, "Trying fixed panels", len(tried)):
                rises[test] = total(path[-1] | singles[test]) - totals[-1]
            best = min(tried, key=rises.__getitem__)
            path.append(path[-1] | singles[best])
            totals.append(totals[-1] + rises.pop(best))
        return min([path[np.argmin(totals)], self.priced], key=total)

    def _hidden(self) -> Cases:
        menu, truth = self.truth.menu, self.truth.values
        hidden = menu.columns_of(self.priced)
        values, empty = np.where(hidden, np.nan, truth), np.isnan(truth) & ~hidden
        return replace(self.truth, values=values, empty=empty, unasked=menu.unasked(values, empty))


def _mean(costs: np.ndarray) -> Bill:
    return Bill(*costs.mean(axis=1).tolist())
