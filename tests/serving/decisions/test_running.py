import numpy as np
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning
from askwise.report.policy_plot import plot_policy
from askwise.serving.decisions import Policy
from tests.weather import blanked

LOSSES = {"ill": 400, "well": 100}
PRICES = {"scan": 12, "swab": 2, "probe": 3}


@pytest.fixture(scope="module")
def policy(model):
    return Policy(model, PRICES, LOSSES)


def lab(table, orders):
    def fetch(order):
        orders.append(order)
        return table[order.row, order.test]

    return fetch


def errors(result, table):
    return (table["state"].replace_strict(LOSSES) * (result["prediction"] != table["state"])).mean()


def test_a_run_is_what_a_user_gets_by_asking_again_and_again(policy, new):
    orders = []
    result = policy.run(blanked(new[:8], *PRICES), lab(new, orders))
    for row, outcome in enumerate(result.to_dicts()):
        record, tests = {"ward": new[row, "ward"]}, []
        while test := (answer := policy.suggest(record).row(0, named=True))["suggestion"]:
            record[test] = "unknown" if new[row, test] is None else new[row, test]
            tests.append(test)
        assert outcome["tests"] == ", ".join(tests)
        assert outcome["cost"] == sum(map(PRICES.get, tests))
        assert outcome["prediction"] == answer["prediction"]
        assert [order.test for order in orders if order.id == outcome["id"]] == tests


@pytest.mark.parametrize("limits", [{}, {"cap": 5}, {"budget": 400}, {"budget": 0}])
def test_the_replay_is_the_run_and_keeps_within_the_limits(policy, new, limits):
    orders = []
    result = policy.run(blanked(new, *PRICES), lab(new, orders), **limits)
    evaluation = policy.evaluate(new, **limits)
    bill = evaluation.bills["policy"]
    assert (bill.tests, bill.errors) == pytest.approx((result["cost"].mean(), errors(result, new)))
    assert result["cost"].max() <= limits.get("cap", np.inf)
    assert sum(order.cost for order in orders) == result["cost"].sum()
    assert limits.get("budget", 0) - 2 < result["cost"].sum() <= limits.get("budget", np.inf)
    assert evaluation.ordered == {
        test: pytest.approx(sum(order.test == test for order in orders) / 150) for test in PRICES
    }
    assert evaluation.bills["best fixed panel"].tests <= limits.get("cap", np.inf)


def test_the_fixed_ways_of_ordering(policy, model, new):
    evaluation = policy.evaluate(new)
    bills, risk = evaluation.bills, model.predict_proba(new.drop("id", "state"))[:, 0]
    decided = pl.DataFrame({"prediction": np.where(risk > 0.2, "ill", "well")})
    assert (bills["all tests"].tests, bills["all tests"].errors) == (17, errors(decided, new))
    assert bills["no tests"].total == pytest.approx(100 * (new["state"] == "well").mean())
    assert "scan" in evaluation.panel
    assert bills["best fixed panel"].tests == sum(map(PRICES.get, evaluation.panel))
    assert evaluation.saving.value == pytest.approx(
        bills["best fixed panel"].total - bills["policy"].total
    )
    spent = [bill.tests for bill in evaluation.curve]
    assert spent == sorted(spent, reverse=True)
    assert evaluation.curve[-1] == bills["no tests"]
    assert plot_policy(evaluation).lines[0].get_xdata().tolist() == spent


def test_a_free_test_is_known_from_the_start_and_unlabelled_records_are_named(model, new):
    table = new.with_columns(pl.when(pl.col("id") > "P0009").then("state"))
    with pytest.warns(AskwiseWarning, match="10 records"):
        evaluation = Policy(model, {"scan": 0, "swab": 2}, LOSSES).evaluate(table)
    assert (evaluation.records, list(evaluation.ordered)) == (140, ["swab"])
    assert evaluation.bills["no tests"].total < 35


def test_a_bundle_takes_a_dict_and_what_it_lacks_came_back_empty(model):
    policy, orders = Policy(model, {"visit = scan + probe": 5}, LOSSES), []

    def fetch(order):
        orders.append(order)
        return {"Scan": "DARK", "comment": "rushed"}

    result = policy.run({"ward": "east", "swab": 1}, fetch)
    assert [(order.test, order.columns) for order in orders] == [("visit", ("scan", "probe"))]
    expected = model.predict_proba({"ward": "east", "swab": 1, "scan": "dark"})[0, 0]
    assert result["probability_ill"][0] == pytest.approx(expected)
    for result, message in ("dark", "must be a dict"), ({"scn": "dark"}, "none of the columns"):
        with pytest.raises(AskwiseError, match=message):
            policy.run({"ward": "east"}, lambda order, result=result: result)


def test_a_faulty_result_stops_the_spending_and_keeps_what_was_paid_for(model, new):
    policy = Policy(model, {"swab": 0.1}, LOSSES)
    with pytest.raises(AskwiseError, match=r"'swab' for 'P0002'.*'high'") as caught:
        policy.run(
            blanked(new[:5], "scan", "swab").with_columns(probe=1),
            lambda order: [1, 0, "high"][order.row],
        )
    assert [result for _, result in caught.value.fetched] == [1, 0, "high"]


def test_a_higher_hurdle_is_the_policy_of_smaller_losses(policy, model, new):
    smaller = Policy(model, PRICES, {name: loss / 4 for name, loss in LOSSES.items()})
    own = smaller.replay(new).history(np.inf, np.inf).outcome()
    np.testing.assert_equal(policy.replay(new).history(np.inf, np.inf).outcome(4), own)
