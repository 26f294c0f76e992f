import numpy as np
import pandas as pd
import pytest

from askwise import AskwiseError, AskwiseWarning, GapClassifier, Schema

X = np.random.default_rng(0).integers(100, size=(60, 3))
Y = X[:, 0] > 50


@pytest.mark.parametrize("dtype", [float, int])
def test_masked_cells_are_gaps(dtype):
    mask = np.arange(180).reshape(60, 3) % 7 == 0
    masked, gapped = np.ma.array(X.astype(dtype), mask=mask), np.where(mask, np.nan, X)
    model = GapClassifier(0.1).fit(masked, Y)
    assert model.count_gaps(masked).tolist() == mask.sum(axis=1).tolist()
    np.testing.assert_array_equal(model.encoder_.transform(masked), gapped)
    expected = GapClassifier(0.1).fit(gapped, Y).predict_proba(gapped)
    np.testing.assert_allclose(model.predict_proba(masked), expected)


def test_a_masked_label_is_no_label():
    with pytest.raises(AskwiseError, match="1 rows have no label"):
        GapClassifier(0.1).fit(X, np.ma.array(Y, mask=np.arange(60) == 0))


def test_a_repeated_column_name_is_refused_by_name():
    twice = pd.DataFrame(X, columns=list("aba"))
    model = GapClassifier(0.1).fit(pd.DataFrame(X, columns=list("abc")), Y)
    for call in (model.predict, lambda table: model.fit(table, Y)):
        with pytest.raises(AskwiseError, match="Rename 'a'"):
            call(twice)


def test_the_warning_about_an_id_names_what_keeps_it():
    table = pd.DataFrame({"a": X[:, 0], "shop_id": np.arange(60)})
    with pytest.warns(AskwiseWarning, match=r"keep=\['shop_id'\]"):
        GapClassifier(0.1).fit(table, Y)
    assert not GapClassifier(0.1, schema=Schema(keep="shop_id")).fit(table, Y).encoder_.left_out
