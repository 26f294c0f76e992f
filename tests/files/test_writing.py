import csv
import datetime
import io
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askwise.errors import AskwiseError
from askwise.files import (
    TABLE_FORMATS,
    CsvStyle,
    check_output,
    read_table,
    replacing,
    write_batches,
    write_table,
)

TEXT_FORMATS = [each for each in TABLE_FORMATS if each not in (".sav", ".dta")]
FORMULAS = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =cmd|x", "\t=1"]
AWKWARD = [*FORMULAS, "'=1+1", "{=1}", "<script>", "<r>x</r>", "_x000D_", "007", "1.50", "?", "NA"]
CELLS = st.none() | st.sampled_from(AWKWARD) | st.text("'=-+@01.,; \"\\\n\té%", min_size=1)


@pytest.mark.parametrize("extension", TEXT_FORMATS)
@settings(max_examples=15)
@given(cells=st.lists(CELLS, max_size=6))
def test_every_cell_comes_back_as_it_was_written(tmp_path_factory, extension, cells):
    frame = pl.DataFrame(
        {"id": [f"r{i}" for i in range(len(cells))], "=name": pl.Series(cells, dtype=pl.String)}
    )
    path = tmp_path_factory.getbasetemp() / f"cells{extension}"
    write_table(frame, path)
    assert read_table(path).to_dict(as_series=False) == frame.to_dict(as_series=False)


