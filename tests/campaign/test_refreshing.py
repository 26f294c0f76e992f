import numpy as np
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign, Schema, write_table
from askwise.campaign import ProblemsError


def test_new_rows_and_cells_filled_elsewhere_come_in(truth, gappy):
    campaign = Campaign(gappy.slice(5, 30), "y", "id")
    campaign.plan(rows=30, strategy="random")
    refresh = campaign.refresh(truth.head(34).reverse())
    assert (refresh.new_rows, refresh.filled, refresh.absent_rows) == (5, 25 + 12, 1)
    assert campaign.table.sort("id").equals(truth.head(35))
    assert (campaign.status().cells["pending"], campaign.status().spent) == (0, 0)
    assert not campaign.refresh(truth.head(34)).changed
    campaign.undo()
    assert campaign.table.equals(gappy.slice(5, 30))


def test_a_file_refreshes_a_typed_table(tmp_path, truth):
    typed = truth.with_columns(
        id=pl.int_range(40), y=pl.col("y") == "big", colour=pl.col("colour").cast(pl.Categorical)
    )
    write_table(typed, tmp_path / "newer.csv")
    campaign = Campaign(typed.head(30), "y", "id")
    campaign.refresh(tmp_path / "newer.csv")
    assert (campaign.table.schema, campaign.table.rows()) == (typed.schema, typed.rows())


def test_changed_values_and_labels_need_overwrite():
    table = {
        "id": list("abcd"),
        "x": [1, 2, 3, 4],
        "phone": list("1234"),
        "y": ["p", "q", "p", None],
    }
    campaign = Campaign(table, "y", "id", show="phone")
    newer = table | {
        "x": [9, None, 3, 4],
        "phone": ["1", None, "5", "4"],
        "y": [None, "p", " P", "q"],
    }
    with pytest.raises(
        ProblemsError, match=r"(?s)a has 1 .* 9 here.*b has q .* p here.*c has 3 .* 5 here"
    ):
        campaign.refresh(newer)
    assert campaign.refresh(newer, overwrite=True, dry_run=True).labels == 2
    assert campaign.refresh(newer, overwrite=True).overwritten == 3
    assert campaign.table.drop("id").rows() == [
        (9, "1", "p"),
        (2, "2", "p"),
        (3, "5", "p"),
        (4, "4", "q"),
    ]


def test_an_export_that_lags_behind_a_correction_does_not_revert_it(truth):
    campaign = Campaign(truth, "y", "id")
    campaign.record({"id": ["R00"], "size": [18.5]}, overwrite=True)
    assert not campaign.refresh(truth, overwrite=True).changed


@pytest.mark.filterwarnings("ignore:New in column")
def test_logged_probabilities_follow_new_rows_and_classes(gappy):
    campaign = Campaign(gappy, "y", "id")
    campaign.plan(rows=5)
    before = campaign.evidence().rounds[0].probabilities
    campaign.refresh({"id": ["N1", "N2"], "y": ["average", None]})
    evidence = campaign.evidence()
    assert (evidence.classes.tolist(), evidence.memory) == (["average", "big", "small"], {})
    np.testing.assert_array_equal(evidence.rounds[0].probabilities[:, 1:], [*before, [0, 0]])
    assert "N1" in campaign.plan(rows=40, strategy="random").ids


def test_altered_repeated_and_blank_ids_are_refused():
    campaign = Campaign({"id": ["007", "a"], "x": [1, 2], "y": [0, 1]}, "y", "id")
    with pytest.raises(ProblemsError, match=r"(?s)'7' seems to be '007'.*also in row 2.*blank"):
        campaign.refresh({"id": ["7", "a", "A", None], "y": [0, 1, 1, 0]})


def test_a_refresh_that_leaves_one_class_is_refused(truth):
    campaign = Campaign(truth, "y", "id")
    with pytest.raises(AskwiseError, match="only one class"):
        campaign.refresh(truth.with_columns(y=pl.lit("big")), overwrite=True)
    assert campaign.table.equals(truth)


