import datetime

import numpy as np
import polars as pl
import pytest
from scipy.io.arff import loadarff

from askwise import files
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


TYPED = """@relation r % what was measured
@attribute grade {1,2,3}  % never 3 so far
@attribute seen date "dd.MM.yyyy"
@attribute ratio\tnumeric
@attribute id integer
@data
2,04.03.2024,2.483,12345678901234567 % checked twice
1\t?\t7\t2
"""


def test_declared_types_are_kept_both_ways(tmp_path):
    (tmp_path / "in.arff").write_text(TYPED)
    table = files.read(tmp_path / "in.arff")
    rows = [("2", datetime.date(2024, 3, 4), 2.483, 12345678901234567), ("1", None, 7, 2)]
    assert (table.frame.rows(), table.codebook["grade"].kind) == (rows, "text")
    write_table(table.frame, tmp_path / "out.arff", codebook=table.codebook)
    assert files.read(tmp_path / "out.arff").frame.rows() == rows
    assert "'grade' {'1','2','3'}" in (tmp_path / "out.arff").read_text()


def test_a_date_that_breaks_its_declared_form_is_named(tmp_path):
    (tmp_path / "in.arff").write_text(TYPED.replace("04.03.2024", "2024-03-04"))
    with pytest.raises(AskwiseError, match="line 7, column 'seen'"):
        files.read(tmp_path / "in.arff")


def test_codes_and_categories_are_not_declared_numeric(tmp_path):
    frame = pl.DataFrame({"zip": ["02139"], "y": pl.Series(["1"], dtype=pl.Categorical), "n": [1]})
    write_table(frame, tmp_path / "out.arff")
    assert loadarff(tmp_path / "out.arff")[1].types() == ["nominal", "nominal", "numeric"]
