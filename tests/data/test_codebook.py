import numpy as np
import polars as pl
import pytest

from askwise import AskwiseError, Schema, inspect_table
from askwise.data import Encoder, describe_table
from askwise.files import read
from askwise.notices import receiving
from askwise.serving import score, train

nan = np.nan
API_HEADER = (
    "field_name,form_name,field_type,field_label,select_choices_or_calculations,field_note,"
    "text_validation_type_or_show_slider_number,text_validation_min,text_validation_max,"
    "identifier,branching_logic"
)
DOWNLOAD_HEADER = (
    'Variable / Field Name,Form Name,Field Type,Field Label,"Choices, Calculations, OR Slider '
    'Labels",Field Note,Text Validation Type OR Show Slider Number,Text Validation Min,Text '
    "Validation Max,Identifier?,Branching Logic (Show field only if...)"
)
FIELDS = """
record,entry,text,Record,,,,,,,
name,entry,text,Name,,,,,,y,
sex,entry,radio,<b>Sex</b>,"0, Female | 1, Male, adult",,,,,,
births,entry,text,Births,,,integer,0,20,,[sex] = '0'
intro,entry,descriptive,Read this aloud,,,,,,,
race,lab,checkbox,Race,"1, Asian | -99, Not said",,,,,,
wblc,lab,text,White cells,,10^9/l,number,0,today,,
"""
EXPORT = """\
record,redcap_event_name,name,sex,births,entry_complete,race___1,race____99,wblc,lab_complete
1,base_arm_1,Ann,0,2,2,1,0,,0
1,later_arm_1,,,,,0,0,5.5,2
2,base_arm_1,Bo,1,,2,0,0,,0
3,base_arm_1,Cy,0,45,2,0,0,7.5,0
"""


@pytest.fixture(params=[API_HEADER, DOWNLOAD_HEADER], ids=["api", "download"])
def dictionary(request, tmp_path):
    (tmp_path / "dictionary.csv").write_text(request.param + FIELDS)
    return tmp_path / "dictionary.csv"


@pytest.fixture
def export(tmp_path):
    (tmp_path / "export.csv").write_text(EXPORT)
    return read(tmp_path / "export.csv")


def test_a_redcap_dictionary(dictionary):
    codebook = Schema.from_codebook(dictionary).codebook
    assert list(codebook.variables) == [
        "record",
        "name",
        "sex",
        "births",
        "race___1",
        "race____99",
        "wblc",
    ]
    assert (codebook.id_column, codebook["sex"].label) == ("record", "Sex")
    assert codebook["sex"].choices == {"0": "Female", "1": "Male, adult"}
    assert codebook["race____99"].label == "Race: Not said"
    assert (codebook["wblc"].unit, codebook["wblc"].low, codebook["wblc"].high) == (
        "10^9/l",
        0,
        None,
    )


@pytest.mark.filterwarnings("ignore:Values out of range")
def test_an_export_becomes_its_features(dictionary, export):
    table, schema = describe_table(export, Schema.from_codebook(dictionary, event="base"))
    encoder = Encoder.fit(table, schema)
    assert encoder.names == ["sex", "births", "race___1", "race____99", "wblc"]
    assert table.lines.tolist() == [2, 4, 5]
    # Record 2 never opened the lab form, and 45 births are out of range.
    np.testing.assert_array_equal(
        np.isnan(encoder.transform(table)), [[0, 0, 0, 0, 1], [0, 1, 1, 1, 1], [0, 1, 0, 0, 0]]
    )
    assert describe_table(export, schema)[1] == schema


def test_a_longitudinal_export_needs_an_event_or_a_group(dictionary, export):
    for schema in (None, Schema.from_codebook(dictionary)):
        with pytest.raises(AskwiseError, match=r"'base_arm_1', 'later_arm_1'.*event="):
            describe_table(export, schema)
    with pytest.raises(AskwiseError, match="no event 'final'"):
        describe_table(export, Schema.from_codebook(dictionary, event="final"))
    assert describe_table(export, group="record")[0].frame.height == 4


def test_forms_that_an_event_lacks_are_left_out(dictionary, export):
    with receiving((notices := []).append):
        table, schema = describe_table(export, Schema.from_codebook(dictionary, "later_arm_1"))
    assert Encoder.fit(table, schema).names == ["race___1", "race____99", "wblc"]
    assert "'births'" in notices[0].message


