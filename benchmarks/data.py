"""The benchmarks' data sets: NAME.csv.gz files whose label column is `target`.

Those in a folder named `numeric` have a number as their target: `load(folder, "numeric/ames")`.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from askwise.data import Encoder, Layout, read_labels


@dataclass(frozen=True)
class Dataset:
    """The features as a frame and as a value matrix, and the class positions or the numbers."""

    frame: pl.DataFrame
    X: np.ndarray
    y: np.ndarray
    layout: Layout

    @property
    def numeric(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1


def names(folder: Path) -> list[str]:
    return sorted(path.name.removesuffix(".csv.gz") for path in folder.glob("*.csv.gz"))


@cache
def load(folder: Path, name: str) -> Dataset:
    path = folder / f"{name}.csv.gz"
    table = pl.read_csv(path, infer_schema_length=None)
    frame = table.drop("target")
    encoder = Encoder.fit(frame, keep=frame.columns)
    numeric = path.parent.name == "numeric"
    y = table["target"].cast(float).to_numpy() if numeric else read_labels(table["target"])[1]
    return Dataset(frame, encoder.transform(frame), y, encoder.layout)


def split(
    y: np.ndarray, seed: int, test_share: float, max_rows: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The shuffled positions of training and test rows, stratified however rare a class is."""
    rng = np.random.default_rng(seed)
    if y.dtype.kind == "f":  # numbers are split at random
        y = np.zeros(len(y))
    # Spread each class evenly over 0 to 1, so that any stretch of the order is stratified.
    place = np.empty(len(y))
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        place[rows] = (np.arange(len(rows)) + rng.random()) / len(rows)
    kept = np.argsort(place)[:max_rows]
    test, train = np.split(kept, [round(test_share * len(kept))])
    return rng.permutation(train), rng.permutation(test)
