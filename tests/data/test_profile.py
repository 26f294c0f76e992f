import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from askwise import AskwiseError, Schema, inspect_table
from askwise.data import table_findings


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


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ([1, 2, 3, 4, 5, 98, 99], ["98", "99"]),
        ([0, 1, 9, -99], ["-99", "9"]),
        ([12.5, 30, 41, -7, -8, 999], ["-8", "-7", "999"]),
        (["0", "1", "UNK", "NASK"], ["NASK", "UNK"]),
        (["1", "2", "3", "99", "unk"], ["99", "unk"]),
        ([*map(str, range(30)), "ASKU", "NASK", "999"], ["999", "ASKU", "NASK"]),
        ([*range(1, 10)], []),
        ([-1, 0, 1], []),
        ([*range(60, 100)], []),
    ],
)
def test_one_finding_lists_a_columns_codes_and_its_option_settles_it(cells, codes):
    table = {"c": cells * 3}
    found = inspect_table(table).findings
    assert [each.options[0].value for each in found] == [{"c": codes}] * bool(codes)
    settled = inspect_table(table, schema=Schema(missing={"c": codes}))
    assert (settled.findings, settled.columns[0].gaps) == ([], 3 * len(codes))


def test_one_notice_lists_the_codes_of_all_columns():
    table = {"a": [1, 2, 3, 98, 99, 1], "b": ["0", "1", "UNK"] * 2, "y": [0, 1] * 3}
    [notice] = table_findings(table, Schema(), target="y")
    assert notice.options[0].value == {"a": ["98", "99"], "b": ["UNK"]}


@pytest.mark.parametrize("n_rows", [400, 20_000])
def test_a_column_that_alone_lifts_the_auc_is_found(n_rows):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n_rows, 6))
    y = 0.8 * X[:, 0] + rng.logistic(size=n_rows) > 1
    days = np.where(y, rng.exponential(150, n_rows), rng.uniform(100, 2500, n_rows)).round()
    table = pl.DataFrame(X).with_columns(follow_up=days, y=y)
    [finding] = inspect_table(table, "y").findings
    assert (finding.column, finding.topic) == ("follow_up", "too telling")
    without, with_it = map(float, re.findall(r"\d\.\d\d", finding.text))
    assert without == pytest.approx(roc_auc_score(y, X[:, 0]), abs=0.06)
    assert with_it == pytest.approx(roc_auc_score(y, -days), abs=0.02)
    assert not inspect_table(table.drop("follow_up"), "y").findings


def test_strong_columns_that_agree_are_not_suspected():
    rng = np.random.default_rng(2)
    y = rng.integers(2, size=500)
    table = pl.DataFrame(rng.normal(size=(500, 5)) + 2 * y[:, None]).with_columns(y=y)
    assert not inspect_table(table, "y").findings
