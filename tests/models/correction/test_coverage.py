import numpy as np
import pytest

from askwise.models.correction.stages import Coverage, Purchases


def test_few_bought_values_earn_much_trust_only_in_a_model_that_practised_on_gaps():
    bought = np.ones((30, 22))
    first = np.where(np.arange(22) < 1, bought, np.nan)
    purchases = Purchases(
        first, np.arange(30) % 2, np.arange(30), bought, np.zeros((30, 2)), np.arange(22) > 0
    )
    records = np.where(np.arange(22) <= np.c_[[0, 1, 4, 11, 21]], 1.0, np.nan)
    none, one, few, half, every = Coverage.of(purchases, practised=True).trust(records)
    assert none == 0
    assert 0.5 < one < few < half == every == 1
    wary = Coverage.of(purchases, practised=False).trust(records)
    assert wary == pytest.approx([0, 0, 0.04, 0.27, 1], abs=0.01)
