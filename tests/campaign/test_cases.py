"""Inputs that break other tools, each with its right result."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign, read_table, write_table
from askwise.campaign import ProblemsError


def cell(campaign, record, column, of="table"):
    return getattr(campaign, of).filter(pl.col("id") == record)[column].item()


def answer(record, **cells):
    return {"id": [record], **{name: [value] for name, value in cells.items()}}


def test_every_mark_of_a_gap_gives_the_same_campaign():
    rng = np.random.default_rng(0)
    columns = {
        "text": rng.choice(["a", "b", "c"], 40).tolist(),
        "whole": rng.integers(0, 9, 40).tolist(),
        "real": rng.normal(size=40).tolist(),
        "flag": (rng.random(40) < 0.5).tolist(),
        "thing": rng.choice(["p", "q"], 40).tolist(),
    }
    gaps = {name: rng.random(40) < 0.3 for name in columns}

    def cells(mark):
        hidden = {
            n: [mark if g else v for v, g in zip(columns[n], gaps[n], strict=True)] for n in gaps
        }
        return {"id": range(40), **hidden, "y": [0, 1] * 20}

    types = {"text": "string", "whole": "Int64", "real": "Float64", "flag": "boolean"}
    nullable = pd.DataFrame(cells(pd.NA), dtype=object).astype(types | {"id": int, "y": int})
    untouched = nullable.copy()
    twins = [
        nullable,
        pd.DataFrame(cells(np.nan)),
        pd.DataFrame(cells(None)),
        pl.DataFrame(cells(None)),
    ]
    campaigns = [Campaign(twin, "y", "id") for twin in twins]
    plans = [campaign.plan(rows=6).ids for campaign in campaigns]
    for campaign, plan in zip(campaigns, plans, strict=True):
        np.testing.assert_array_equal(campaign.evidence().X, campaigns[0].evidence().X)
        assert plan == plans[0]
    np.testing.assert_array_equal(
        campaigns[0].evidence().open_first, np.column_stack([*gaps.values()])
    )
    first, last = (
        campaigns[at].fit(effort=0.1).predict_proba(twins[at][list(columns)]) for at in (0, -1)
    )
    np.testing.assert_allclose(first, last)
    pd.testing.assert_frame_equal(nullable, untouched)


def test_no_row_is_complete():
    X = np.random.default_rng(0).normal(size=(30, 4))
    X[:, 3] = X[:, 0] > 0
    X[np.arange(30), np.arange(30) % 3] = np.nan
    campaign = Campaign(X, target=-1)
    assert campaign.status().complete == 0
    assert len(campaign.plan(rows=5)) == 5
    assert campaign.fit(effort=0.1).predict_proba(X[:, :3]).shape == (30, 2)


def test_identical_rows_are_still_different_records():
    table = {"id": list("abcdefgh"), "x": [1, 2] * 4, "z": [None] * 8, "y": [0, 1] * 4}
    first, again = (Campaign(table, "y", "id").plan(rows=5).ids for _ in range(2))
    assert len(set(first)) == 5
    assert first == again


def test_answers_land_by_id_and_nobody_is_asked_twice(truth, gappy):
    shuffled = pd.DataFrame(gappy.to_dict(as_series=False)).sample(frac=1, random_state=0)
    campaign = Campaign(shuffled, "y", "id")
    first = campaign.plan(rows=5, strategy="random").ids
    full = pd.DataFrame(truth.to_dict(as_series=False)).set_index("id")
    campaign.record(full.loc[first[::-1]].reset_index())
    table = campaign.table
    assert table.index.equals(shuffled.index)
    pd.testing.assert_frame_equal(table.set_index("id").loc[first], full.loc[first])
    assert set(first).isdisjoint(campaign.plan(rows=100, strategy="random").ids)


def test_what_does_not_apply_is_never_asked_or_costed():
    table = pl.DataFrame(
        {
            "id": list("abcd"),
            "has_garage": ["no", "yes", None, " No"],
            "garage_area": [None, None, None, None],
            "y": [0, 1, 0, 1],
        }
    )
    rule = {"garage_area": {"has_garage": "no"}}
    campaign = Campaign(table, "y", "id", {"has_garage": 1, "garage_area": 10}, not_applicable=rule)
    plan = campaign.plan(rows=4, strategy="random")
    assert (sorted(plan.ids), plan.cost) == (["b", "c"], 21)
    receipt = campaign.record(
        {"id": ["b", "c"], "has_garage": [None, "NO"], "garage_area": ["don't know", None]}
    )
    assert (receipt.cost, receipt.pending) == (11, 0)
    states = campaign.states["garage_area"].to_list()
    assert states == ["not applicable", "unknown", "not applicable", "not applicable"]


def test_a_conflict_needs_overwrite_and_a_blank_erases_nothing():
    table = pl.DataFrame(
        {"id": ["R04", "R05"], "weight": [12.5, 3], "height": [7, 8], "age": [None, 1], "y": [0, 1]}
    )
    campaign = Campaign(table, "y", "id")
    campaign.plan(rows=1, strategy="random")
    sheet = answer("R04", weight="15", height=None, age="4")
    with pytest.raises(ProblemsError, match=r"'weight': R04 has 12.5 .* 15 here.*overwrite=True"):
        campaign.record(sheet)
    assert campaign.table.equals(table)
    assert campaign.record(sheet, overwrite=True).overwritten == 1
    assert campaign.table.row(0) == ("R04", 15, 7, 4, 0)
    before = campaign.status()
    assert not campaign.record(sheet).changed
    assert campaign.status() == before
    assert before.spent == 1


def test_an_empty_column_can_be_bought(truth):
    campaign = Campaign(truth.with_columns(size=None), "y", "id")
    assert campaign.fit(effort=0.1).predict_proba(truth.drop("id", "y")).shape == (truth.height, 2)
    plan = campaign.plan(rows=3, strategy="random")
    assert plan.columns == ["size"]
    campaign.record(truth.filter(pl.col("id").is_in(plan.ids)))
    assert campaign.table.drop_nulls().equals(truth.filter(pl.col("id").is_in(plan.ids)))


def test_case_and_spaces_match_and_a_new_category_is_pointed_out():
    table = pl.DataFrame(
        {"id": list("abcd"), "colour": ["red", "blue", None, None], "y": [0, 1] * 2}
    )
    campaign = Campaign(table, "y", "id")
    with pytest.warns(AskwiseWarning, match="New in column 'colour': 'teal'\\."):
        receipt = campaign.record({"id": ["a", "c", "d"], "colour": ["RED ", " Red", "teal"]})
    assert receipt.new_values == {"colour": ["teal"]}
    assert campaign.table["colour"].to_list() == ["red", "blue", "red", "teal"]


def test_columns_match_by_name_and_an_extra_one_is_ignored(truth, gappy):
    campaign = Campaign(gappy, "y", "id")
    answers = truth.select("size", "colour", remark=pl.lit("fine"), ID="id").rename(
        {"size": " Size"}
    )
    with pytest.warns(AskwiseWarning, match="no such column: 'remark'"):
        campaign.record(answers)
    assert campaign.table.select("size", "colour").equals(truth.select("size", "colour"))


def test_words_for_gaps_survive_among_categories():
    table = pl.DataFrame(
        {
            "id": list("abcde"),
            "region": ["NA", "EU", "EU", None, None],
            "addon": ["None", "Basic", "unknown", None, None],
            "amount": ["NA", "?", "n/a", "1.5", "2"],
            "y": list("pqpqp"),
        }
    )
    campaign = Campaign(table, "y", "id")
    assert campaign.states["amount"].to_list() == ["open"] * 3 + ["known"] * 2
    campaign.record({"id": ["d", "e"], "region": ["NA", "eu"], "addon": ["None", "Unknown"]})
    assert campaign.table["region"].to_list() == ["NA", "EU", "EU", "NA", "EU"]
    assert campaign.table["addon"].to_list() == ["None", "Basic", "unknown", "None", "unknown"]
    assert campaign.table["amount"].equals(table["amount"])


@pytest.mark.parametrize("with_key", [True, False])
@pytest.mark.parametrize(("original", "returned"), [("007", "7"), ("007", 7), ("0070", "70")])
def test_an_id_that_lost_its_zeros_is_refused(original, returned, with_key):
    ids = ["007", "7", "0070", "8"]
    table = pl.DataFrame(
        {"id": ids, "x": [None if i == original else 1.0 for i in ids], "y": [0, 1] * 2}
    )
    campaign = Campaign(table, "y", "id")
    sheet = campaign.plan(rows=1, strategy="random").sheets()[0].cells.with_columns(x=5)
    sheet = sheet if with_key else sheet.drop("check")
    with pytest.raises(ProblemsError, match=f"'{original}'.*spreadsheet") as caught:
        campaign.record(sheet.with_columns(id=pl.lit(returned)), overwrite=True, skip_unknown=True)
    assert len(caught.value.problems) == 1
    assert campaign.table.equals(table)
    campaign.record(sheet)
    assert (cell(campaign, original, "x"), cell(campaign, "7", "x")) == (5, 1)


def test_a_class_with_no_complete_row_is_modelled_and_planned():
    y = ["pass"] * 20 + ["fail"] * 10
    table = pl.DataFrame({"x": np.arange(30) / 2, "z": [1.0] * 15 + [None] * 15, "y": y})
    campaign = Campaign(table, "y")
    assert {y[row] for row in campaign.plan(rows=12).ids} == {"pass", "fail"}
    assert campaign.fit(effort=0.1).classes_.tolist() == ["fail", "pass"]
    with pytest.raises(AskwiseError, match="only one class"):
        Campaign(table.head(20), "y")


def test_a_class_of_one_and_rows_without_a_label():
    y = ["a"] * 15 + ["b"] * 14 + ["c"] + [None] * 4
    table = pl.DataFrame({"x": np.arange(34) / 2, "z": [None] * 34, "y": y})
    campaign = Campaign(table, "y")
    assert sorted(campaign.plan(rows=34).ids) == list(range(30))
    assert (campaign.status().unlabelled, campaign.table.height) == (4, 34)
    model = campaign.fit(effort=0.1)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.predict_proba(table.drop("y")).shape == (34, 3)


def test_a_budget_larger_than_what_is_left():
    campaign = Campaign({"x": [None, None, None, 1, 2], "y": [0, 1, 0, 1, 0]}, "y")
    plan = campaign.plan(budget=10)
    assert (sorted(plan.ids), plan.unspent) == ([0, 1, 2], 7)
    empty = campaign.plan(budget=10)
    assert (empty.ids, empty.sheets(), len(campaign.plans)) == ([], [], 1)
    assert "nothing left" in empty.note
    with pytest.raises(AskwiseError, match="budget must be a number of 0 or more"):
        campaign.plan(budget=-1)


def test_threads_do_not_change_the_plan(gappy):
    one, two = (Campaign(gappy, "y", "id", n_jobs=n_jobs).plan(rows=8) for n_jobs in (1, 2))
    assert one == two


def test_what_is_no_finite_number_is_named_and_nothing_is_merged(gappy):
    with pytest.raises(AskwiseError, match=r"row 2, column 'x': 'inf'"):
        Campaign({"x": [1.0, np.inf], "y": [0, 1]}, "y")
    campaign = Campaign(gappy.with_columns(size=pl.lit(None), age=pl.lit(None)), "y", "id")
    with pytest.raises(ProblemsError) as caught:
        campaign.record(
            {
                "id": ["R00", "R01", "R02", "R03"],
                "size": ["1", "1e999", "abc", "2"],
                "age": [1, 2, 3, 4],
            }
        )
    assert [problem.split(" is not")[0] for problem in caught.value.problems] == [
        "the answers, row 2, column 'size': '1e999'",
        "the answers, row 3, column 'size': 'abc'",
    ]
    assert campaign.status().cells["answered"] == 0


def test_a_column_like_an_id_is_left_out_but_kept():
    numbers = np.arange(10_000)
    skus = [f"S{n % 9000}" for n in numbers]
    table = pl.DataFrame({"sku": skus, "x": numbers / 2, "y": numbers % 2})
    with pytest.warns(AskwiseWarning, match="like an ID: 'sku'"):
        campaign = Campaign(table, "y")
    assert campaign.evidence().encoder.names == ["x"]
    assert campaign.table.equals(table)


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_formulas_and_tags_stay_text(tmp_path, extension):
    words = ["=1+1", "@SUM(A1)", "<script>", "-x"]
    table = pl.DataFrame(
        {
            "id": words,
            "name": words,
            "word": [None, *words[1:]],
            "<b>": [None] * 4,
            "<i>": [0, 1] * 2,
        }
    )
    campaign = Campaign(table, "<i>", "id", show="name")
    (path,) = campaign.plan(rows=4, strategy="random").write(tmp_path / f"round1.{extension}")
    sheet = read_table(path)
    assert sorted(sheet["id"]) == sorted(sheet["name"]) == sorted(words)
    write_table(sheet.with_columns(pl.col("word").fill_null("=1+1")), path)
    with pytest.warns(AskwiseWarning, match="New in"):
        campaign.record(path)
    assert campaign.table["word"].to_list() == words
    assert "<i>" not in campaign._repr_html_()


def test_a_vendors_own_file(gappy):
    campaign = Campaign(gappy, "y", "id", add_columns="income", ask=[])
    first, second = campaign.plan(rows=2, strategy="random").ids
    theirs = pl.DataFrame({"Cust": [first, second, "X1"], "INC": ["52000", "-1", "junk"]})
    told = {"mapping": {"cust": "id", "INC": "income"}, "missing": {"inc": [-1]}}
    with pytest.raises(AskwiseError, match=r"no ID column 'id'.*mapping="):
        campaign.record(theirs)
    with pytest.raises(AskwiseError, match=r"None of the campaign's features.*'INC'.*add_columns="):
        campaign.record(theirs, mapping={"Cust": "id"})
    with pytest.raises(ProblemsError, match=r"'X1' is not in the table.*skip_unknown="):
        campaign.record(theirs, **told)
    assert campaign.record(theirs, **told, skip_unknown=True).skipped_ids == ["X1"]
    assert cell(campaign, first, "income") == 52000
    assert cell(campaign, second, "income", of="states") == "unknown"


@pytest.mark.parametrize(("charge", "spent"), [("attempt", 5 * 12), ("answer", 12)])
def test_each_word_lands_as_its_state_and_is_charged_by_the_rule(charge, spent):
    table = pl.DataFrame({"id": list("abcdef"), "x": [None] * 5 + [1.5], "y": [0, 1] * 3})
    campaign = Campaign(table, "y", "id", {"record": 2, "x": 10}, charge=charge)
    campaign.plan(rows=5, strategy="random")
    cells = ["Refused", "not measured", "n/a", None, "3"]
    campaign.record({"id": list("abcde"), "x": cells, "status": [None] * 3 + ["No answer", None]})
    states = ["refused", "unknown", "not applicable", "open", "answered", "known"]
    assert campaign.states["x"].to_list() == states
    assert cell(campaign, "d", "status", of="states") == "unreachable"
    assert (campaign.status().spent, campaign.status().committed) == (spent, 0)
    assert not campaign.plan(rows=5, strategy="random")
