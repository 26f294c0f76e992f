import pandas as pd
import pytest

from askwise import AskwiseError
from askwise.data import Target
from askwise.data.decisions import loss_matrix
from askwise.files.losses import read_losses


def read(tmp_path, text):
    (path := tmp_path / "losses.csv").write_text(text, encoding="utf-8")
    return read_losses(path)


@pytest.mark.parametrize(
    "text",
    [
        "class,loss\n0,1000\n1,4000.5\n",
        "\ufeffClass;Cost\r\n0;1000\r\n1;4000,50\r\n",
        'true,decided,loss\n0,,$1000\n1,0,"$4,000.50"\n',
    ],
)
def test_a_file_gives_the_same_matrix_however_it_is_saved(tmp_path, text):
    matrix = loss_matrix(read(tmp_path, text), Target.of_classes([0, 1]))
    assert matrix.tolist() == [[0, 1000], [4000.5, 0]]


def test_a_price_per_unit_of_error_and_a_series(tmp_path):
    assert read(tmp_path, "loss\n2.5\n") == read_losses("2.5") == read_losses(2.5) == 2.5
    assert read_losses(pd.Series({"a": 1, "b": 2})) == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bad,4000\ngood,1000\n", "'class' and 'loss'"),
        ("class,chosen,loss\nbad,good,4000\n", "'decided'"),
        ("class,loss\nbad,4000\ngood,lots\n", "line 3.*'lots'"),
        ("class,loss\nbad,\ngood,1\n", "line 2.*not a loss"),
        ("class,loss\nbad,-4\n", "0 or more"),
        ("class,loss\nbad,4\nbad,5\n", "two losses"),
        ("class,loss\n,4\n", "no class"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(AskwiseError, match=message):
        read(tmp_path, text)


def test_one_class_spelled_two_ways_cannot_have_two_losses():
    with pytest.raises(AskwiseError, match="two losses"):
        loss_matrix({"bad": 1, "BAD": 2, "good": 1}, Target.of_classes(["bad", "good"]))
