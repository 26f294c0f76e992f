"""The benchmarks' data sets: NAME.csv.gz files whose label column is `target`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from askwise.data import Encoder, Layout, read_labels


@dataclass(frozen=True)
class Dataset:
    """The features twice over, as a frame and as a value matrix, and the class positions."""

    frame: pl.DataFrame
    X: np.ndarray
    y: np.ndarray
    layout: Layout

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1


def names(folder: Path) -> list[str]:
    return sorted(path.name.removesuffix(".csv.gz") for path in folder.glob("*.csv.gz"))


@cache
def load(folder: Path, name: str) -> Dataset:
    table = pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=None)
    frame = table.drop("target")
    encoder = Encoder.fit(frame, keep=frame.columns)
    return Dataset(frame, encoder.transform(frame), read_labels(table["target"])[1], encoder.layout)


def split(
    y: np.ndarray, seed: int, test_share: float, max_rows: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The shuffled positions of training and test rows, stratified however rare a class is."""
    rng = np.random.default_rng(seed)
    # Spread each class evenly over 0 to 1, so that any stretch of the order is stratified.
    place = np.empty(len(y))
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        place[rows] = (np.arange(len(rows)) + rng.random()) / len(rows)
    kept = np.argsort(place)[:max_rows]
    test, train = np.split(kept, [round(test_share * len(kept))])
    return rng.permutation(train), rng.permutation(test)
