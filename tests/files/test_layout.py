"""Rows that are no records, and columns that are no features."""

import pytest

from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import delimited, read, read_batches, read_table

HEAD = "id,age,weight,outcome\n"
BODY = "P1,41,70.5,well\nP2,57,,ill\nP3,63,81,well\nP4,38,66,ill\n"
NAMED = "Ann Lee,41,70.5,well\nBo Kim,57,,ill\nCy,63,81,well\nDi Roy,38,66,ill\n"
NUMBERED = BODY.replace("P", "")


def saved(folder, text):
    (folder / "t.csv").write_text(text)
    return folder / "t.csv"


@pytest.mark.parametrize("body", [BODY, NAMED, NUMBERED])
@pytest.mark.parametrize(
    "notes",
    [
        "Notes:,ages at entry,,checked\n",
        ",,,\nSource: the registry,,,\n,years at entry,,\n",
        "Total,199,217.5,\n",
        "Exported:,2024-03-01,,\n",
        ",,two were weighed twice,\n",
    ],
)
def test_notes_under_a_table_are_left_out(tmp_path, body, notes):
    clean = read_table(saved(tmp_path, HEAD + body))
    with pytest.warns(AskwiseWarning, match="holds totals or notes"):
        assert read_table(saved(tmp_path, HEAD + body + notes)).equals(clean)


@pytest.mark.parametrize("notes", ["Mean,49.75,72.5,\nSD,12.1,7.7,\n", HEAD, "* see protocol,,,\n"])
def test_a_word_in_place_of_an_id_shows_a_row_that_is_no_record(tmp_path, notes):
    with pytest.warns(AskwiseWarning, match="line 6 holds totals or notes"):
        assert read_table(saved(tmp_path, HEAD + BODY + notes)).height == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("body", "record"),
    [
        (BODY, "P5,refused,not measured,dead\n"),
        (BODY, "P5,,,\n"),
        (BODY, "control,,,well\n"),
        (BODY, "extra,,,dead\n"),
        (NAMED, "Ed Fox,refused,hemolyzed,\n"),
        (NAMED, "Ed Fox,,,\n"),
        (NUMBERED, "5,refused,QNS,\n"),
    ],
)
def test_a_record_with_words_for_answers_is_kept_at_either_end(tmp_path, body, record):
    assert read_table(saved(tmp_path, HEAD + body + record)).height == 5
    assert read_table(saved(tmp_path, HEAD + record + body)).height == 5


def test_notes_that_start_a_batch_are_found(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", len(BODY) - 1)
    with pytest.warns(AskwiseWarning, match="line 6"):
        batches = list(read_batches(saved(tmp_path, HEAD + BODY + ",ages at entry,,\n")))
    assert sum(batch.frame.height for batch in batches) == 4


def test_a_survey_exports_rows_of_questions_become_labels(tmp_path):
    text = (
        "StartDate,Progress,ResponseId,Q1,Q2\n"
        "Start Date,Progress,Response ID,How old are you?,Would you buy it again?\n"
        + ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(5))
        + "\n2024-03-01 08:28:09,100,R_2Ya,41,Yes\n2024-03-01 08:28:09,100,R_bQx,57,No\n"
    )
    with pytest.warns(AskwiseWarning, match="Line [23] .* labels"):
        table = read(saved(tmp_path, text))
    assert (table.frame["Q2"].to_list(), table.lines.tolist()) == (["Yes", "No"], [4, 5])
    assert table.codebook["Q1"].label == "How old are you?"


def test_a_row_of_units_goes_to_the_codebook(tmp_path):
    with pytest.warns(AskwiseWarning, match="units"):
        codebook = read(saved(tmp_path, HEAD + ",years,kg,\n" + BODY)).codebook
    assert [codebook[name].unit for name in ("id", "age", "weight")] == ["", "years", "kg"]


@pytest.mark.parametrize(
    "text",
    [
        '"age" "town"\n"3" 41 "St Gallen"\n"1" NA "Bern"\n',
        '"age","town"\n"3",41,"St Gallen"\n"1",NA,"Bern"\n',
        "age\ttown\n3\t41\tSt Gallen\n1\tNA\tBern\n",
        ",age,town\n3,41,St Gallen\n1,NA,Bern\n",
    ],
)
def test_the_row_names_of_r_and_pandas_are_no_feature(tmp_path, text):
    table = read(saved(tmp_path, text))
    assert table.frame.columns == ["column_1", "age", "town"]
    assert table.frame.rows() == [("3", "41", "St Gallen"), ("1", "NA", "Bern")]
    assert table.codebook["column_1"].role == "identifier"


def test_unquoted_decimal_commas_are_not_taken_for_row_names(tmp_path):
    with pytest.raises(AskwiseError, match="line 2 has 3"):
        read(saved(tmp_path, "id,weight\n1,70,5\n2,81,2\n"))


@pytest.mark.parametrize("row", [",-,-,", "--,---,------,-------", ",,kg,"])
def test_dashes_or_a_single_unit_under_the_names_are_no_record(tmp_path, row):
    with pytest.warns(AskwiseWarning, match="Line 2"):
        assert read_table(saved(tmp_path, f"{HEAD}{row}\n{BODY}")).height == 4


@pytest.mark.parametrize("rows", [8, 300])
@pytest.mark.parametrize("word", ["Summe", "All sites", ""])
def test_sums_show_a_total_in_any_language(tmp_path, word, rows):
    body = "".join(f"P{n},{40 + n % 9},70,well\n" for n in range(rows))
    total = f"{word},{sum(40 + n % 9 for n in range(rows))},{70 * rows},\n"
    with pytest.warns(AskwiseWarning, match="holds totals or notes"):
        assert read_table(saved(tmp_path, HEAD + body + total)).height == rows
    assert read_table(saved(tmp_path, HEAD + body + f"{word},44,70,\n")).height == rows + 1


def test_rs_table_without_quotes(tmp_path):
    text = "age outcome\n1 41 well\n2 57 ill\n3 63 well\n"
    assert read_table(saved(tmp_path, text))["age"].to_list() == ["41", "57", "63"]
    with pytest.raises(AskwiseError, match="row name"):
        read_table(saved(tmp_path, text.replace(" ", ",")))


def test_a_record_of_words_above_a_total_is_kept(tmp_path):
    with pytest.warns(AskwiseWarning, match="line 7 holds totals"):
        table = read_table(saved(tmp_path, HEAD + NAMED + "Ed Fox,,,dead\nTotal,199,217.5,\n"))
    assert table["id"][-1] == "Ed Fox"