def test_codes_and_labels_are_one_category():
    schema = Schema.from_codebook(
        {"Column": ["c"], "Choices": ["0=No; 1=Yes; 2=Often; 9=Refused"], "Missing": ["9"]}
    )
    encoder = Encoder.fit({"c": ["1", "1", "yes", "0", "Refused", "9"]}, schema)
    assert (encoder.columns[0].levels, encoder.columns[0].labels) == (
        ("1", "0", "2"),
        ("Yes", "No", "Often"),
    )
    for cells in (["Often", "NO", "refused"], [2.0, 0.0, 9.0], ["2", "FALSE", None]):
        np.testing.assert_array_equal(encoder.transform({"c": cells})[:, 0], [2, 1, nan])


def test_labels_that_could_be_codes_are_not_used():
    schema = Schema.from_codebook({"column": ["c"], "choices": ["1, 0 | 2, 1 | 3, 2+"]})
    assert Encoder.fit({"c": ["1", "2"]}, schema).columns[0].labels == ()


def test_undeclared_codes_among_choices_are_found():
    schema = Schema.from_codebook({"column": ["c"], "choices": ["0, No | 1, Yes | 99, Other"]})
    [finding] = inspect_table({"c": ["0", "99", "UNK", "-999"]}, schema=schema).findings
    assert finding.options[0].value == {"c": ["-999", "UNK"]}


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("0:120", (0, 120)),
        ("0-120", (0, 120)),
        ("-5 to -1.5", (-5, -1.5)),
        ("18:", (18, np.inf)),
        ("-5 - -1", (-5, -1)),
        (":-1", (-np.inf, -1)),
        ("0,5..2.000,5", (0.5, 2000.5)),
    ],
)
def test_ranges_as_people_write_them(text, ends):
    assert Schema.from_codebook({"column": ["c"], "range": [text]}).limits("c") == ends


def test_the_users_range_comes_first():
    schema = Schema.from_codebook({"column": ["c"], "range": ["0:9"]}, ranges={"c": (1, 2)})
    assert schema.limits("c") == (1, 2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"age": [1], "sex": [0]}, "is no codebook"),
        ({"column": ["a", "b"], "range": ["0:1", "wide"]}, "row 2.*'wide'"),
        ({"column": ["a"], "range": ["0-1,000"]}, "'1,000' as a plain number"),
        ({"column": ["a"], "min": ["about 5"]}, "'about 5' as a plain number"),
        ({"column": ["a"], "range": ["9:1"]}, "swap"),
        ({"column": ["a", "a"], "label": ["x", "y"]}, "twice"),
    ],
)
def test_a_faulty_codebook_is_refused(rows, message):
    with pytest.raises(AskwiseError, match=message):
        Schema.from_codebook(pl.DataFrame(rows))


def test_another_tables_codebook_is_refused(dictionary):
    with pytest.raises(AskwiseError, match="none of its columns"):
        inspect_table({"Record ID": [1]}, schema=Schema.from_codebook(dictionary))


def test_a_box_may_be_answered_with_yes_no_or_a_cross(dictionary):
    encoder = Encoder.fit({"race___1": ["0", "0", "1"]}, Schema.from_codebook(dictionary))
    assert encoder.transform({"race___1": ["Yes", "no", "X"]})[:, 0].tolist() == [1, 0, 1]


def test_a_limit_that_may_be_thousands_stops():
    with pytest.raises(AskwiseError, match=r"'2\.000' as a plain number"):
        Schema.from_codebook({"column": ["wblc"], "max": ["2.000"]})


@pytest.mark.parametrize("choices", ["1=Own; 2=Rent; 9=Not reached", "9=Not reached"])
def test_the_label_of_a_missing_code_is_a_gap(choices):
    schema = Schema.from_codebook({"column": ["x"], "choices": [choices], "missing": ["9"]})
    encoder = Encoder.fit({"x": [1, 2, 9]}, schema)
    assert np.isnan(encoder.transform({"x": ["not reached", "9", "2"]})[:, 0]).sum() == 2


@pytest.mark.filterwarnings("ignore")
def test_a_model_takes_the_boxes_of_an_unopened_form_as_gaps_too(dictionary, tmp_path):
    rows = np.arange(40)
    table = {"record": rows, "sex": rows % 2, "race___1": rows % 3 // 2, "wblc": rows % 7}
    schema = Schema.from_codebook(dictionary)
    model = train(table, "sex", schema=schema, effort=0.1).model
    (tmp_path / "new.csv").write_text("record,race___1,wblc\n1,0,\n2,0,5\n3,1,\n")
    for new in (tmp_path / "new.csv", pl.read_csv(tmp_path / "new.csv")):
        assert score(model, new)["missing_inputs"].to_list() == [2, 0, 1]
