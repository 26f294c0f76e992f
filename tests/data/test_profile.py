import numpy as np
import polars as pl
import pytest

from askwise import AskwiseError, Schema, inspect_table


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    return pl.DataFrame({"height": rng.normal(170, 10, 400), "y": y})


def topics(table, column, schema=None):
    profile = inspect_table(table.with_columns(c=column), "y", schema)
    assert not [finding for finding in profile.findings if finding.column == "height"]
    return [finding.topic for finding in profile.findings]


def some(value, otherwise):
    return pl.when(pl.int_range(400) == 7).then(pl.lit(value)).otherwise(otherwise)


height, y = pl.col("height"), pl.col("y")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (height * 2, []),
        (some(-999, height), ["missing code"]),
        (some(-1, height.round() % 10), ["missing code"]),
        (some(4550, height), ["out of range"]),
        (some("?", pl.lit("EU")), ["missing code"]),
        (some("n/a", height.cast(pl.String)), ["gap words"]),
        (some("abc", height.cast(pl.String)), ["misfit"]),
        (pl.format("R{}", pl.int_range(400)), ["id"]),
        (pl.int_range(400), ["id"]),
        (y * 100 + height, ["restates target"]),
        (pl.format("was {}", y), ["restates target"]),
        (pl.when((y == 0) | (height > 170)).then(height), ["gaps and label"]),
        (pl.when(height > 170).then(height), []),
        (pl.lit(1), ["constant"]),
    ],
)
def test_findings(table, column, expected):
    assert topics(table, column) == expected


def test_a_declared_range_is_checked(table):
    assert topics(table, height, Schema(ranges={"c": (160, None)})) == ["out of range"]


def test_counts_and_patterns():
    table = {"a": [1, None, None, None, 5], "b": [1, 2, 3, None, 5], "y": [0, 1, 1, None, 0]}
    profile = inspect_table(table, "y")
    assert (profile.complete_rows, profile.share_missing, profile.unlabelled) == (2, 0.4, 1)
    assert profile.classes == {"0": 2, "1": 2}
    assert [(p.lacks, p.rows) for p in profile.patterns] == [(["a"], 2), (["a", "b"], 1)]


def test_an_empty_table_is_refused():
    with pytest.raises(AskwiseError, match="no rows"):
        inspect_table(pl.DataFrame({"a": []}))
