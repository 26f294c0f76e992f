"""An invented clinic whose probabilities are known exactly, so that the best policy is too."""

import numpy as np
import polars as pl
import pytest

from askwise import GapClassifier


def patients(rows, seed):
    """30% are ill. `scan` is right 90% of the time and `swab` 70%. `probe` is noise, but it
    comes back empty for 60% of the ill and 10% of the others."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.3
    empty = rng.random(rows) < np.where(ill, 0.6, 0.1)
    table = {
        "id": [f"P{row:04}" for row in range(rows)],
        "ward": rng.choice(["east", "west"], rows),
        "scan": np.where(ill == (rng.random(rows) < 0.9), "dark", "clear"),
        "swab": (ill == (rng.random(rows) < 0.7)).astype(float),
        "probe": np.where(empty, np.nan, rng.integers(3, size=rows)),
        "state": np.where(ill, "ill", "well"),
    }
    return pl.DataFrame(table, nan_to_null=True)


@pytest.fixture(scope="package")
def clinic():
    return patients(4000, 0)


@pytest.fixture(scope="package")
def new():
    return patients(150, 1)


@pytest.fixture(scope="package")
def model(clinic):
    fitted = GapClassifier(effort=0.5).fit(clinic.drop("state", "id"), clinic["state"])
    fitted.origin_.id_column, fitted.origin_.target = "id", "state"
    return fitted
