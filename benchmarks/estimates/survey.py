"""Designs that both askwise and R's survey can express, on a made-up table."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from askwise.estimation.equations import Equations, Factor
from askwise.estimation.sample import Sample
from askwise.estimation.solving import solve

COLUMNS = ("ill", "size", "count", "x", "z", "years")
ILL, SIZE, COUNT, X, Z, YEARS = map(Factor, range(len(COLUMNS)))
MODELS = {
    "logistic": Equations("logistic", ("1", "x", "z"), (ILL,), ((), (X,), (Z,))),
    "linear": Equations("linear", ("1", "x", "z", "x:z"), (SIZE,), ((), (X,), (Z,), (X, Z))),
    "poisson": Equations("poisson", ("1", "x"), (COUNT,), ((), (X,)), exposure=YEARS),
    "mean": Equations("mean", ("mean",), (X,)),
}


def made_up() -> pl.DataFrame:
    """3,000 rows in groups of five, of which 200 ill and 300 others are sampled."""
    rng, n = np.random.RandomState(0), 3000  # RandomState's stream never changes
    group = np.arange(n) // 5
    z = rng.normal(size=n)
    x = 0.6 * z + rng.normal(size=n // 5)[group] + 0.5 * rng.normal(size=n)
    ill, years = rng.binomial(1, expit(-2 + 0.7 * x + 0.3 * z)), rng.uniform(1, 5, n)
    observed, probability = np.zeros(n, dtype=int), np.zeros(n)
    for label, size in ((0, 300), (1, 200)):
        rows = np.flatnonzero(ill == label)
        observed[rng.choice(rows, size, replace=False)], probability[rows] = 1, size / len(rows)
    residual = ill - expit(-2 + 0.7 * z)
    return pl.DataFrame(
        {
            "ill": ill,
            "size": 1 + x - 0.5 * x * z + rng.normal(size=n),
            "count": rng.poisson(years * np.exp(0.3 * x)),
            "x": x,
            "z": z,
            "years": years,
            "a1": z * residual,
            "a2": z,
            "group": group,
            "observed": observed,
            "probability": probability,
        }
    )


def by_askwise(design: str, model: str) -> np.ndarray:
    """The estimates, then their standard errors."""
    table = made_up()
    values = table.select(COLUMNS).to_numpy()
    sample = Sample(
        first=values,
        levels=(),
        variables=(),
        values=values,
        observed=table["observed"].to_numpy() == 1,
        probability=table["probability"].to_numpy(),
        strata=table["ill"].to_numpy(),
        groups=table["group"].to_numpy() if design == "clustered" else np.arange(table.height),
    )
    auxiliaries = table.select("a1", "a2").to_numpy() if design == "raked" else None
    solution = solve(sample, MODELS[model], auxiliaries)
    return np.concatenate([solution.estimates, np.sqrt(solution.variance)])


def by_r() -> dict[tuple[str, str], list[float]]:
    """The same from R, by design and model."""
    with tempfile.TemporaryDirectory() as folder:
        made_up().write_csv(path := Path(folder) / "table.csv")
        command = ["Rscript", Path(__file__).with_suffix(".R"), path]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = (line.split() for line in printed.splitlines())
    return {(design, model): list(map(float, figures)) for design, model, *figures in lines}
