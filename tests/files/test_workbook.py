import datetime

import openpyxl
import pytest

from askwise.errors import AskwiseError
from askwise.files import read_located, read_table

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
