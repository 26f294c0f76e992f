"""What a campaign hands back must suit the table that it was given."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest

from askwise import Campaign, read_table
from askwise.cli import main

IDS = {
    "uuids": [uuid.UUID(int=n) for n in range(6)],
    "mixed": [7, "A7", "8", 2.5, uuid.UUID(int=1), 9],
}


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_ids_are_the_callers_own_after_loading(tmp_path, ids, indexed):
    table = pd.DataFrame({"id": ids, "x": np.nan, "y": [0, 1] * 3})
    given = table.set_index("id") if indexed else table
    Campaign(given.head(5), "y", "id").save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert campaign.refresh(given).new_rows == 1
    plan = campaign.plan(rows=6, strategy="random")
    assert set(plan.ids) == set(ids)
    assert campaign.record(table[table["id"].isin(plan.ids)].assign(x=1.5)).answered == 6
    assert campaign.table.reset_index()["id"].tolist() == ids


def start(tmp_path, monkeypatch, separator, mark):
    monkeypatch.chdir(tmp_path)
    thousands = "." if mark == "," else ""
    rows = [
        (f"R{n}", f"{n % 7}{mark}5" if n % 3 else None, f"1{thousands}23{n % 5}", "ab"[n % 2])
        for n in range(12)
    ]
    table = pl.DataFrame(rows, ["id", "size", "pay", "y"], orient="row")
    table.write_csv("table.csv", separator=separator)
    options = "--target=y", "--id=id", f"--decimal={mark}"
    assert main(["start", "table.csv", *options, "-o", "study.askwise"]) == 0


@pytest.mark.parametrize(
    ("separator", "mark", "written"),
    [(";", ",", ";"), (";", ".", ";"), ("\t", ",", ";"), (",", ".", ","), ("|", ".", ",")],
)
def test_csv_outputs_suit_the_tables_spreadsheet(tmp_path, monkeypatch, separator, mark, written):
    start(tmp_path, monkeypatch, separator, mark)
    main(["plan", "study.askwise", "--rows=1", "--strategy=random", "-o", "sheet.csv"])
    header, row = (tmp_path / "sheet.csv").read_text().splitlines()
    assert header.split(written) == ["id", "check", "status", "size", "comments"]
    (tmp_path / "sheet.csv").write_text(f"{header}\n{row[:-1]}9{mark}25{written}\n")
    assert main(["merge", "study.askwise", "sheet.csv"]) == 0
    main(["export", "study.askwise", "--for-training", "-o", "out.csv"])
    assert f"{written}1{mark}" in (tmp_path / "out.csv").read_text()
    main(["export", "study.askwise", "--force", "-o", "out.csv"])
    assert f"{written}9{mark}25{written}" in (tmp_path / "out.csv").read_text()


@pytest.mark.filterwarnings("ignore:.*earlier campaign")
@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.xlsx", "out.parquet"])
def test_an_export_with_decimal_commas_reads_back_the_same(tmp_path, monkeypatch, name):
    start(tmp_path, monkeypatch, ";", ",")
    main(["export", "study.askwise", "-o", name])
    first = Campaign.load("study.askwise")
    again = Campaign(name, "y", "id", schema={"decimal": ","})
    np.testing.assert_array_equal(again.evidence().X, first.evidence().X)
    assert read_table(name)["pay"][0] == "1.230"
