import datetime

import pandas as pd
import polars as pl
import pyreadstat
import pytest

from askwise.data import Codebook, Variable
from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import CsvStyle, read, read_batches, read_table, readstat, write_table

DAY = datetime.date(2024, 3, 31)
STUDY = pl.DataFrame(
    {
        "id": ["007", "008", "009", "010"],
        "sex": [1.0, 2.0, 9.0, None],
        "pain": [1.0, 4.0, 10.0, 97.0],
        "ratio": [2.483, None, -99.0, 1.125],
        "seen": [DAY, None, DAY, DAY],
    }
)


@pytest.fixture
def sav(tmp_path):
    pyreadstat.write_sav(
        STUDY,
        tmp_path / "study.sav",
        column_labels={"sex": "Sex at birth", "ratio": "Größe"},
        variable_value_labels={
            "sex": {1: "Male", 2: "Female", 9: "Refused"},
            "pain": {1: "None", 10: "Worst"},
        },
        missing_ranges={"sex": [9], "pain": [{"lo": 97, "hi": 99}], "ratio": [-99]},
    )
    return tmp_path / "study.sav"


def test_an_spss_file_gives_raw_codes_and_its_codebook(sav):
    table = read(sav.rename(sav.with_suffix(".dat")))
    assert table.frame.rows() == STUDY.rows()
    choices = {"1": "Male", "2": "Female", "9": "Refused"}
    assert table.codebook["sex"] == Variable("Sex at birth", "", "text", choices, ("9",))
    pain = table.codebook["pain"]
    assert (pain.kind, pain.missing_ranges) == (None, ((97, 99),))
    assert table.codebook["ratio"] == Variable("Größe", missing=("-99",))


def test_an_spss_file_is_written_as_it_was_read(sav, tmp_path):
    table = read(sav)
    write_table(table.frame, tmp_path / "again.sav", codebook=table.codebook)
    (first, meta), (again, meta_again) = (
        pyreadstat.read_sav(path, user_missing=True) for path in (sav, tmp_path / "again.sav")
    )
    pd.testing.assert_frame_equal(again, first)
    for field in ("column_labels", "variable_value_labels", "missing_ranges"):
        assert getattr(meta_again, field) == getattr(meta, field)


def test_declared_codes_are_missing_in_stata_too_and_keep_their_labels(sav, tmp_path):
    table = read(sav)
    write_table(table.frame, tmp_path / "study.dta", codebook=table.codebook)
    frame = pd.read_stata(tmp_path / "study.dta", convert_categoricals=False)
    assert frame[["sex", "pain", "ratio"]].count().tolist() == [2, 3, 2]
    again = read(tmp_path / "study.dta")
    assert again.codebook["sex"].choices == {"1": "Male", "2": "Female", ".a": "Refused"}
    assert (again.codebook["sex"].missing, again.codebook["sex"].kind) == ((".a",), "text")
    assert again.frame["ratio"].to_list() == ["2.483", None, ".a", "1.125"]
    assert again.numbers["ratio"].to_list() == [2.483, None, None, 1.125]
    write_table(again.frame, tmp_path / "again.dta", codebook=again.codebook)
    assert read(tmp_path / "again.dta").codebook == again.codebook
    assert read_table(tmp_path / "again.dta").equals(again.frame)


@pytest.mark.parametrize("extension", [".sav", ".dta"])
def test_text_is_written_as_the_numbers_dates_and_codes_that_it_holds(tmp_path, extension):
    text = {
        "zip": ["02139", "10115"],
        "digits": ["12345678901234567", "1"],
        "weight": ["70,5", "NA"],
        "thousands": ["1.250", "7"],
        "crp": ["<0,5", "3"],
        "seen": ["2024-03-31", None],
        "sex": ["Female", "1"],
        "pets": ["none", "2"],
    }
    codebook = Codebook({"sex": Variable("Sex", kind="text", choices={"1": "Male", "2": "Female"})})
    codebook = Codebook({**codebook.variables, "pets": Variable(kind="text")})
    write_table(pl.DataFrame(text), tmp_path / f"t{extension}", CsvStyle(";", ","), codebook)
    table = read(tmp_path / f"t{extension}")
    typed = {"weight": [70.5, None], "seen": [DAY, None], "sex": [2, 1]}
    assert table.frame.to_dict(as_series=False) == text | typed
    assert table.codebook["sex"] == codebook["sex"]


@pytest.mark.parametrize("extension", [".sav", ".dta"])
def test_names_that_the_format_forbids_become_labels(tmp_path, extension):
    names = ["body weight", "Body-Weight", "2nd", "with", "HbA1c≥7", "x" * 70]
    with pytest.warns(AskwiseWarning, match="body weight to body_weight"):
        write_table(pl.DataFrame({name: [1] for name in names}), tmp_path / f"t{extension}")
    table = read(tmp_path / f"t{extension}")
    assert [table.codebook[name].label for name in table.frame.columns] == names


@pytest.mark.parametrize("extension", [".sav", ".dta", ".xpt"])
def test_blocks_add_up_to_the_table(tmp_path, monkeypatch, extension):
    frame, path = (
        pl.DataFrame({"n": [1.0, 2, 3, 4, 5.5, None], "k": range(6)}),
        tmp_path / f"t{extension}",
    )
    getattr(pyreadstat, f"write_{extension[1:].replace('xpt', 'xport')}")(frame, path)
    monkeypatch.setattr(readstat, "BLOCK_CELLS", 4)
    assert read_table(path).rows() == frame.rows()
    assert [batch.lines.tolist() for batch in read_batches(path)][:3] == [[1, 2], [3, 4], [5, 6]]


def test_single_precision_numbers_read_as_they_were_typed(tmp_path):
    pd.DataFrame({"x": [1.1, 70.3]}, dtype="float32").to_stata(
        tmp_path / "t.dta", write_index=False
    )
    assert read_table(tmp_path / "t.dta")["x"].to_list() == [1.1, 70.3]


def test_a_file_cut_short_is_called_damaged(sav):
    sav.write_bytes(sav.read_bytes()[:-30])
    with pytest.raises(AskwiseError, match="damaged, or is no SPSS file"):
        read(sav)


def test_the_public_samples_agree(real_data):
    folder = real_data / "formats" / "readstat"
    expected = read_table(folder / "sample.sav").rows()
    for extension in ("zsav", "dta", "sas7bdat", "xpt"):
        assert read_table(folder / f"sample.{extension}").rows() == expected


@pytest.mark.parametrize("extension", [".sav", ".dta"])
def test_no_missing_code_is_written_as_a_value_however_many_there_are(tmp_path, extension):
    codes = ("-1", "-2", "-3", "-4", "UNK")
    frame = pl.DataFrame({"n": ["7", *codes], "word": ["seven", *codes]})
    codebook = Codebook(dict.fromkeys(frame.columns, Variable(missing=codes)))
    write_table(frame, tmp_path / f"t{extension}", codebook=codebook)
    again = getattr(pyreadstat, f"read_{extension[1:]}")(tmp_path / f"t{extension}")[0]
    assert again["n"].dropna().tolist() == [7]
    assert [word for word in again["word"].dropna() if word] == ["seven"]


def test_times_of_day_go_back_as_times(tmp_path):
    write_table(pl.DataFrame({"id": [1, 2], "at": ["23:10:10", None]}), tmp_path / "t.sav")
    cells, _ = pyreadstat.read_sav(tmp_path / "t.sav", output_format="dict")
    assert [cell and cell.hour for cell in cells["at"]] == [23, None]
