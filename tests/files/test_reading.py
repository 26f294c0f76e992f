import csv
import gzip
import io
import warnings

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import delimited, read_batches, read_located, read_table

ROWS = [
    ("id", "weight", "height", "town"),
    ("007", "70.5", "180", "Zürich"),
    ("7", None, "165", "NA"),
    ("A3", "81", None, "Saint-Étienne"),
]
CLEAN = "".join(",".join(cell or "" for cell in row) + "\n" for row in ROWS)
HEAD, _, BODY = CLEAN.partition("\n")


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved


def contents(frame):
    return [tuple(frame.columns), *frame.rows()]


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("NA\n", "NA\r"),
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last newline": CLEAN.rstrip(),
    "title": "Visits, March\n\n" + CLEAN,
    "padded title": "Visits,,,\nExported:,2024-03-01,,\n,,,\n" + CLEAN,
    "group headings": "Who,Measured,,Where\n" + CLEAN,
    "empty rows": f"\n{HEAD}\n,,,\n\n{BODY} \n,,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after each record": f"{HEAD}\n" + BODY.replace("\n", ",\n"),
    "separator after the header": f"{HEAD},\n{BODY}",
    "space after separators": CLEAN.replace(",", ", "),
    "spaces around names": HEAD.replace("weight", " weight ") + "\n" + BODY,
    "all quoted": "".join(",".join(f'"{c or ""}"' for c in row) + "\n" for row in ROWS),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved, content):
    assert contents(read_table(saved(content))) == ROWS


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CLEAN.encode("cp1252"), "cp1252"),
        (CLEAN + "Total,151.5,345,\n", "line 5 holds totals"),
        (f"{HEAD}\n,kg,cm,\n{BODY}", "Line 2 .* units"),
    ],
)
def test_what_was_assumed_or_left_out_is_said(saved, content, warning):
    with pytest.warns(AskwiseWarning, match=warning):
        assert contents(read_table(saved(content))) == ROWS


def test_units_are_found_above_numbered_records(saved):
    with pytest.warns(AskwiseWarning, match="Line 2 .* units"):
        frame = read_table(saved("n,weight,height\n-,kg,cm\n1,70,180\n2,61,165\n3,82,171\n"))
    assert frame["n"].to_list() == ["1", "2", "3"]


@pytest.mark.parametrize("rows", ["total,50\npartial,61\ntotal,\n", "none,5\npartial,6\ntotal,7\n"])
def test_total_can_be_a_value_like_any_other(saved, rows):
    assert read_table(saved("surgery,age\n" + rows)).height == 3


@pytest.mark.parametrize("text", ["\u22121.5", "Ñ", "25 °C ±2", "✓"])
def test_symbols_do_not_make_utf8_look_like_something_else(saved, text):
    assert read_table(saved("a,b\n" + f"x,{text}\n" * 3))["b"].to_list() == [text] * 3


def test_the_first_accent_may_come_megabytes_into_the_file(saved):
    content = "id,town\n" + "".join(f"{i},{'Bern' * 50}\n" for i in range(8000)) + "x,Genève\n"
    with pytest.warns(AskwiseWarning, match="cp1252"):
        assert read_table(saved(content.encode("cp1252")))[-1, "town"] == "Genève"


@pytest.mark.filterwarnings("ignore:.*cp1252")
def test_another_encoding_can_be_named(saved):
    path = saved("id,town\n1,Łódź\n".encode("utf-16-le"))
    with pytest.raises(AskwiseError, match="encoding='utf-16-le'"):
        read_table(path)
    assert read_table(path, encoding="UTF-16-LE").row(0) == ("1", "Łódź")
    with pytest.raises(AskwiseError, match="no text encoding named 'base64'"):
        read_table(path, encoding="base64")


@pytest.mark.parametrize("rows", ["1001,5,?,2\n1002,3,4,4\n", "39,clerk,low\n50,clerk,high\n"])
def test_a_file_without_names_loses_no_row(saved, rows):
    with pytest.warns(AskwiseWarning, match="header_row=1"):
        frame = read_table(saved(rows))
    assert (frame.columns[0], frame.height) == ("column_1", 2)


def test_a_record_of_mostly_gaps_is_not_taken_for_a_title(saved):
    with pytest.warns(AskwiseWarning, match="no column names"):
        assert read_table(saved("Title\n5,,,,,1\n7,2,9,4,3,0\n8,2,9,5,3,1\n")).height == 3


@pytest.mark.parametrize("names", ["0,1,2", "id,2019,2020", "450.5,451.5,grade"])
def test_names_may_be_numbers(saved, names):
    assert read_table(saved(f"{names}\n0,1,2\n1,0,2\n")).columns == names.split(",")


def test_header_row_settles_where_the_names_are(saved):
    path = saved("yes,no\nleft,right\nup,down\n")
    assert read_table(path, header_row=0).height == 3
    assert contents(read_table(path, header_row=2)) == [("left", "right"), ("up", "down")]


