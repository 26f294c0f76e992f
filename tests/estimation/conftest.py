import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from askwise import Campaign


@pytest.fixture(scope="session")
def cohort():
    """A complete table, in which `local` is a cheap reading of `histology`, and `dip` of `lab`."""
    rng, n = np.random.default_rng(0), 2000
    poor, age, stage = rng.random(n) < 0.15, rng.uniform(1, 12, n), rng.integers(1, 4, n)
    lab, years = rng.normal(5 + 0.3 * age + poor), rng.uniform(1, 5, n)
    return pl.DataFrame(
        {
            "relapse": np.where(rng.random(n) < expit(-3 + 1.8 * poor + 0.4 * stage), "yes", "no"),
            "histology": np.where(poor, "poor", "good"),
            "local": np.where(poor ^ (rng.random(n) < 0.06), "poor", "good"),
            "lab": lab,
            "dip": lab + rng.normal(0, 0.5, n),
            "age": age,
            "stage": stage,
            "site": rng.choice(["site 10", "site 2", "site 9"], n),
            "years": years,
            "visits": rng.poisson(years * np.exp(0.1 * lab - 1)),
        }
    )


@pytest.fixture(scope="session")
def study(cohort):
    """Start a campaign with `histology` and `lab` to buy, and answer the given rounds."""

    def study(*rounds, table=cohort, target="relapse", bought=("histology", "lab"), **options):
        hidden = table.with_columns(pl.lit(None, table[name].dtype).alias(name) for name in bought)
        campaign = Campaign(hidden, target, **options)
        for rows, strategy in rounds:
            ids = campaign.plan(rows, strategy=strategy).ids
            campaign.record(table.select(bought)[ids], ids=ids)
        return campaign

    return study


@pytest.fixture(scope="session")
def sampled(study):
    """A case-control sample. Tests must not change it."""
    return study((400, "balanced"))
