import datetime as dt
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from askwise import AskwiseError
from askwise.data import Encoder, from_polars, kind_of, to_polars

CELLS = {
    "text": ["a", None, "b", "a"],
    "whole": [1, 2, None, 4],
    "real": [None, 0.5, 1.5, 2.5],
    "flag": [True, False, True, None],
}
EXPECTED = np.array(
    [[0, 1, np.nan, 1], [np.nan, 2, 0.5, 0], [1, np.nan, 1.5, 1], [0, 4, 2.5, np.nan]]
)


def objects(gap):
    return pd.DataFrame(
        {
            name: pd.Series([gap if c is None else c for c in cells], dtype=object)
            for name, cells in CELLS.items()
        }
    )


TWINS = {
    "polars": lambda: pl.DataFrame(CELLS),
    "polars with NaN": lambda: pl.DataFrame(CELLS).with_columns(pl.col("real").fill_null(np.nan)),
    "lazy": lambda: pl.LazyFrame(CELLS),
    "pyarrow": lambda: pa.table(CELLS),
    "pandas": lambda: pd.DataFrame(CELLS),
    "nullable": lambda: pd.DataFrame(CELLS).convert_dtypes(),
    "category": lambda: pd.DataFrame(CELLS).astype({"text": "category"}),
    "objects with NA": lambda: objects(pd.NA),
    "objects with NaN": lambda: objects(np.nan),
    "objects with None": lambda: objects(None),
    "object array": lambda: objects(np.nan).to_numpy(),
    "records": lambda: pl.DataFrame(CELLS).to_dicts(),
    "columns": lambda: CELLS,
    "text": lambda: pl.DataFrame(CELLS).cast(pl.String),
}


@pytest.mark.parametrize("twin", TWINS)
def test_every_kind_of_table_gives_the_same_matrix(twin):
    table = TWINS[twin]()
    encoder = Encoder.fit(table)
    assert [column.kind for column in encoder.columns] == ["text", "numeric", "numeric", "boolean"]
    np.testing.assert_array_equal(encoder.transform(table), EXPECTED)


def test_the_callers_table_is_unchanged():
    frame, array = TWINS["nullable"](), np.array([[1.0, -999.0], [2.0, 3.0]])
    Encoder.fit(frame).transform(frame)
    Encoder.fit(array, {"missing": [-999]}).transform(array)
    pd.testing.assert_frame_equal(frame, TWINS["nullable"]())
    assert array[0, 1] == -999


def test_large_whole_numbers_beside_a_gap_stay_exact():
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None], dtype="Int64")})
    assert to_polars(frame)["id"].to_list() == [2**60 + 1, None]


def test_dates_are_days_since_1970():
    days = [dt.date(1970, 1, 11), None]
    for table in (pl.DataFrame({"d": days}), pd.DataFrame({"d": pd.to_datetime(days)})):
        np.testing.assert_array_equal(Encoder.fit(table).transform(table), [[10], [np.nan]])


@pytest.mark.parametrize("kind", ["numpy", "pandas", "polars"])
def test_a_frame_comes_back_as_the_callers_kind(kind):
    frame = pl.DataFrame({"x0": [1.0, None], "x1": [3.0, 4.0]})
    table = from_polars(frame, kind)
    assert kind_of(table) == kind
    assert_frame_equal(to_polars(table), frame)


@pytest.mark.parametrize(
    "table", [pd.DataFrame([[1, 2]], columns=["a", "a"]), np.zeros(3), "table.csv"]
)
def test_what_is_no_table_is_refused(table):
    with pytest.raises(AskwiseError, match=r"name of its own|A table is"):
        to_polars(table)


@pytest.mark.parametrize("table", [{"a": [1, 2], "b": [1]}, pd.DataFrame({1: [0], "1": [0]})])
def test_columns_that_make_no_table_are_refused(table):
    with pytest.raises(AskwiseError, match="one length and names of their own"):
        to_polars(table)


@pytest.mark.skipif(not hasattr(pa, "json_"), reason="pyarrow 19 added the type")
def test_uuid_and_json_columns_are_categories():
    ids = [uuid.UUID(int=2**127 + n) for n in (1, 2, 1)]
    arrow = pa.table({"key": pa.array([each.bytes for each in ids], pa.binary(16))})
    arrow = arrow.append_column("extra", pa.array(['{"a": 1}', None, "{}"], pa.json_()))
    arrow = arrow.append_column("typed", pa.array([each.bytes for each in ids], pa.uuid()))
    for table in (arrow, pd.DataFrame({"key": ids})):
        encoder = Encoder.fit(table)
        assert encoder.columns[0].levels == (str(ids[0]), str(ids[1]))
        assert encoder.transform(table)[:, -1].tolist() == [0, 1, 0]
