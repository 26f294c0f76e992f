from pathlib import Path


def test_a_newer_export_adds_rows_and_fills_cells_until_it_is_undone(planned):
    before = planned.table()
    newer = Path("table.csv").read_bytes().replace(b"R06,Bo,,", b"R06,Bo,55,")
    Path("newer.csv").write_bytes(newer + b"R07,Cy,66,171,red,no,,,fail\n")
    assert "Would take in" in planned("refresh", "newer.csv", "--dry-run").out
    result = planned("refresh", "newer.csv", "--json").json
    assert (result["new_rows"], result["filled"]) == (1, 1)
    assert [planned.table()[id]["weight"] for id in ("R06", "R07")] == ["55", "66"]
    assert "refresh" in planned("undo").out
    assert planned.table() == before


def test_a_changed_value_needs_overwrite(planned):
    Path("newer.csv").write_bytes(Path("table.csv").read_bytes().replace(b",81,", b",18,"))
    assert "newer.csv, line 6" in planned.refuses(planned, "refresh", "newer.csv")
    assert "overwritten: 1" in planned("refresh", "newer.csv", "--overwrite").out


def test_a_refresh_takes_the_options_of_a_merge(planned):
    Path("newer.csv").write_text("Ref;weight;height\nR07;60,125;-1\n")
    options = "--map", "Ref=id", "--missing", "-1", "--decimal", ",", "--date-order", "dmy"
    assert planned("refresh", "newer.csv", *options).code == 0
    new = planned.table()["R07"]
    assert (new["weight"], new["height"]) == ("60.125", "")
