from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from askwise import AskwiseError, AskwiseWarning, Campaign, Costs
from askwise.data.offers import Offers
from askwise.files.costs import read_costs

NAMES, IDS = ["a", "b", "Na+", "d"], ["r0", "r1", "r2"]
MONEY = st.integers(0, 400).map(lambda cents: cents / 100)


def text(pieces):
    return st.lists(st.sampled_from(pieces), max_size=4).map("".join)


@given(
    st.builds(
        Costs,
        record=MONEY | st.dictionaries(st.sampled_from([*IDS, "*", "stranger"]), MONEY),
        columns=st.dictionaries(st.sampled_from([*NAMES, "*"]), MONEY),
        bundles=st.dictionaries(st.sampled_from([("a", "b"), ("b", "Na+")]), MONEY),
        cells=st.dictionaries(st.tuples(st.sampled_from(IDS), st.sampled_from(NAMES)), MONEY),
    ),
    arrays(bool, (3, 4)),
    st.permutations(range(3)),
)
def test_prices_equal_a_literal_sum(costs, mask, rows):
    def literal(record, cells):
        asked = [name for name, wanted in zip(NAMES, cells, strict=True) if wanted]
        total = costs.record.get(record, costs.record.get("*", 0)) if asked else 0
        total += sum(price for bundle, price in costs.bundles.items() if set(bundle) & set(asked))
        for name in asked:
            usual = 0 if any(name in b for b in costs.bundles) else costs.columns.get("*", 0)
            total += costs.cells.get((record, name), costs.columns.get(name, usual))
        return total

    expected = [literal(IDS[row], cells) for row, cells in zip(rows, mask, strict=True)]
    prices = Offers(Costs.from_dict(costs.to_dict()), NAMES, pl.Series(IDS))
    np.testing.assert_allclose(prices.price(mask, np.array(rows)), expected, atol=1e-9)


def test_a_file_gives_all_four_kinds(tmp_path):
    path = tmp_path / "costs.csv"
    path.write_text(
        "Column;Cost;patient\nrecord;2,50 €;\n;9;r1\nA;1;\nNa+;2;\nb + Na+;30;\n*;4;\nd;7;r2\n",
        "utf-8",
    )
    assert read_costs(path, NAMES, "patient") == Costs(
        record={"*": 2.5, "r1": 9},
        columns={"a": 1, "Na+": 2, "*": 4},
        bundles={("b", "Na+"): 30},
        cells={("r2", "d"): 7},
    )


def test_a_dict_and_a_file_of_two_columns_say_the_same(tmp_path):
    (tmp_path / "costs.csv").write_text("test,euros\ncontact,1\na+b,30\nd,2\n")
    expected = Costs(record=1, columns={"d": 2}, bundles={("a", "b"): 30})
    assert read_costs(tmp_path / "costs.csv", NAMES) == expected
    assert read_costs({"record": 1, ("a", "b"): 30, "d": 2}, NAMES) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("costs.csv", "a,5\nb,2\n", Costs(columns={"a": 5, "b": 2})),
        ("costs.csv", "a,b\n5,2\n", Costs(columns={"a": 5, "b": 2})),
        ("costs.csv", "column,cost\nd,\na,5\n", Costs(columns={"a": 5})),
        ("costs.csv", "id,euros\nr0,4\n", Costs(record={"r0": 4})),
        ("costs.csv", "id,a,b\nr0,1,\nr1,,4\n", Costs(cells={("r0", "a"): 1, ("r1", "b"): 4})),
        ("costs.json", '{"record": 1, "a": 5}', Costs(record=1, columns={"a": 5})),
    ],
)
@pytest.mark.filterwarnings("ignore:There is no price")
def test_the_forms_that_people_guess(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    costs = read_costs(tmp_path / name, NAMES)
    assert replace(costs, record={"*": 0} | costs.record) == replace(
        expected, record={"*": 0} | expected.record
    )


def test_a_number_is_the_price_of_a_record():
    assert read_costs(5, NAMES) == Costs(record=5)


def test_a_column_of_the_costs_that_is_not_understood_is_pointed_out():
    with pytest.warns(AskwiseWarning, match="Ignored in the costs: 'bundle'"):
        read_costs(pl.DataFrame({"column": ["a"], "cost": [1], "bundle": ["blood"]}), NAMES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("column,cost\na,1\nb,-2\nd,free\n", r"(?s)line 3.*'-2' is not a price.*line 4"),
        ("column,cost\na,1\nage,2\n", "line 3: The table has no column 'age'"),
        ("column,cost\na,1\nA,2\n", "line 3: 'A' has two prices"),
        ("column,cost,id\na+b,1,r0\n", "line 2: A price for one ID"),
        ("x,y,z\n1,2,3\n", "'column' and 'cost'"),
        ("column,cost\n", "no prices"),
        ('column,cost\na,"1,200"\n', "Write 1200 or 1.20"),
        ('{"a":5,"b":2}', "is a JSON file"),
    ],
)
def test_a_bad_costs_file_is_refused(tmp_path, text, message):
    (tmp_path / "costs.csv").write_text(text)
    with pytest.raises(AskwiseError, match=message):
        read_costs(tmp_path / "costs.csv", NAMES)


