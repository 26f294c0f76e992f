import datetime
import struct
import zipfile

import openpyxl
import polars as pl
import pytest
import xlsxwriter

from askwise.data import Encoder
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import read, read_located, read_table
from tests.files.open_document import ods_cell, write_ods

TABLE = [["id", "age"], ["a", 30], ["b", 41]]


def workbook(path, **tabs):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        for row in rows:
            tab.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def test_cells_become_the_text_of_a_clean_csv_file(tmp_path):
    cells = {
        "007": "007",
        "7": 7.0,
        "-0.1": -0.1,
        "123456789012345": 123456789012345,
        "TRUE": True,
        "2024-03-31": datetime.datetime(2024, 3, 31),
        "2024-03-31 08:30:00": datetime.datetime(2024, 3, 31, 8, 30),
        None: "#N/A",
    }
    path = workbook(tmp_path, data=[list("abcdefgh"), list(cells.values())])
    assert read_table(path).row(0) == tuple(cells)


def test_a_table_under_a_title_and_away_from_the_corner_keeps_its_row_numbers(tmp_path):
    rows = [[], ["Visits"], [], *([None, None, *row] for row in TABLE)]
    rows.insert(5, [])
    table = read_located(workbook(tmp_path, data=rows))
    assert table.frame.to_dict(as_series=False) == {"id": ["a", "b"], "age": ["30", "41"]}
    assert table.place(1).endswith("book.xlsx, row 7")


def test_a_sheet_of_notes_is_passed_over(tmp_path):
    path = workbook(tmp_path, about=[["Please cite us."], ["Thanks."]], empty=[], data=TABLE)
    assert read_table(path).shape == (2, 2)


def test_two_tables_need_a_choice(tmp_path):
    path = workbook(tmp_path, March=TABLE, April=TABLE[:2])
    with pytest.raises(AskwiseError, match=r"'March', 'April'.*sheet="):
        read_table(path)
    with pytest.raises(AskwiseError, match=r"no sheet named 'May'.*'March', 'April'"):
        read_table(path, sheet="May")
    assert read_table(path, sheet="april").height == 1


def test_cells_keep_their_types_and_numbers_among_text_are_kept_apart(tmp_path):
    day, noon = datetime.datetime(2024, 3, 31), datetime.datetime(2024, 3, 31, 12)
    rows = [list("abcde"), [7, 2.483, True, day, 2.483], [8, 3, None, noon, "9,2"], ["Notes:"]]
    with pytest.warns(AskwiseWarning, match="row 4"):
        table, text = (f(workbook(tmp_path, data=rows)) for f in (read, read_table))
    assert table.frame.dtypes == [pl.Int64, pl.Float64, pl.Boolean, pl.Datetime, pl.String]
    assert {name: list(cells) for name, cells in table.numbers.items()} == {"e": [2.483, None]}
    assert text["e"].to_list() == ["2.4830", "9,2"]


def test_merged_cells_all_hold_the_merged_value(tmp_path):
    book = openpyxl.Workbook()
    rows = [["id", "Measured"], [None, "site", "high", "low"], ["a", "north", 120, 80]]
    for row in [*rows, ["b", None, "refused"], ["c", "south", 130, 85], ["d", None, 125, 70]]:
        book.active.append(row)
    for cells in ("A1:A2", "B1:D1", "B3:B4", "C4:D4", "B5:B900"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").to_dict(as_series=False) == {
        "id": ["a", "b", "c", "d"],
        "site": ["north", "north", "south", "south"],
        "high": ["120", "refused", "130", "125"],
        "low": ["80", "refused", "85", "70"],
    }


def test_merged_cells_of_an_open_document_do_too(tmp_path):
    merged = ods_cell("north", ' table:number-rows-spanned="2"')
    rows = ods_cell("id") + ods_cell("site"), ods_cell("a") + merged, ods_cell("b")
    write_ods(tmp_path / "book.ods", *(f"<table:table-row>{row}</table:table-row>" for row in rows))
    assert read_table(tmp_path / "book.ods")["site"].to_list() == ["north", "north"]


def test_a_formula_that_was_never_calculated_stops_unless_it_is_outside_the_records(tmp_path):
    path = tmp_path / "zero.xlsx"

    def save(result):
        with xlsxwriter.Workbook(path) as book:
            book.add_worksheet("about").write("A2", "=1+1")
            tab = book.add_worksheet("data")
            tab.write_row("A1", ["id", "bmi", "note"])
            tab.write_row("A2", ["a", 0, "x"])
            tab.write("A3", "b")
            tab.write_formula("B3", "=80/1.8^2", None, result)
            tab.write_row("A4", ["Total", "=SUM(B2:B3)"])
        return path

    with pytest.warns(AskwiseWarning, match="totals"):
        assert read(save(24.7)).frame["bmi"].to_list() == [0, 24.7]
        with pytest.raises(AskwiseError, match="no spreadsheet has calculated, in 'B3'"):
            read(save(0))
    with pytest.raises(AskwiseError, match="in 'B4'"):
        read(workbook(tmp_path, data=[*TABLE, ["c", "=20+7"]]))


def test_inconsistent_timestamps_in_the_archive_do_no_harm(tmp_path):
    with (
        zipfile.ZipFile(workbook(tmp_path, data=TABLE)) as sound,
        zipfile.ZipFile(tmp_path / "odd.xlsx", "w") as odd,
    ):
        for name in sound.namelist():
            member = zipfile.ZipInfo(name)
            member.extra = struct.pack("<HHBII", 0x5455, 9, 7, 1, 1)  # two times of a stated three
            odd.writestr(member, sound.read(name))
    assert read(tmp_path / "odd.xlsx").frame.rows() == [("a", 30), ("b", 41)]


def test_the_public_sample_with_notes_around_its_tables(real_data):
    for sheet in ("arts", "other"):
        with pytest.warns(AskwiseWarning, match="row 16"):
            table = read(real_data / "formats" / "notes_around_table.xlsx", sheet=sheet)
        assert (table.frame.shape, table.frame["Age"].dtype) == ((10, 6), pl.Int64)


def with_per_cents(path, cells, form="0%"):
    """A workbook in which each float is shown as a percentage."""
    with xlsxwriter.Workbook(path) as book:
        tab, style = book.add_worksheet(), book.add_format({"num_format": form})
        tab.write_row(1, 1, ["id", "x"])
        for row, cell in enumerate(cells, start=2):
            tab.write(row, 1, f"p{row}")
            tab.write(row, 2, cell, style if isinstance(cell, float) else None)
    return path


@pytest.mark.parametrize("form", ["0%", "0.0 %"])
def test_a_percentage_among_plain_numbers_keeps_its_sign(tmp_path, form):
    table = read(with_per_cents(tmp_path / "t.xlsx", [40, 0.7, 90], form))
    with pytest.raises(AskwiseError, match="'70%' is written unlike"):
        Encoder.fit(table).transform(table)


def test_a_column_of_percentages_is_numbers_unless_it_is_known_to_hold_larger_ones(tmp_path):
    table = read(with_per_cents(tmp_path / "t.xlsx", [0.7, 2.5]))
    assert table.with_per_cent_signs("x", [0.4, 3.1]).frame["x"].to_list() == [0.7, 2.5]
    assert table.with_per_cent_signs("x", [40, 90]).frame["x"].to_list() == ["70%", "250%"]
