from pathlib import Path

import pytest

from askwise.files import read_table


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "xlsx", "parquet", "arff"])
def test_untouched_cells_come_back_as_they_were_read(planned, extension):
    planned("merge", planned.fill({"7": {"weight": "62"}}))
    assert "--design" in planned("export", "-o", f"out.{extension}").out
    expected, exported = read_table("table.csv"), read_table(f"out.{extension}")
    expected[1, "weight"] = "62"
    assert exported.columns[-1] == "askwise_status"
    assert exported.drop("askwise_status").equals(expected)


def test_a_dash_prints_the_table_and_nothing_else(planned):
    planned.table()
    assert planned("export", "-o", "-").out == Path("now.csv").read_text(encoding="utf-8-sig")


def test_nothing_is_replaced_without_force(planned):
    assert "--force" in planned.refuses(planned, "export", "-o", "table.csv")


def test_it_names_the_columns_that_are_no_features(planned):
    training = planned("export", "--for-training", "-o", "training.csv")
    assert "features: id, askwise_weight." in training.out
