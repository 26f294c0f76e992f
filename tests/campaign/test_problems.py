import pytest

from askwise.text import money


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        (1200, "1,200"),
        (25.5, "25.50"),
        (0.004, "0.004"),
        (0.1 + 0.2, "0.30"),
        (123_456_789.12, "123,456,789.12"),
        (2e10, "20,000,000,000"),
    ],
)
def test_sums_of_money_keep_their_digits(amount, text):
    assert money(amount) == text