@pytest.mark.parametrize("costs", [{"a": -1}, {"a": np.inf}, {"a": None}, {"z": 1}, [1, 2], -5])
def test_bad_prices_are_refused(costs):
    with pytest.raises(AskwiseError):
        read_costs(costs, NAMES)


@given(text([*NAMES, *"+ *", "record"]), text("19.,-e$"))
@pytest.mark.filterwarnings("ignore:There is no price")
def test_any_line_of_costs_is_read_or_refused_in_plain_words(what, price):
    try:
        costs = read_costs(pl.DataFrame({"column": [what], "cost": [price]}), NAMES)
    except AskwiseError:
        return
    assert 0 <= Offers(costs, NAMES).price(np.ones((1, 4), dtype=bool))[0] < np.inf


def test_a_bundle_and_a_contact_are_paid_once_when_answers_come_in_parts(gappy):
    campaign = Campaign(gappy.head(2), "y", "id", {"record": 1, "size + colour": 30})
    assert campaign.plan(rows=2, strategy="random").cost == 62
    assert campaign.record({"id": ["R00"], "size": [1]}).cost == 31
    assert campaign.record({"id": ["R00"], "colour": ["unknown"]}).cost == 0


def test_new_prices_leave_the_past_as_charged(gappy):
    campaign = Campaign(gappy, "y", "id", {"*": 1}, ask="size", charge="answer")
    ids = campaign.plan(rows=3, strategy="random").ids
    campaign.record({"id": ids[:1], "size": [1]})
    campaign.amend(costs={"*": 10})
    campaign.record({"id": ids, "size": ["1", "1", "refused"]})
    assert campaign.status().spent == 2
    assert campaign.plan(rows=3, strategy="random").cost == 30


def test_forgotten_prices_and_unknown_ids_are_pointed_out(gappy):
    with pytest.warns(AskwiseWarning, match="no price for 'colour', so"):
        Campaign(gappy, "y", "id", {"size": 1})
    with pytest.warns(AskwiseWarning, match="does not have: 'R99'"):
        Campaign(gappy, "y", "id", Costs(record={"*": 1, "R99": 2}))


def test_prices_by_record_may_have_remarks_beside_them():
    table = pl.DataFrame({"id": ["r0"], "a": [2], "remarks": ["far away"]})
    with pytest.warns(AskwiseWarning, match="Ignored in the costs: 'remarks'"):
        assert read_costs(table, NAMES).cells == {("r0", "a"): 2}


def test_a_name_without_a_price_is_pointed_out():
    with pytest.warns(AskwiseWarning, match="no price for 'record'"):
        read_costs(pl.DataFrame({"column": ["record", "a"], "cost": [None, 1]}), NAMES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1,\n"b" 2}', "not JSON .*line 2"),
        ('{"a": 1, "a": 2}', "'a' has two prices"),
        ('[["a", 1]]', "not a JSON object"),
    ],
)
def test_bad_json_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "costs.json").write_text(text)
    with pytest.raises(AskwiseError, match=message):
        read_costs(tmp_path / "costs.json", NAMES)


def test_bundles_are_the_things_that_can_be_ordered_apart():
    prices = {"blood = a + b": 2, "a": 15, "b": 20, "Lipids = Na+ + D": 8}
    offers = Offers(read_costs(prices, [*NAMES, "e"]), [*NAMES, "e"])
    assert [(bundle.name, bundle.columns) for bundle in offers.bundles] == [
        ("a", (0,)),
        ("b", (1,)),
        ("Lipids", (2, 3)),
        ("e", (4,)),
    ]
    a, b = np.eye(5, dtype=bool)[:2, None]
    assert (offers.price(b)[0], offers.extra(b, paid=a)[0]) == (22, 20)


def test_a_bundles_name_is_saved_and_must_be_its_own(tmp_path):
    table = {"y": [0, 1] * 5, "a": [None] * 10, "b": [None] * 10, "c=d": [None] * 10}
    Campaign(table, "y", costs={"pair = a + b": 3, "c=d": 1}).save(tmp_path / "s.askwise")
    assert Campaign.load(tmp_path / "s.askwise").settings.costs.names == {"pair": ("a", "b")}
    with pytest.raises(AskwiseError, match="Two bundles are called 'pair'"):
        read_costs({"pair = a + b": 3, "pair = a + d": 1}, NAMES)
