"""What numeric code needs to know about a table's columns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Layout:
    """Describes a value matrix: floats, one column per source column, NaN for a gap.

    `levels[j]` is 0 where column j holds numbers, and otherwise how many categories it has; its
    cells are then the codes 0, 1, ..., commonest first. `groups` lists the positions of columns
    that tend to go missing together.
    """

    levels: tuple[int, ...]
    groups: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def numeric(cls, n_columns: int) -> "Layout":
        return cls((0,) * n_columns)

    @property
    def categorical(self) -> np.ndarray:
        """True for each column that holds category codes."""
        return np.array(self.levels, dtype=int) > 0
