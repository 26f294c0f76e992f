import numpy as np
import polars as pl
import pytest


@pytest.fixture
def truth():
    """Forty complete records, R00 to R39."""
    rng = np.random.default_rng(0)
    size = rng.normal(10, 3, 40).round(2)
    return pl.DataFrame(
        {
            "id": [f"R{number:02}" for number in range(40)],
            "size": size,
            "age": rng.integers(20, 80, 40).astype(float),
            "colour": rng.choice(["red", "blue"], 40),
            "y": np.where(size > 10, "big", "small"),
        }
    )


@pytest.fixture
def gappy(truth):
    """The same, where the first 30 lack their size, and every other one of those its colour."""
    row = pl.int_range(40)
    return truth.with_columns(
        size=pl.when(row >= 30).then("size"),
        colour=pl.when((row >= 30) | (row % 2 == 1)).then("colour"),
    )
