"""A sheet leaves the study, so no part of its file may hold anything of another record."""

import zipfile

import polars as pl
import pytest

from askwise import Campaign, write_table


def parts_of_sheet(table, path, **settings):
    Campaign(table, "y", "id", **settings).plan(rows=1, strategy="random").write(path)
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist())).decode()


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_only_values_that_five_records_share_are_offered(tmp_path, dtype):
    kin = ["Ann 555-0142", *["Bo 555-0177"] * 4, *["nobody"] * 5, None, None]
    table = pl.DataFrame(
        {
            "id": [f"P{n}" for n in range(12)],
            "y": ["a", "b"] * 6,
            "kin": pl.Series(kin, dtype=dtype),
            "income": [*range(918_270, 918_280), None, None],
        }
    )
    text = parts_of_sheet(table, tmp_path / "sheet.xlsx")
    assert "nobody" in text
    assert not any(secret in text for secret in ("555-01", "91827", ">P0<"))


def test_one_persons_five_visits_count_once(tmp_path):
    table = pl.DataFrame(
        {
            "id": range(14),
            "person": [0] * 5 + list(range(1, 10)),
            "y": ["a"] * 5 + ["a", "b", "b"] * 3,
            "kin": ["Ann 555-0142"] * 5 + ["nobody"] * 7 + [None] * 2,
        }
    )
    text = parts_of_sheet(table, tmp_path / "sheet.xlsx", group="person")
    assert ("nobody" in text, "555-0142" in text) == (True, False)


def test_free_text_is_not_offered_although_a_file_declares_it(tmp_path):
    notes = [*(f"rang 555-01{n:02}" for n in range(21)), *["nothing"] * 17, None, None]
    table = pl.DataFrame({"id": range(40), "y": ["a", "b"] * 20, "note": notes})
    write_table(table, tmp_path / "table.arff")
    text = parts_of_sheet(tmp_path / "table.arff", tmp_path / "sheet.xlsx")
    assert ("nothing" in text, "555-01" in text) == (True, False)