def test_csv_escapes_formulas_but_not_numbers_or_signs(tmp_path):
    harmless = ["-1.5", "-1,5", "-1e-07", "+44", "-", "+", "a=b"]
    write_table(pl.DataFrame({"=x": FORMULAS + harmless}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as stream:
        written = [row[0] for row in csv.reader(stream)]
    assert written == [f"'{text}" for text in ["=x", *FORMULAS]] + harmless


def test_excel_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    day = datetime.datetime(2024, 3, 31)
    columns = {
        "formula": ["=1+1", "https://example.org"],
        "id": ["7", "007"],
        "long": ["1234567890123456", "1"],
        "number": ["-1.5", "20"],
        "day": [day.date(), None],
    }
    write_table(pl.DataFrame(columns), tmp_path / "out.xlsx")
    row = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [cell.value for cell in row] == ["=1+1", "7", "1234567890123456", -1.5, day]
    assert [cell.data_type for cell in row] == ["s", "s", "s", "n", "d"]


@pytest.mark.parametrize("extension", [".csv", ".xlsx", ".arff"])
def test_types_that_only_parquet_has_are_spelled_out_or_refused(tmp_path, extension):
    path = tmp_path / f"out{extension}"
    wait = pl.Series("wait", [datetime.timedelta(days=2)])
    write_table(pl.DataFrame([pl.Series("kind", ["'=1+1"], pl.Categorical), wait]), path)
    assert read_table(path).row(0) == ("'=1+1", "P2D")
    with pytest.raises(AskwiseError, match=r"'tags'.*\.parquet"):
        write_table(pl.DataFrame({"tags": [["a"]]}), path)


def test_what_excel_would_cut_off_is_refused(tmp_path):
    for column in (["x" * 32_768], pl.repeat("x", 1_048_576, eager=True)):
        with pytest.raises(AskwiseError, match=r"Write a \.csv"):
            write_table(pl.DataFrame({"a": column}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", TEXT_FORMATS)
def test_batches_make_one_table_or_leave_the_old_file(tmp_path, extension):
    frame = pl.DataFrame({"id": list("abcdefghijkl"), "n": map(str, range(12))})
    path = tmp_path / f"out{extension}"
    write_batches(frame.iter_slices(1), path)

    def interrupted():
        yield frame.head(2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_batches(interrupted(), path)
    assert read_table(path).equals(frame)
    assert list(tmp_path.iterdir()) == [path]


def test_a_dash_prints_csv(capsys):
    write_table(pl.DataFrame({"a": [1, None], "b": ["=x", "y"]}), "-")
    assert capsys.readouterr().out == "a,b\n1,'=x\n,y\n"


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    private, link = tmp_path / "private.csv", tmp_path / "link.csv"
    private.touch(0o600)
    link.symlink_to(private)
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("name", "force", "message"),
    [
        ("old.csv", False, "force=True"),
        ("input.csv", True, "is an input"),
        ("folder.csv/../input.csv", True, "is an input"),
        ("folder.csv", True, "not a file"),
        ("absent/new.csv", True, "no folder"),
        ("new.doc", True, r"must end in one of \.csv"),
    ],
)
def test_an_output_that_should_not_be_written_is_refused(tmp_path, name, force, message):
    (tmp_path / "old.csv").touch()
    (tmp_path / "input.csv").touch()
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(AskwiseError, match=message):
        check_output(tmp_path / name, force=force, inputs=[tmp_path / "input.csv"], table=True)


def test_a_workbook_does_not_depend_on_the_clock(tmp_path):
    write_table(pl.DataFrame({"a": ["1"]}), tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as archive:
        assert b"2000-01-01" in archive.read("docProps/core.xml")
        assert {member.date_time[0] for member in archive.infolist()} == {1980}


def test_thousands_among_decimal_commas_do_not_become_excels_decimals(tmp_path):
    write_table(pl.DataFrame({"a": ["1.234", "999"]}), tmp_path / "t.xlsx", CsvStyle(";", ","))
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"].value == "1.234"


def test_csv_has_a_byte_order_mark_only_if_it_has_accents_however_late(tmp_path):
    plain, accented = pl.DataFrame({"town": ["Bern"]}), pl.DataFrame({"town": ["Genève"]})
    write_batches([plain, plain], tmp_path / "plain.csv")
    write_batches([plain, accented, plain], tmp_path / "accented.csv")
    assert (tmp_path / "plain.csv").read_bytes() == b"town\nBern\nBern\n"
    expected = "town\nBern\nGenève\nBern\n".encode("utf-8-sig")
    assert (tmp_path / "accented.csv").read_bytes() == expected


@pytest.mark.parametrize("name", ["ID", "ID number"])
def test_no_csv_file_starts_like_sylk(tmp_path, name):
    write_table(pl.DataFrame({name: ["a"], "n": [1]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == f'"{name}",n\na,1\n'


def test_printed_csv_is_utf8_on_a_legacy_console(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr("sys.stdout", console)
    write_table(pl.DataFrame({"HbA1c≥7": ["é"]}), "-")
    assert console.buffer.getvalue() == "HbA1c≥7\né\n".encode()


@pytest.mark.parametrize("refused", ["replace", "open"])
def test_a_file_that_excel_holds_open_is_left_as_it_is(tmp_path, monkeypatch, refused):
    def as_on_windows(*arguments):
        raise PermissionError(13, "The file is being used by another process")

    path = tmp_path / "round1.csv"
    path.write_text("old")
    with (
        monkeypatch.context() as patch,
        pytest.raises(AskwiseError, match="Close it and try again"),
    ):
        patch.setattr(type(path), refused, as_on_windows)
        check_output(path, force=True)
        write_table(pl.DataFrame({"a": [1]}), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("extension", [".csv", ".xlsx"])
def test_moments_are_written_as_spreadsheets_read_them(tmp_path, extension):
    frame = pl.DataFrame({"at": [datetime.datetime(2024, 3, 31, 8, 30)], "n": [1]})
    write_table(frame, tmp_path / f"t{extension}")
    assert read_table(tmp_path / f"t{extension}").row(0) == ("2024-03-31 08:30:00", "1")


def test_a_pandas_frame_is_written_too(tmp_path):
    write_table(pd.DataFrame({"x": [2.483, "<0.5", None], "n": [1, 2, 3]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "x,n\n2.483,1\n<0.5,2\n,3\n"
