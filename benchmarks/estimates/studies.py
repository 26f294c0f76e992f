"""Two-phase studies made from complete tables, by hiding one column."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import statsmodels.api as sm

FAMILIES = {
    "linear": sm.families.Gaussian,
    "logistic": sm.families.Binomial,
    "poisson": sm.families.Poisson,
}


@dataclass(frozen=True)
class Study:
    """A regression of `target` on numeric predictors, of which the first must be bought.

    `stand_in` is the known column that an analyst would balance a sample on. `derived` columns
    are added to the file's, and only those in `known` and the predictors are kept.
    """

    file: str
    family: str
    predictors: tuple[str, ...]
    stand_in: str
    known: tuple[str, ...]
    derived: dict[str, pl.Expr] = field(default_factory=dict)

    @property
    def bought(self) -> str:
        return self.predictors[0]

    def fit(self, table: pl.DataFrame) -> np.ndarray:
        """The slopes, by statsmodels, of these rows as they are."""
        X = sm.add_constant(table.select(self.predictors).to_numpy().astype(float))
        return sm.GLM(table["target"].to_numpy(), X, FAMILIES[self.family]()).fit().params[1:]


def _is(column: str, value: str) -> pl.Expr:
    return (pl.col(column) == value).cast(pl.Int8)


# The method was worked out on the first three; the last two had no part in that.
STUDIES = {
    "wilms": Study(
        "two_phase/wilms",
        "logistic",
        ("unfavourable", "late_stage", "age_months"),
        "local_histology",
        ("local_histology", "stage", "study"),
        {
            "unfavourable": _is("central_histology", "unfavourable"),
            "late_stage": (pl.col("stage") > 2).cast(pl.Int8),
        },
    ),
    "doctor_visits": Study(
        "numeric/doctor_visits",
        "poisson",
        ("chronic", "age", "school"),
        "health",
        ("health", "hospital", "adl", "gender", "insurance", "medicaid"),
    ),
    "ames": Study(
        "numeric/ames",
        "linear",
        ("log_area", "Year_Built", "Garage_Cars"),
        "TotRms_AbvGrd",
        ("TotRms_AbvGrd", "Full_Bath", "Bedroom_AbvGr", "Bldg_Type", "Fireplaces"),
        {"log_area": pl.col("Gr_Liv_Area").log(), "target": pl.col("target").log()},
    ),
    "telco_churn": Study(
        "telco_churn",
        "logistic",
        ("monthly_contract", "tenure", "MonthlyCharges"),
        "PaymentMethod",
        ("PaymentMethod", "InternetService", "Partner", "Dependents", "PaperlessBilling"),
        {"monthly_contract": _is("Contract", "Month-to-month"), "target": _is("target", "Yes")},
    ),
    "computers": Study(
        "numeric/computers",
        "linear",
        ("ram", "speed", "trend"),
        "hd",
        ("hd", "screen", "cd", "premium"),
    ),
}


@cache
def load(folder: Path, name: str) -> pl.DataFrame:
    """The study's columns, in the rows that have them all."""
    study = STUDIES[name]
    table = pl.read_csv(folder / f"{study.file}.csv.gz", infer_schema_length=None)
    table = table.with_columns(**study.derived)
    return table.select("target", *study.predictors, *study.known).drop_nulls()
