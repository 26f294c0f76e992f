"""Starting from a table of any kind, and getting the same kind back."""

import datetime as dt
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign, read_table

COLUMNS = {
    "whole": pd.array([1, None, 3], dtype="Int32"),
    "small": np.float32([0.5, np.nan, 1]),
    "flag": pd.array([True, None, False], dtype="boolean"),
    "text": pd.array(["a", None, "b"], dtype="string"),
    "grade": pd.Categorical([3, None, 1], [3, 2, 1], ordered=True),
    "seen": pd.to_datetime(["2024-01-31 09:00", None, "2024-02-01 00:00"]).tz_localize(
        "Asia/Tokyo"
    ),
    "day": np.array([dt.date(2024, 1, 31), None, dt.date(2024, 2, 1)]),
    "wait": pd.to_timedelta(["36h", None, "1D"]),
    5: np.int8([1, 2, 3]),
}


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.Index([9, 9, 4], name="row"),
        pd.Index([10, 11, 12], name="id"),
        pd.MultiIndex.from_arrays([list("xyx"), [10, 11, 12]], names=["site", "id"]),
    ],
)
def test_a_pandas_frame_keeps_its_types_and_index(tmp_path, index):
    ids = {} if "id" in index.names else {"id": [10, 11, 12]}
    table = pd.DataFrame({**ids, **COLUMNS, "y": [True, False, True]}).set_axis(index)
    campaign = Campaign(table, "y", "id")
    pd.testing.assert_frame_equal(campaign.table, table)
    assert campaign.plan(rows=1, strategy="random").ids == [11]
    answers = table.iloc[:1][list(COLUMNS)[:-1]].reset_index(drop=True)
    campaign.record(answers, ids=[11])
    campaign.save(tmp_path / "study.askwise")
    expected = table.copy()
    for name in list(COLUMNS)[:-1]:
        expected[name] = table[name].array[[0, 0, 2]]
    pd.testing.assert_frame_equal(Campaign.load(tmp_path / "study.askwise").table, expected)
    assert campaign.states.index.equals(index)


@pytest.mark.filterwarnings("ignore:New in column")
def test_a_type_widens_when_an_answer_does_not_fit():
    columns = {
        "whole": pl.Series([1, None], dtype=pl.Int8),
        "size": pl.Series(["S", None], dtype=pl.Enum(["S"])),
        "day": [dt.date(2024, 1, 31), None],
        "empty": pl.Series([None, None], dtype=float),
    }
    campaign = Campaign(pl.DataFrame({**columns, "y": [0, 1]}), "y")
    campaign.record(
        {"whole": [2.5], "size": ["XL"], "day": ["2024-02-01 12:00"], "empty": ["a"]}, ids=[1]
    )
    assert campaign.table.row(1) == (2.5, "XL", dt.datetime(2024, 2, 1, 12), "a", 1)
    pandas = Campaign(pd.DataFrame({"whole": [1, 2], "none": [None, None], "y": [0, 1]}), "y")
    pandas.record({"whole": [2.5], "none": [3.5]}, ids=[1], overwrite=True)
    assert pandas.table.iloc[1].tolist() == [2.5, 3.5, 1]


def test_an_array_is_addressed_by_position():
    full = np.column_stack([np.arange(6.0), np.arange(6) % 2, np.arange(6.0) ** 2])
    X = full.copy()
    X[:4, 2] = np.nan
    campaign = Campaign(X, target=1)
    first, second = (campaign.plan(rows=2, strategy="random").ids for _ in range(2))
    campaign.record(full[first], ids=first)
    campaign.record(full[second][:, [0, 2]], ids=second)
    np.testing.assert_array_equal(campaign.table, full)
    assert np.isnan(X).sum() == 4
    with pytest.raises(AskwiseError, match="3 columns, or all but the target"):
        campaign.record(full[:1, :1], ids=[0])


