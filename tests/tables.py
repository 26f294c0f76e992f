"""Simulated campaigns whose truth is known, for the tests of back-tests and advice."""

import numpy as np
import polars as pl
from scipy.special import expit

from askwise import Campaign

BOUGHT = ["lab", "noise"]


def patients(rows, seed=0, age=0.8, lab=3.0):
    """The class depends on `age` and `lab` as strongly as told, and not on `noise`."""
    rng = np.random.default_rng(seed)
    values = dict(zip(["age", *BOUGHT], rng.normal(size=(3, rows)).round(3), strict=True))
    ill = rng.random(rows) < expit(age * values["age"] + lab * values["lab"] - 0.5)
    return pl.DataFrame({"id": np.arange(rows), **values, "y": np.where(ill, "ill", "well")})


def emptied(truth, rows, columns=BOUGHT):
    """The table without these columns in the rows of a mask."""
    return truth.with_columns(pl.when(~pl.Series(rows)).then(pl.col(name)) for name in columns)


def started(truth, known=0, **terms):
    """A campaign in which only the first `known` rows have the columns to be bought."""
    return Campaign(emptied(truth, np.arange(len(truth)) >= known), "y", "id", **terms)


def buy(campaign, truth, rows, strategy="surprise"):
    campaign.record(truth[campaign.plan(rows, strategy=strategy).ids].drop("y"))
    return campaign
