import uuid

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from askwise.files import read, read_table
from askwise.files.parquet import partition_columns


@pytest.mark.parametrize("with_schema", [True, False])
def test_uuid_and_json_columns_are_text(tmp_path, with_schema):
    key = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479")
    table = pa.table(
        {"id": pa.array([key.bytes, None], pa.uuid()), "tags": pa.array(["[1]", None], pa.json_())}
    )
    pq.write_table(table, tmp_path / "t.parquet", store_schema=with_schema)
    assert read_table(tmp_path / "t.parquet").rows() == [(str(key), "[1]"), (None, None)]


def test_a_pandas_index_is_an_identifier(tmp_path):
    frame = pd.DataFrame({"age": [41, 57, 63], "patient": [9, 4, 6]})
    frame.iloc[[2, 0, 1]].to_parquet(tmp_path / "sampled.parquet")
    frame.set_index("patient").to_parquet(tmp_path / "named.parquet")
    for name, index in (("sampled", "__index_level_0__"), ("named", "patient")):
        table = read(tmp_path / f"{name}.parquet")
        assert [c for c in table.frame.columns if table.codebook[c].role != "data"] == [index]


def test_folders_supply_text_and_never_replace_a_files_own_column(tmp_path):
    path = tmp_path / "age=1" / "site=007" / "town=St%20Gallen" / "0.parquet"
    path.parent.mkdir(parents=True)
    pl.DataFrame({"age": [41]}).write_parquet(path)
    frame = read_table(path).with_columns(partition_columns(path))
    assert frame.to_dicts() == [{"age": 41, "site": "007", "town": "St Gallen"}]
