"""An invented table, and one model of it, for the tests that apply a model to new records."""

from functools import cache

import numpy as np
import polars as pl

from askwise import GapClassifier
from askwise.serving import train


def weather(rows=400, seed=0):
    """A day is hot above 10 degrees. `feels` nearly repeats `temp`; the rest is noise."""
    rng = np.random.default_rng(seed)
    temp = rng.uniform(-20, 20, rows).round(1)
    return pl.DataFrame(
        {
            "station": [f"{number:03}" for number in range(rows)],
            "temp": temp,
            "feels": (temp + rng.normal(0, 3, rows)).round(1),
            "wind": rng.uniform(0, 30, rows).round(1),
            "sky": rng.choice(["red", "blue", "grey"], rows),
            "day": np.where(temp > 10, "hot", "mild"),
        }
    )


def blanked(table, *names):
    return table.with_columns(pl.lit(None, table.schema[name]).alias(name) for name in names)


@cache
def weather_model():
    """Shared between tests, so copy it before changing it."""
    model = GapClassifier(effort=0.3)
    return train(weather(), "day", id_column="station", model=model).model
