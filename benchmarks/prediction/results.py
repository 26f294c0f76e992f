"""The scores of the prediction benchmarks' fits. A fit runs when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import run_all
from benchmarks.data import load
from benchmarks.prediction.runs import MAX_ROWS, measure

Case = tuple[str, str]  # how cells are hidden in training, and in the test

NO_GAPS, TEST_GAPS = ("0%", "0%"), ("0%", "30%")
SEEDS = 3
SHORT = 1500  # rows
# The defaults were chosen without these sets.
HELD_OUT = {
    *("adult", "bank_marketing", "credit", "heart_disease", "horse_colic", "isolet"),
    *("mfeat_factors", "optdigits", "spambase", "support2", "wine"),
    *("numeric/college", "numeric/computers", "numeric/diamonds", "numeric/loans"),
}


@dataclass(frozen=True)
class Results:
    """Means over the splits.

    Attributes:
        max_rows: The most rows of a set that are used. None is all.
        long_seeds: The number of splits of a set that is not short.
    """

    folder: Path
    jobs: int
    max_rows: int | None = MAX_ROWS
    long_seeds: int = SEEDS

    def get(self, model: str, sets: Sequence[str], case: Case, score: str) -> np.ndarray:
        """One figure for each data set."""
        seeds = [SEEDS if self.n_rows(name) < SHORT else self.long_seeds for name in sets]
        fits = [
            (model, name, self.n_rows(name), case[0], seed)
            for name, n_seeds in zip(sets, seeds, strict=True)
            for seed in range(n_seeds)
        ]
        runs = run_all("prediction", partial(measure, self.folder), fits, self.jobs)
        values = [run[score] if score == "seconds" else run[case[1]][score] for run in runs]
        return np.array([own.mean() for own in np.split(np.array(values), np.cumsum(seeds)[:-1])])

    def n_rows(self, name: str) -> int:
        n_rows = len(load(self.folder, name).y)
        return min(n_rows, self.max_rows or n_rows)


def by_use(sets: Sequence[str]) -> dict[str, np.ndarray]:
    """Masks of all the sets, the held-out ones and the others, under their labels."""
    held_out = np.isin(sets, list(HELD_OUT))
    masks = {"all": np.ones(len(sets), bool), "held out": held_out, "the others": ~held_out}
    return {f"{label} ({mask.sum()})": mask for label, mask in masks.items()}
