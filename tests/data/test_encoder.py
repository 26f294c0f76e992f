import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwise import AskwiseError, AskwiseWarning, Schema
from askwise.data import Dropped, Encoder, read_labels

nan = np.nan


def encoded(cells, schema=None):
    table = pl.DataFrame({"c": cells})
    encoder = Encoder.fit(table, schema)
    return encoder.columns[0], encoder.transform(table)[:, 0]


def test_gap_words_are_gaps_among_numbers_and_words_among_text():
    column, values = encoded(["1", "NA", "?", "n/a", "2.5"])
    assert column.kind == "numeric"
    np.testing.assert_array_equal(values, [1, nan, nan, nan, 2.5])
    assert encoded(["NA", "EU", "NA"])[0].levels == ("NA", "EU")
    assert encoded(["None", "Basic", "None"])[0].levels == ("None", "Basic")


def test_case_and_spaces_do_not_make_categories():
    column, values = encoded(["red", " Red", "red", "blue ", " "])
    assert column.levels == ("red", "blue")
    np.testing.assert_array_equal(values, [0, 0, 0, 1, nan])


@pytest.mark.parametrize("cells", [[1.0, np.inf], ["1", "1e999"], ["1.5", "abc", "2.5"]])
def test_a_misfit_among_numbers_is_named(cells):
    with pytest.raises(AskwiseError, match="Row 2, column 'c'"):
        encoded(cells)


def test_a_short_scale_with_a_word_is_categories():
    assert encoded(["0", "1", "2", "3+"])[0].kind == "text"


@pytest.mark.parametrize("cells", [[1.0, -999.0, 500.0], ["1", "-999.0", "500"]])
def test_missing_codes_and_ranges(cells):
    with pytest.warns(AskwiseWarning, match="out of range.*1 in 'c'") as caught:
        _, values = encoded(cells, Schema(missing=[-999], ranges={"C": (0, 120)}))
    assert len(caught) == 1
    np.testing.assert_array_equal(values, [1, nan, nan])


def test_numbers_declared_categorical_match_in_any_spelling():
    encoder = Encoder.fit(pl.DataFrame({"zip": [10.0, 20.0, 20.0]}), Schema(categorical="zip"))
    assert encoder.layout.levels == (2,)
    for cells in (["10", "20"], [10, 20]):
        np.testing.assert_array_equal(encoder.transform({"zip": cells}), [[1], [0]])


def test_a_new_category_is_a_gap_with_one_warning():
    encoder = Encoder.fit({"a": ["red", "blue"], "b": ["x", "y"]})
    with pytest.warns(AskwiseWarning, match="teal") as caught:
        X = encoder.transform({"a": ["teal", " Red"], "b": ["z", "z"]})
    assert len(caught) == 1
    np.testing.assert_array_equal(X, [[nan, nan], [1, nan]])


def test_ids_are_left_out_unless_declared():
    table = pl.DataFrame(
        {
            "sku": [f"s{i % 9000}" for i in range(10_000)],
            "customer_id": range(10_000),
            "town": [f"t{i % 3000}" for i in range(10_000)],
            "paid": range(10_000),
        }
    )
    assert Encoder.fit(table).names == ["town", "paid"]
    assert Encoder.fit(table, Schema(categorical=["sku"])).names == ["sku", "town", "paid"]


def test_frames_are_matched_by_name():
    encoder = Encoder.fit({"a": [1, 2], "b": [3, 4]})
    np.testing.assert_array_equal(encoder.transform({"x": [0], " B": [6], "a": [5]}), [[5, 6]])
    with pytest.raises(AskwiseError, match="no column 'b'"):
        encoder.transform(pd.DataFrame({"a": [5]}))


def test_a_record_with_only_strange_keys_is_refused():
    with pytest.raises(AskwiseError, match="none of the columns"):
        Encoder.fit({"a": [1, 2]}).transform({"z": 1})


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "n": st.sampled_from([None, nan, 1, 2.5, "3,5", -9, "NA", np.float32(2), pd.NA]),
            "t": st.sampled_from([None, nan, "red", " BLUE", ""]),
            "b": st.sampled_from([None, True, 0, "yes", 1.0]),
        },
    )
)
def test_a_record_reads_like_a_row_of_a_frame(record):
    table = {"n": [1.0, 2.0], "t": ["red", "blue"], "b": [True, False]}
    encoder = Encoder.fit(table, Schema(missing={"n": [-9]}))
    row = pd.DataFrame([{name: record.get(name) for name in table}])
    np.testing.assert_array_equal(encoder.transform(record), encoder.transform(row))


def test_groups_become_positions():
    table = {"a": [1], "skip": [1], "b": [1], "c": [1]}
    encoder = Encoder.fit(table, Schema(ignore=["skip"], groups={"sensor": ["skip", "b", "c"]}))
    assert encoder.layout.groups == ((1, 2),)


def test_a_schema_that_names_a_stranger_is_refused():
    with pytest.raises(AskwiseError, match="Did you mean 'height'"):
        Encoder.fit({"height": [1]}, Schema(ignore=["hieght"]))