def test_a_column_with_values_but_no_name_is_kept(saved):
    assert read_table(saved(",make,gear\nA,x,y\nB,z,w\n")).columns == ["column_1", "make", "gear"]
    assert read_table(saved("a,,c\n1,2,3\n4,5,6\n")).columns == ["a", "column_2", "c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,a\n1,2,3\n", "more than one column named 'a'"),
        (
            "a,b,c\n1,2,3\n4,5\n6,7,8\n9,1,2,3\n1,2,3\n",
            "needs 3 cells, but line 3 has 2, line 5 has 4",
        ),
        ("a,b,c\n1,2,3\n4,,5,\n6,7,8\n", "line 3 has 4"),
        ("a,b\n1,x\n2,y\n3,one,two,three,four\n", "needs 2 cells, but line 4 has 5"),
        ("a,b\n1,x\n2,y\nz,one,two,three,four\n", "needs 2 cells, but line 4 has 5"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote"),
        # With the time in its header, the test's name would differ between pytest's workers.
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        (gzip.compress(b"X\n\0\0\0\3\0\4", mtime=0), "is an R data file"),
        (b"SQLite format 3\0", "is an SQLite database"),
        (bytes(range(256)) + bytes(2), "is a binary file"),
        (b"PK\x03\x04 cut short", "not a workbook"),
        (b"PAR1\x15 cut short PAR1", "damaged Parquet"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(AskwiseError, match=message):
        read_table(saved(content))


def test_an_absent_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(AskwiseError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(AskwiseError, match="not a plain file"):
        read_table(tmp_path)


def test_rows_know_their_line_in_the_file(saved):
    table = read_located(saved('Title\n\nid,note,n\na,"two\nlines",1\n\nb,x,2\n'))
    assert table.lines.tolist() == [4, 7]
    assert table.place(1).endswith("table.csv, line 7")


def test_batches_add_up_to_the_table(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 20)
    path = saved("id,note\n" + "".join(f'r{i},"a{chr(10) * (i % 3)}b"\n' for i in range(30)))
    batches = list(read_batches(path))
    assert len(batches) > 5
    assert pl.concat(batch.frame for batch in batches).equals(pl.read_csv(path))
    assert batches[-1].lines[-1] == 59


def test_empty_records_can_be_kept(saved):
    (batch,) = read_batches(saved("a,b\n1,2\n,\n\n3,4\n"), keep_empty=True)
    assert batch.frame["a"].to_list() == ["1", None, "3"]


def test_text_that_begins_like_a_compressed_stream_is_text(saved):
    assert read_table(saved("term,power\nx^2,2\n")).row(0) == ("x^2", "2")


def test_a_header_alone_is_one_empty_batch(saved):
    (batch,) = read_batches(saved("a,b\n"))
    assert contents(batch.frame) == [("a", "b")]


def unquoted(rows):
    """Parsers differ on whether a stray quote after a closing one is kept."""
    return [[(cell or "").replace('"', "") for cell in row] for row in rows]


@settings(max_examples=80)
@given(
    lines=st.lists(
        st.lists(st.text('ab "', max_size=4), min_size=2, max_size=4).map(",".join), max_size=4
    ),
    block=st.integers(1, 40),
)
def test_any_lines_are_read_as_the_csv_module_reads_them_or_refused(tmp_path_factory, lines, block):
    text = "sep=,\nx,y,z\n" + "1,2,3\n" * 9 + "".join(line + "\n" for line in lines)
    text += "1,2,3\n"  # so that no line is a note under the table
    path = tmp_path_factory.getbasetemp() / "lines.csv"
    path.write_text(text)
    *rows, end = csv.reader(io.StringIO(text + "END"))
    rows = [row for row in rows[2:] if "".join(row).strip()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        if end == ["END"] and all(len(row) == 3 for row in rows):
            assert unquoted(read_table(path).rows()) == unquoted(rows)
        else:
            with pytest.raises(AskwiseError, match="line"):
                read_table(path)


def test_the_raw_files_load(real_data):
    raw = real_data / "raw"
    assert read_table(raw / "bank.csv").shape == (4521, 17)
    assert read_table(raw / "Dry_Bean_Dataset.xlsx").shape == (13611, 17)
    with warnings.catch_warnings(action="ignore"):
        assert read_table(raw / "breast-cancer-wisconsin.data").shape == (699, 11)
    with pytest.raises(AskwiseError, match="line 215 has 26, line 218 has 26, line 515 has 26"):
        read_table(raw / "chronic_kidney_disease_full.arff")


def test_blank_lines_stay_on_the_quick_path_and_keep_their_numbers(saved, monkeypatch):
    monkeypatch.delattr(delimited, "_parse_carefully")
    table = read_located(saved(CLEAN.replace("\n", "\r\r\n")))
    assert (contents(table.frame), table.lines.tolist()) == (ROWS, [3, 5, 7])


def test_a_blank_line_inside_a_cell_is_kept(saved):
    table = read_table(saved('id,note\n1,"a\n\nb"\n\n2,c\n'))
    assert table.rows() == [("1", "a\n\nb"), ("2", "c")]
