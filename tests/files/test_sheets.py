import csv
import shutil
import subprocess
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import openpyxl
import polars as pl
import pytest

from askwise.files import Question, Sheet, read_table, write_sheet

TOWNS = tuple(f"Town number {i}" for i in range(40))
SHEET = Sheet(
    cells=pl.DataFrame(
        {
            "id": ["007", "7", "1234567890123456789"],
            "check": ["kxb", "mdt", "qrw"],
            "name": ["=1+1", "Zoë", "@SUM(A1)"],
            "status": [None, None, "reserve"],
            "weight": ["12.5", None, None],
            "town": [None, "Town number 3", None],
        }
    ),
    id_column="id",
    status_column="status",
    questions=(
        Question(
            "weight",
            "numeric",
            note="In kg",
            limits=(0, 300),
            label="Body weight",
            missing=("-99",),
        ),
        Question("town", "text", TOWNS),
    ),
    status_words={"no answer": "Nobody picked up."},
    cell_words={"refused": "They would not say."},
    title="Round 1",
)


@pytest.fixture(scope="module")
def form(tmp_path_factory):
    path = tmp_path_factory.mktemp("form") / "round1.xlsx"
    write_sheet(SHEET, path)
    return path


@pytest.mark.parametrize("extension", [".xlsx", ".csv", ".tsv"])
def test_an_untouched_sheet_reads_back_as_written(tmp_path, extension):
    write_sheet(SHEET, tmp_path / f"round1{extension}")
    assert read_table(tmp_path / f"round1{extension}").equals(SHEET.cells)


def test_only_questions_are_highlighted_and_ids_stay_text(form):
    tab = openpyxl.load_workbook(form).active
    cells = [cell for row in tab.iter_rows(min_row=2) for cell in row]
    assert [cell.coordinate for cell in cells if cell.fill.fill_type] == ["F2", "E3", "E4", "F4"]
    assert tab["E3"].fill.fgColor != tab["E4"].fill.fgColor
    assert {(cell.data_type, cell.number_format) for cell in tab["A"][1:]} == {("s", "@")}
    assert (tab["C2"].data_type, tab["E2"].value) == ("s", 12.5)


def test_a_long_drop_down_comes_from_a_hidden_tab_and_forbids_nothing(form):
    book = openpyxl.load_workbook(form)
    (rule,) = (r for r in book.active.data_validations.dataValidation if "F2" in r.sqref)
    name, cells = rule.formula1.split("!")
    assert book[name].sheet_state == "hidden"
    assert [cell.value for (cell,) in book[name][cells]] == [*TOWNS, "refused"]
    assert not rule.showErrorMessage


def test_the_second_tab_explains_the_words_and_the_questions(form):
    entries = dict(openpyxl.load_workbook(form).worksheets[1].values)
    assert entries["refused"] == "They would not say."
    assert entries["no answer"] == "Nobody picked up."
    assert entries["weight"] == "Body weight. In kg. A number, at least 0, at most 300."


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_saves_it_unchanged(form, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path, form]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    assert read_table(tmp_path / form.name).equals(SHEET.cells)


def test_limits_are_enforced_on_numbers_but_not_on_words_or_missing_codes(form):
    rules = openpyxl.load_workbook(form).active.data_validations.dataValidation
    (rule,) = (rule for rule in rules if "E2" in rule.sqref)
    assert rule.formula1 == "OR(ISTEXT(E2),AND(E2>=0,E2<=300),E2=-99)"
    assert rule.showErrorMessage


def test_a_label_in_the_heading_does_not_change_the_name_even_after_saving_as_csv(form, tmp_path):
    rows = list(openpyxl.load_workbook(form).active.values)
    assert rows[0][4] == "weight\n» Body weight"
    with (tmp_path / "saved.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(rows)
    assert read_table(tmp_path / "saved.csv").equals(SHEET.cells)


@pytest.mark.parametrize("odd", ["a\x0bb", "a\x00b\x1f", "<r>\x01", "a\ufffeb", "😀" * 200])
def test_any_character_gives_valid_xml(tmp_path, odd):
    question = Question(odd, "text", (odd,), note=odd + "\ud800", label=odd)
    cells = SHEET.cells.with_columns(pl.Series(odd, [odd, None, None]))
    sheet = replace(SHEET, cells=cells, questions=(question,), title=odd, cell_words={odd: odd})
    write_sheet(sheet, tmp_path / "odd.xlsx")
    with zipfile.ZipFile(tmp_path / "odd.xlsx") as archive:
        parts = [ElementTree.fromstring(archive.read(name)) for name in archive.namelist()]
    prompts = [
        rule.get("prompt") for part in parts for rule in part.iterfind(".//{*}dataValidation")
    ]
    assert [len(prompt.encode("utf-16-le")) <= 2 * 255 for prompt in prompts] == [True, True]
    assert read_table(tmp_path / "odd.xlsx").equals(cells)
