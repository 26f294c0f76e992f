import numpy as np
import polars as pl
import pytest
from scipy.io.arff import loadarff

from askwise.errors import AskwiseError
from askwise.files import read_table, write_table

HEADER = """% a comment
@RELATION visits
@attribute 'body weight' REAL
@attribute town{Bern,'St. Gallen, SG'}

@attribute note string
@data
"""


def read(tmp_path, text):
    (tmp_path / "visits.arff").write_text(text)
    return read_table(tmp_path / "visits.arff")


def test_quotes_gaps_comments_and_sparse_rows(tmp_path):
    rows = "70.5,\t'St. Gallen, SG','it\\'s'\n% skipped\n? , Bern,\"?\"\n{2 'a, b'}\n"
    frame = read(tmp_path, HEADER + rows)
    assert frame.columns == ["body weight", "town", "note"]
    assert frame.rows() == [
        ("70.5", "St. Gallen, SG", "it's"),
        (None, "Bern", "?"),
        ("0", "Bern", "a, b"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,Bern,a,\n1,Bern,a\n1,,Bern,a\n", "line 8 has 4, line 10 has 4"),
        (HEADER + "1,'Bern,a\n", "line 8: a quote"),
        (HEADER + "{3 x}\n", "line 8: '3 x'"),
        (HEADER.replace("@data", ""), "no @data"),
        ("a,b\n1,2\n", "line 1: expected @attribute"),
    ],
)
def test_malformed_lines_are_named(tmp_path, text, message):
    with pytest.raises(AskwiseError, match=message):
        read(tmp_path, text)


def test_scipy_reads_what_is_written(tmp_path):
    write_table(pl.DataFrame({"size": ["1.5", None], "kind": ["a b", "c"]}), tmp_path / "out.arff")
    data, _ = loadarff(tmp_path / "out.arff")
    np.testing.assert_array_equal(data["size"], [1.5, np.nan])
    assert data["kind"].tolist() == [b"a b", b"c"]
