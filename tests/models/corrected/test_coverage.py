import numpy as np

from askwise.models.corrected.stages import Coverage, Purchases


def test_one_bought_value_of_many_earns_much_trust_and_none_earns_none():
    bought = np.ones((30, 22))
    first = np.where(np.arange(22) < 1, bought, np.nan)
    purchases = Purchases(
        first, np.arange(30) % 2, np.arange(30), bought, np.zeros((30, 2)), np.arange(22) > 0
    )
    records = np.where(np.arange(22) <= np.c_[[0, 1, 4, 11, 21]], 1.0, np.nan)
    none, one, few, half, every = Coverage.of(purchases).trust(records)
    assert none == 0
    assert 0.5 < one < few < half == every == 1
