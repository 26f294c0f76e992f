import numpy as np
import pandas as pd
import pytest

from askwise import Campaign, Schema, inspect_table
from askwise.data import Encoder, class_position, read_labels, to_polars
from askwise.errors import AskwiseError, AskwiseWarning


def levels(cells, **schema):
    return sorted(Encoder.fit({"x": cells}, Schema(**schema)).columns[0].levels)


@pytest.mark.parametrize("genotypes", [["AA", "Aa", "aa"], ["A/A", "A/a"], ["AaBb", "aabb", "n/a"]])
def test_genotypes_stay_apart(genotypes):
    encoder = Encoder.fit({"x": genotypes})
    codes = encoder.transform({"x": [f" {cell}" for cell in genotypes]})[:, 0].tolist()
    assert len(set(codes)) == len(genotypes)
    assert encoder.transform([{"x": cell} for cell in genotypes])[:, 0].tolist() == codes


def test_genotypes_are_classes_too():
    classes, y = read_labels(["aa", "AA", "Aa"])
    assert (y.tolist(), class_position(classes, "aa")) == ([2, 0, 1], 2)


@pytest.mark.filterwarnings("error")
def test_a_rare_spelling_joins_its_category_quietly():
    assert levels(["Red"] * 30 + [" red", "RED", "Ok", "OK", "Ok"]) == ["Ok", "Red"]


def test_common_spellings_are_merged_with_a_warning_unless_the_column_is_kept():
    cells = ["mW", "MW"] * 10
    with pytest.warns(AskwiseWarning, match="'MW', 'mW' differ only in case.*keep=\\['x'\\]"):
        assert levels(cells) == ["MW"]
    assert "case" in [finding.topic for finding in inspect_table({"x": cells}).findings]
    assert levels(cells, keep=["x"]) == ["MW", "mW"]


@pytest.mark.parametrize(
    ("name", "step", "left_out"),
    [("price_index", 317, False), ("row_index", 1, True), ("index", 317, True)],
)
def test_an_index_is_an_id_only_if_it_counts(name, step, left_out):
    assert bool(Encoder.fit({name: np.arange(40) * step}).left_out) == left_out


@pytest.mark.parametrize(("unit", "a_day"), [("us", 86_400e6), ("ns", 86_400e9)])
def test_short_durations_keep_their_length(unit, a_day):
    table = pd.DataFrame({"x": pd.to_timedelta([0, 100, 400], unit)})
    np.testing.assert_allclose(Encoder.fit(table).transform(table)[:, 0] * a_day, [0, 100, 400])


@pytest.mark.parametrize("table", [np.ones((2, 1), complex), pd.DataFrame({"x0": [1j, 2]})])
def test_complex_numbers_are_refused_by_name(table):
    with pytest.raises(AskwiseError, match="'x0' holds complex"):
        to_polars(table)


@pytest.mark.parametrize("dtype", ["f8", "i8", "?", "U3", "O", "M8[ns]", "m8[ns]"])
def test_masked_cells_are_gaps(dtype):
    table = np.ma.masked_array(np.arange(4).reshape(2, 2).astype(dtype), [[0, 1], [0, 0]])
    assert to_polars(table).null_count().row(0) == (0, 1)
    assert np.isnan(Encoder.fit(table).transform(table)).tolist() == table.mask.tolist()


def test_a_campaign_plans_masked_cells():
    table = np.ma.masked_equal([[1.5, 0], [-1, 1], [2.5, 1], [3.5, 0]], -1)
    assert list(Campaign(table, -1).plan(5, strategy="random").ids) == [1]