@pytest.mark.parametrize(
    ("labels", "classes", "positions"),
    [
        (["yes", " Yes", "yes", "no", None, "?"], ["no", "yes"], [1, 1, 1, 0, -1, -1]),
        (["None", "Basic"], ["Basic", "None"], [1, 0]),
        (np.array([10, 2, nan]), [2, 10], [1, 0, -1]),
        (pd.Series([True, None, False], dtype="boolean"), [False, True], [1, -1, 0]),
    ],
)
def test_labels(labels, classes, positions):
    assert [part.tolist() for part in read_labels(labels)] == [classes, positions]


@pytest.mark.parametrize("schema", [["c"], {"ignored": ["c"]}, {"ranges": {"c": 5}}])
def test_what_is_no_schema_is_refused(schema):
    with pytest.raises(AskwiseError, match="must be"):
        encoded([1, 2], schema)


def test_a_star_gives_every_other_numeric_column_its_range():
    table = pl.DataFrame({"a": [0.5, 7], "b": [0.5, 7], "c": ["x", "y"]})
    encoder = Encoder.fit(table, Schema(ranges={"*": (0.1, 0.9), "b": (1, 9)}))
    with pytest.warns(AskwiseWarning, match="2 in 'a', 'b'"):
        np.testing.assert_equal(encoder.transform(table), [[0.5, nan, 0], [nan, 7, 1]])


@pytest.mark.parametrize(
    "schema", [{"ignore": "*"}, {"categorical": "*"}, {"groups": [["c"]]}, {"ranges": (0, 1)}]
)
def test_a_schema_that_would_do_nothing_is_refused(schema):
    with pytest.raises(AskwiseError, match=r"no column '\*'|must be a dict"):
        Encoder.fit(pl.DataFrame({"c": [1, 2]}), schema)


def test_numbered_records_are_left_out_and_padded_amounts_are_not():
    table = pl.DataFrame(
        {
            "Patient No.": [5000 + 7 * n for n in range(30)],
            "sample": [f"{n:03}" for n in range(30)],
            "amount": [f"{37 * n:06}" for n in range(30)],
            "NO": [7 * n for n in range(30)],
        }
    )
    assert list(Encoder.fit(table).names) == ["amount", "NO"]


def test_no_column_that_askwise_wrote_is_a_feature():
    table = {"x": [1, 2], "askwise_status": ["pending", "completed"], "askwise_round": [1, 2]}
    assert Encoder.fit(table, Schema(keep="askwise_round"), keep=["askwise_status"]).names == ["x"]


@given(
    st.lists(
        st.tuples(st.sampled_from(["u", "v", "w", None]), st.integers(0, 7)),
        min_size=1,
        max_size=60,
    )
)
def test_a_pooled_encoder_keeps_only_what_five_persons_share(rows):
    cells, persons = zip(*rows, strict=True)
    table = pl.DataFrame({"c": cells}, {"c": pl.String})
    encoder = Encoder.fit(table)
    pooled = encoder.pooled(X := encoder.transform(table), np.array(persons))
    shared = {c for c in "uvw" if len({person for cell, person in rows if cell == c}) >= 5}
    assert {c for c in "uvw" if repr(c) in repr(pooled)} == shared
    recoded, levels = pooled.recode(X, encoder), pooled.columns[0].levels
    assert [None if np.isnan(code) else levels[int(code)] for code in recoded[:, 0]] == [
        cell if cell is None or cell in shared else "(other)" for cell in cells
    ]
    np.testing.assert_array_equal(pooled.encode(table, Dropped()), recoded)


def test_a_pooled_encoder_holds_no_rare_choice_and_names_its_empty_columns():
    codebook = {"column": ["c", "d"], "choices": ["1, Common | 2, Leprosy", "1, Syphilis"]}
    table = {"c": ["1"] * 5 + ["2"], "d": [None] * 6}
    encoder = Encoder.fit(table, Schema.from_codebook(codebook))
    pooled = encoder.pooled(encoder.transform(table))
    assert [
        word in repr(pooled) + repr(pooled.schema.codebook) for word in ("Common", "Lep", "Syph")
    ] == [True, False, False]
    assert pooled.unused == ["d"]


@given(
    st.lists(
        st.tuples(
            st.sampled_from([None, 1.0, 2.5, -9.0]),
            st.sampled_from([None, "red", "BLUE", " red", "teal"]),
            st.sampled_from([None, True, False]),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_a_short_frame_reads_like_the_rows_of_a_long_one(rows):
    known = {"n": [1.0, 2.0], "t": ["red", "blue"], "b": [True, False]}
    encoder = Encoder.fit(known, Schema(missing={"n": [-9]}))
    long = encoder.encode(pl.DataFrame(rows * 60, [*known], orient="row"), Dropped())
    for short in (pl.DataFrame(rows, [*known], orient="row"), pd.DataFrame(rows, columns=[*known])):
        np.testing.assert_array_equal(
            encoder.encode(short[["b", "t", "n"]], Dropped()), long[: len(rows)]
        )
