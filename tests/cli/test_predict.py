import io
import shlex

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from askwise import read_table, save_model, write_table
from askwise.serving import score
from tests.weather import blanked, weather, weather_model

NEW = weather(30, seed=1)
HEADER = "station,temp,feels,wind,sky\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(weather_model(), "day.model")
    write_table(NEW, "new.csv")
    return tmp_path


@pytest.fixture
def predict(run, folder):
    """Print the predictions for a file with this text."""

    def predict(text, *options, encoding="utf-8"):
        (folder / "typed.csv").write_text(text, encoding)
        return run("predict", "day.model", "typed.csv", "-o", "-", *options)

    return predict


def printed(result):
    assert result.code == 0, result.err
    return pl.read_csv(io.StringIO(result.out), schema_overrides={"station": pl.String})


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "xlsx", "parquet"])
def test_every_format_gives_the_predictions_that_python_does(run, extension):
    write_table(NEW, f"in.{extension}")
    result = run("predict", "day.model", f"in.{extension}", "-o", f"out.{extension}", "--json")
    expected = score(weather_model(), NEW)
    written = read_table(f"out.{extension}").drop("all_blank")
    assert_frame_equal(written.cast(dict(expected[:, :-1].schema)), expected[:, :-1])
    assert result.json["records"] == 30
    assert result.json["predicted"]["hot"] == (expected["prediction"] == "hot").sum()


def test_printing_leaves_standard_output_to_the_table(run):
    result = run("predict", "day.model", "new.csv", "-o", "-")
    assert printed(result).height == 30
    assert "Predicted 30 records" in result.err
    assert "Next" in result.err


def test_a_blank_is_unknown_and_an_all_blank_record_gets_the_class_shares(predict):
    result = predict(HEADER + "a,0,,5,red\nb,,,5,red\nc,,,,\n")
    scored, share = printed(result), (weather()["day"] == "hot").mean()
    zero, blank, nothing = scored["probability_hot"]
    assert zero < 0.08
    assert blank == pytest.approx(share, abs=0.15)
    assert nothing == pytest.approx(share, abs=0.03)
    assert scored.select("missing_inputs", "all_blank").rows() == [(1, 0), (2, 0), (4, 1)]
    assert "Warning: No value is known in 1" in result.err


def test_an_empty_row_is_a_record_only_where_there_are_no_ids(predict):
    assert printed(predict(HEADER + "a,1,1,5,red\n,,,,\n,2,2,5,red\n")).height == 2
    scored = printed(predict("temp,feels,wind,sky\n1,1,5,red\n,,,\n"))
    assert scored["all_blank"].to_list() == [False, True]


def test_an_unseen_category_is_unknown_and_warned_of_once(predict):
    result = predict(HEADER + "a,9,9,5,teal\nb,9,9,5,\nc,9,9,5, Red\nd,9,9,5,red\ne,9,9,5,pink\n")
    teal, blank, spaced, red, _ = printed(result)["probability_hot"]
    assert (teal, spaced) == pytest.approx((blank, red))
    assert result.err.count("Warning") == 1


def test_columns_are_matched_by_name_and_an_absent_one_is_named(run, predict):
    text = NEW.select("wind", "day", "station", "feels", "temp").write_csv()
    refused = predict(text)
    assert (refused.code, refused.out) == (2, "")
    assert all(word in refused.err for word in ("typed.csv", "'sky'", "--blank-absent"))
    expected = score(weather_model(), blanked(NEW, "sky"))
    assert_frame_equal(printed(predict(text, "--blank-absent")), expected)


def test_ids_stay_as_they_were_read(run, folder):
    ids = ["007", "7", "0070", "7", "=1+1", "<script>"]
    write_table(NEW.head(6).with_columns(station=pl.Series(ids)), "ids.csv")
    assert run("predict", "day.model", "ids.csv", "-o", "out.csv").code == 0
    assert read_table("out.csv")["station"].to_list() == ids
    assert "\n=1+1" not in (folder / "out.csv").read_text()


def test_another_column_can_name_the_records(run):
    assert (
        printed(run("predict", "day.model", "new.csv", "-o", "-", "--id", "Day")).columns[0]
        == "day"
    )
    assert "'name'" in run("predict", "day.model", "new.csv", "-o", "-", "--id", "name").err


def test_a_file_from_another_spreadsheet_gives_the_same_predictions(predict):
    clean = predict(HEADER + "a,9.5,,5.25,red\nb,-3.5,2.5,1,blue\n")
    text = "Readings\n\nstation;Temp;Feels;Wind;Sky\na;9,5;n/a;5,25;RED\nb;-3,5;2,5;1;blue \n"
    assert_frame_equal(printed(predict(text, encoding="utf-16")), printed(clean))


@pytest.mark.parametrize("cell", ["inf", "1e999", "abc"])
def test_a_bad_cell_is_named_and_nothing_is_written(run, folder, cell):
    (folder / "bad.csv").write_text(HEADER + f"a,1,1,5,red\nb,1,1,{cell},red\n")
    result = run("predict", "day.model", "bad.csv", "-o", "out.csv")
    assert result.code == 2
    assert "bad.csv, line 3, column 'wind'" in result.err
    assert {path.name for path in folder.iterdir()} == {"bad.csv", "day.model", "new.csv"}


def test_a_code_for_a_gap_can_be_declared_late(predict):
    coded = predict(HEADER + "a,-999,3,abc,red\n", "--missing", "temp=-999", "--missing", "abc")
    assert_frame_equal(printed(coded), printed(predict(HEADER + "a,,3,,red\n")))


def test_a_table_without_records_gives_a_header(predict):
    assert printed(predict(HEADER, "--reasons")).shape == (0, 12)


def test_threshold_and_reasons(run):
    options = "--threshold", 0, "--positive", "mild", "--reasons"
    scored = printed(run("predict", "day.model", "new.csv", "-o", "-", *options))
    assert set(scored["prediction"]) == {"mild"}
    assert scored["reason_1"].mode().to_list() == ["temp"]


def test_no_file_is_replaced_unasked_and_no_input_ever(run, folder):
    (folder / "out.csv").write_text("mine")
    assert "--force" in run("predict", "day.model", "new.csv", "-o", "out.csv").err
    assert (folder / "out.csv").read_text() == "mine"
    assert run("predict", "day.model", "new.csv", "-o", "out.csv", "--force").code == 0
    assert run("predict", "day.model", "new.csv", "-o", "new.csv", "--force").code == 2


def test_a_folder_of_partitions_does_not_take_its_own_predictions_in(run, folder):
    NEW.write_parquet("parts", partition_by="sky")
    assert run("predict", "day.model", "parts", "-o", "out.parquet", "--json").json["records"] == 30
    assert "partition" in run("predict", "day.model", "parts", "-o", "parts/out.parquet").err


def test_arguments_in_the_wrong_order_are_a_plain_error(run):
    result = run("predict", "new.csv", "day.model", "-o", "out.csv")
    assert result.code == 2
    assert "not an askwise model" in result.err


def test_the_next_commands_run_as_they_are_printed(predict, run):
    result = predict("station,temp,wind,sky\n007,ERR,3,\n", "--blank-absent", "--missing", "ERR")
    for _ in ("suggest", "predict"):
        command = (result.out + result.err).rpartition(": askwise")[2].splitlines()[0]
        result = run(*shlex.split(command))
        assert result.code == 0, result.err
