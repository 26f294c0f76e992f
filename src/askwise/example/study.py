"""A study in which most of each patient's measurements have to be ordered from a lab.

The data is the Wisconsin diagnostic breast cancer set (W. Wolberg, N. Street, O. Mangasarian),
which ships with scikit-learn. Which columns count as lab work is made up; the values are real.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

from askwise.campaign import Campaign
from askwise.files import read_table, write_table
from askwise.metrics import accuracy, log_loss

ID, TARGET = "patient", "diagnosis"
_PATIENTS = 400
_KNOWN = ("texture", "smoothness", "symmetry", "fractal_dimension")


@dataclass(frozen=True)
class Outcome:
    """A model's quality on the new patients."""

    log_loss: float
    accuracy: float


@dataclass(frozen=True)
class LabStudy:
    patients: pl.DataFrame  # with the lab's columns empty
    lab_results: pl.DataFrame  # what the lab would find
    new_patients: pl.DataFrame  # complete, and never trained on

    @classmethod
    def load(cls, seed: int = 0) -> Self:
        data = load_breast_cancer()
        names = [name.replace(" ", "_") for name in data.feature_names]
        order = np.random.default_rng(seed).permutation(len(data.target))
        everyone = pl.DataFrame(data.data[order], schema=names).select(
            pl.Series(ID, [f"P{number:03}" for number in range(1, len(order) + 1)]),
            pl.all(),
            pl.Series(TARGET, data.target_names[data.target[order]]),
        )
        from_lab = [name for name in names if not any(word in name for word in _KNOWN)]
        studied = everyone[:_PATIENTS]
        patients = studied.with_columns(pl.lit(None, pl.Float64).alias(name) for name in from_lab)
        return cls(patients, studied.select(ID, *from_lab), everyone[_PATIENTS:])

    def write(self, folder: Path) -> None:
        for name, table in vars(self).items():
            write_table(table, folder / f"{name}.csv")

    def fill_in(self, sheet: str | Path, filled: str | Path) -> None:
        """Play the lab: write a copy of a fill-in sheet with its questions answered."""
        write_table(read_table(sheet).update(self.lab_results.cast(pl.String), on=ID), filled)

    def replay(self, strategy: str, rounds: Sequence[int], seed: int) -> Outcome:
        """Run a whole campaign in memory, with that many records in each round."""
        campaign = Campaign(self.patients, TARGET, ID, random_state=seed)
        for rows in rounds:
            plan = campaign.plan(rows, strategy=strategy)
            campaign.record(self.lab_results.filter(pl.col(ID).is_in(plan.ids)))
        return self.judge(campaign.fit())

    def judge(self, model: Any) -> Outcome:
        probabilities = model.predict_proba(self.new_patients.drop(ID, TARGET))
        y = np.searchsorted(model.classes_, self.new_patients[TARGET].to_numpy())
        return Outcome(float(log_loss(y, probabilities)), float(accuracy(y, probabilities)))
