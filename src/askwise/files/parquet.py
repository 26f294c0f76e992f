"""Parquet files, whose columns keep their types."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.located import Located

BLOCK_CELLS = 5_000_000


def read_parquet(path: Path, whole: bool) -> Iterator[Located]:
    """The file's rows, `whole` or in blocks, of which there is at least one."""
    try:
        table = pl.scan_parquet(path.resolve(), glob=False)
        rows, columns = table.select(pl.len()).collect().item(), len(table.collect_schema())
        limits.check_shape(rows if whole else 0, columns, path)
        step = max(1, rows if whole else BLOCK_CELLS // max(columns, 1))
        for start in range(0, max(rows, 1), step):
            frame = table.slice(start, step).collect()
            if whole:
                limits.refuse_above(limits.TEXT_BYTES, _text_bytes(frame), "bytes of text", path)
            yield Located(frame, start + 1 + np.arange(frame.height), str(path), "row")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise AskwiseError(
            f"{path} is a damaged Parquet file ({reason}). Get a new copy."
        ) from error


def _text_bytes(frame: pl.DataFrame) -> int:
    """A repeated cell is stored and read once, so its true size shows only when it is worked on."""
    text = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String))
    return sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in text)