def test_a_new_column_is_pointed_out(truth):
    with pytest.warns(AskwiseWarning, match="no such column: 'extra'"):
        Campaign(truth, "y", "id").refresh(truth.with_columns(extra=1, askwise_weight=1))


def test_generated_ids_cannot_be_refreshed(truth):
    with pytest.raises(AskwiseError, match="id_column"):
        Campaign(truth.drop("id"), "y").refresh(truth)


def test_an_older_export_reverts_nothing_in_silence(truth):
    older = truth.with_columns(phone=pl.lit("555-0100"), site=pl.lit("north"))
    campaign = Campaign(older, "y", "id", show="phone", schema={"ignore": "site"})
    campaign.refresh({"id": ["R00"], "phone": ["555-0199"], "site": ["south"]}, overwrite=True)
    with pytest.raises(ProblemsError, match="R00 has 555-0199 in the campaign and 555-0100 here"):
        campaign.refresh(older)
    with pytest.warns(AskwiseWarning, match="'site'.*were kept"):
        assert not campaign.refresh(older.drop("phone")).changed


@pytest.mark.parametrize("as_text", [False, True])
def test_numeric_labels_come_in_and_the_bins_stay(tmp_path, truth, as_text):
    table = truth.drop("y").with_columns(pl.when(pl.col("id") != "R00").then("size"))
    campaign = Campaign(table.head(38).cast(pl.String) if as_text else table.head(38), "size", "id")
    edges = campaign.evidence().target.edges
    newer = {"id": ["R00", "R01", "N", "M"], "size": ["3,25", "99,5", "1000,5", "NA"]}
    with pytest.raises(ProblemsError, match=r"R01 has 9\.6 in the campaign and 99,5 here"):
        campaign.refresh(newer)
    assert campaign.refresh(newer, keep_known=True).labels == 1
    campaign.save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    expected = [3.25, *truth["size"][1:38], 1000.5]
    assert (campaign.evidence().y.tolist(), campaign.evidence().target.edges) == (expected, edges)
    assert campaign.table["size"].cast(float).to_list() == [*expected, None]
    with pytest.raises(ProblemsError, match="'high' is not a finite number"):
        campaign.refresh({"id": ["M"], "size": ["high"]})


@pytest.mark.parametrize("way", ["record", "refresh"])
def test_an_erased_record_does_not_come_back(truth, gappy, way):
    campaign = Campaign(gappy, "y", "id")
    campaign.forget(["R00"])
    newer = truth.head(2).with_columns(pl.col("id").str.to_lowercase())
    with pytest.warns(AskwiseWarning, match="1 row of records that were erased"):
        getattr(campaign, way)(newer)
    assert truth["size"][0] not in campaign.table["size"]
    assert truth["size"][1] in campaign.table["size"]


def test_a_numeric_label_out_of_range_is_none_and_a_likely_code_is_pointed_out(truth):
    newer = {"id": ["N"], "size": [-99]}
    with pytest.warns(AskwiseWarning, match="-99 stands apart"):
        Campaign(truth, "size", "id").refresh(newer)
    campaign = Campaign(truth, "size", "id", schema={"ranges": {"size": (0, 50)}})
    campaign.refresh(newer)
    assert campaign.status().unlabelled == 1


def test_an_export_of_labels_refreshes_a_table_of_codes():
    choices = {"column": ["smokes", "y"], "choices": ["0, No | 1, Yes", "0, Well | 1, Ill"]}
    table = {"id": [*"abcd"], "smokes": [0, 1, None, 0], "y": [0, 1, 0, 1]}
    campaign = Campaign(table, "y", "id", schema=Schema.from_codebook(choices))
    campaign.refresh({"id": [*"ace"], "smokes": ["No", "UNK", "Yes"], "y": ["Well", "Well", "Ill"]})
    assert campaign.table.rows()[2:] == [("c", None, 0), ("d", 0, 1), ("e", 1, 1)]