def test_an_export_has_untouched_cells_as_read(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,askwise_weight,colour,y\n1.50,3, Red ,a\n-999,3,red,b\n,3,red,a\n7.0,3,,\n")
    with pytest.warns(AskwiseWarning, match="earlier campaign"):
        campaign = Campaign(path, "y", schema={"missing": [-999]})
    assert campaign.features == ["x", "colour"]
    campaign.record({"askwise_id": ["3"], "x": ["2.0"]})
    export, table = campaign.export(), read_table(path)
    assert export.columns == ["askwise_id", "x", "colour", "y", "askwise_status"]
    assert export["x"].to_list() == ["1.50", "-999", "2", "7.0"]
    assert export.select("colour", "y").equals(table.select("colour", "y"))


def test_moments_and_durations_can_become_categories():
    table = pd.DataFrame({"seen": COLUMNS["seen"], "wait": COLUMNS["wait"], "y": [0, 1, 0]})
    campaign = Campaign(table, "y")
    campaign.amend(categorical=["seen", "wait"])
    campaign.record({"seen": ["never"], "wait": ["long"]}, ids=[1])
    assert campaign.table["seen"][1] == "never"
    assert campaign.table["wait"].tolist() == ["1.5", "long", "1.0"]


def test_a_model_keeps_no_records_id(gappy):
    costs = pl.DataFrame({"column": ["*", "size"], "cost": [1, 9], "id": [None, "R07"]})
    origin = Campaign(gappy, "y", "id", costs).fit(effort=0.1).origin_
    assert origin.costs["columns"] == {"*": 1}
    assert "R07" not in repr(origin)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "label"}, "no column 'label'"),
        ({"target": "id"}, "both the target and the ID"),
        ({"target": np.zeros(40)}, "as columns of the table"),
        ({"id_column": "size", "show": "id"}, "row 1, .*ID is blank"),
        ({"id_column": "age", "show": "id"}, "also in row"),
        ({"show": "y"}, "steer"),
        ({"show": "age", "ask": "age"}, "Only features can be asked"),
        ({"show": ["size", "age", "colour"]}, "no column to learn from"),
        ({"add_columns": "Size"}, "already"),
        ({"notes": {"sise": "?"}}, "Did you mean 'size'"),
        ({"not_applicable": {"size": "age"}}, "Write a rule as"),
        ({"not_applicable": {"size": {"age": "young"}}}, "cannot hold it"),
        ({"budget": -1}, "budget must be"),
        ({"charge": "sometimes"}, "charge must be"),
    ],
)
def test_bad_terms_are_refused(gappy, options, message):
    arguments = {"target": "y", "id_column": "id"} | options
    with pytest.raises(AskwiseError, match=message):
        Campaign(gappy, **arguments)


def test_a_campaign_shows_itself(gappy):
    campaign = Campaign(gappy, "y", "id", budget=1000)
    campaign.plan(rows=3, strategy="random")
    facts = "40 rows, 10 complete, 3 pending, 1 round, 0 of 1,000 spent"
    assert repr(campaign) == f"<Campaign for 'y': {facts}>"
    assert facts in campaign._repr_html_()
    assert "<td>random</td>" in campaign._repr_html_()


@pytest.mark.parametrize(
    "ids", [[uuid.UUID(int=1), uuid.UUID(int=2)], [7, "A7"], [2**62, 2**62 + 1]]
)
def test_ids_come_back_as_the_callers_own(tmp_path, ids):
    table = pd.DataFrame({"id": ids, "zip": np.nan, "y": [0, 1]})
    campaign = Campaign(table, "y", "id", schema={"categorical": "zip"})
    assert set(campaign.plan(rows=2, strategy="random").ids) == set(ids)
    with pytest.warns(AskwiseWarning, match="New in column"):
        campaign.record(table.assign(zip=["01234", "5"]))
    assert campaign.table.to_dict("list") == {"id": ids, "zip": ["01234", "5"], "y": [0, 1]}
    campaign.save(tmp_path / "study.askwise")
    with pytest.raises(AskwiseError, match="too long for a float"):
        campaign.record({"id": [float(2**62)], "zip": ["5"]})


@pytest.mark.parametrize("classes", [[2, 10], [False, True]])
def test_categorical_ids_and_labels_keep_their_type(tmp_path, classes):
    table = pd.DataFrame({"id": [7, 8], "x": [1, None], "y": classes})
    table = table.astype({"id": "category", "y": "category"})
    Campaign(table, "y", "id").save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert campaign.plan(1, strategy="random").ids == [8]
    assert campaign.evidence().classes.tolist() == classes
    assert not campaign.refresh(table).changed
    pd.testing.assert_frame_equal(campaign.table, table)


def test_a_name_that_polars_takes_for_a_pattern_is_refused(tmp_path):
    (tmp_path / "table.csv").write_text("^a.*$,x,y\nr,1,p\ns,,q\n")
    for table in (tmp_path / "table.csv", pd.read_csv(tmp_path / "table.csv")):
        with pytest.raises(AskwiseError, match="Rename"):
            Campaign(table, "y", "^a.*$")


def test_none_stands_for_no_columns(gappy):
    campaign = Campaign(gappy, "y", "id", show=None, add_columns=None, schema={"missing": None})
    assert campaign.settings == Campaign(gappy, "y", "id").settings
    assert campaign.table.equals(gappy)
