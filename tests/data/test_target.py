import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwise import AskwiseError, Schema
from askwise.data import Target, read_target

RNG = np.random.default_rng(0)


def read(cells, task=None, **schema):
    return read_target(pl.Series("y", cells), Schema(**schema), task)


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        ([f"c{n % 70}" for n in range(700)], "classification"),
        ([*range(20)], "classification"),
        ([1.0, 2.0, None], "classification"),
        ([f"{n % 30:02}" for n in range(90)], "classification"),
        (["1,5", "2", "NA"], "regression"),
        (RNG.negative_binomial(1, 0.15, 4000), "regression"),
        (RNG.integers(70, size=200), "regression"),
        ([f"${n * 1317:,}" for n in range(50)], "regression"),
    ],
)
def test_the_task_is_inferred(cells, task):
    assert read(cells)[0].task == task


def test_many_common_whole_numbers_need_the_task():
    cells = [*range(70)] * 20
    with pytest.raises(AskwiseError, match=r"70 different.*task='regression'"):
        read(cells)
    assert read(cells, "classification")[0].n_outputs == 70
    assert read(cells, categorical="y")[0].n_outputs == 70
    assert read(cells, "regression")[1].tolist() == cells


def test_a_word_in_a_numeric_target_is_named():
    with pytest.raises(AskwiseError, match="Row 3, column 'y': 'see notes'"):
        read(["1.5", "2.5", "see notes", "3.5"])


@pytest.mark.parametrize("word", ["NA", "n/a", "?", "NULL", "Unknown", "UNK", "-"])
def test_a_word_for_a_gap_is_no_label_unless_the_target_is_kept(word):
    assert read(["ill", "well", word])[1].tolist() == [0, 1, -1]
    assert read(["ill", "well", word], keep="y")[0].n_outputs == 3


@pytest.mark.parametrize("cells", [["+", "-", "0"], ["none", "mild", "severe"], ["NA", "EU"]])
def test_such_a_word_can_plainly_be_a_class(cells):
    assert read(cells)[0].n_outputs == len(cells)


@pytest.mark.parametrize(
    ("cells", "code"),
    [([0, 1, -99], "-99"), (["1", "2", "3", "999"], "999"), ([1.5, 2.25, 7.5, -999], "-999")],
)
def test_a_code_in_the_target_stops_until_it_is_settled(cells, code):
    with pytest.raises(AskwiseError, match=f"holds {code},.*missing="):
        read(cells)
    target, y = read(cells, missing=[code])
    assert target.labelled(y).tolist() == [True] * (len(cells) - 1) + [False]
    target, y = read(cells, keep="y")
    assert target.labelled(y).all()


def test_minus_one_is_a_class():
    assert read([-1, 0, 1, 2])[0].n_outputs == 4


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2.5, 7, 1e6]), min_size=1, max_size=400))
def test_bins_are_ordered_and_none_is_empty(values):
    y = np.sort(np.array(values, float))
    target = Target.of_numbers(y)
    strata = target.strata(y)
    assert (np.diff(strata) >= 0).all()
    assert set(strata) == set(range(target.n_strata))
    assert len(target.stratum_names()) == target.n_strata


def test_later_labels_are_read_as_the_first_were():
    target, _ = read_target(pd.Series(["well", "ill"], name="y"))
    assert target.read([" Ill", "dead", None, "well"]).tolist() == [0, -1, -1, 1]


def test_real_tables_get_their_tasks(real_data):
    for path in real_data.rglob("*.csv.gz"):
        target, _ = read_target(pl.read_csv(path, infer_schema=False)["target"])
        assert target.numeric == (path.parent.name == "numeric"), path.name


@pytest.mark.parametrize(("cells", "code"), [(["ill", "well"], "-99"), (["0", "1"], "9")])
def test_a_code_beside_words_or_beside_0_and_1_stops(cells, code):
    with pytest.raises(AskwiseError, match=f"holds {code}"):
        read([*cells, code] * 5)
    assert read([*cells, code], missing=[code])[1].tolist() == [0, 1, -1]
