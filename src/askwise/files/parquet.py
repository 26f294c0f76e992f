"""Parquet files, whose columns keep their types, and folders of them."""

import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import numpy as np
import polars as pl

from askwise.data import Codebook, Table, Variable
from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.files.base import Format, ReadOptions, WriteOptions
from askwise.files.cells import check_lengths
from askwise.notices import notify
from askwise.text import listed

BLOCK_CELLS = 5_000_000


def read_parquet(path: Path, options: ReadOptions) -> Iterator[Table]:
    with _naming_damage(path):
        scan = pl.scan_parquet(path.resolve(), glob=False)
        schema = scan.collect_schema()
        rows, columns = scan.select(pl.len()).collect().item(), len(schema)
        opaque = [
            name for name, dtype in schema.items() if dtype == pl.Binary or _is_extension(dtype)
        ]
        limits.check_shape(rows if options.whole else 0, columns, path)
        codebook = Codebook({name: Variable(role="identifier") for name in _pandas_index(path)})
        step = max(1, rows if options.whole else BLOCK_CELLS // max(columns, 1))
        for start in range(0, max(rows, 1), step):
            frame = scan.slice(start, step).collect()
            frame = frame.with_columns(_as_text(frame[name]) for name in opaque)
            if options.whole:
                limits.refuse_above(limits.TEXT_BYTES, _text_bytes(frame), "bytes of text", path)
            lines = start + 1 + np.arange(frame.height)
            yield check_lengths(Table(frame, lines, str(path), "row", codebook=codebook))


def write_parquet(frames: Iterable[pl.DataFrame], path: Path, options: WriteOptions) -> None:
    """Polars cannot append to a Parquet file, so the batches wait on disk, not in memory."""
    with tempfile.TemporaryDirectory(".partial", ".askwise-", path.parent) as scratch:
        parts: list[Path] = []
        try:
            for frame in frames:
                parts.append(Path(scratch, f"{len(parts)}.arrow"))
                frame.write_ipc(parts[-1], compression="lz4")
            pl.scan_ipc(parts, glob=False).sink_parquet(path)
        except pl.exceptions.ComputeError as error:  # how polars reports a full disk
            raise OSError(str(error)) from error


def find_partitions(folder: Path) -> list[Path]:
    """The paths of the Parquet files within a folder, with part.2 before part.10.

    Polars would list them in the order of their letters, which puts records out of order.
    """

    def refuse(error: OSError) -> NoReturn:
        raise AskwiseError(f"Cannot read {error.filename}: {error.strerror}.", code="unreadable")

    entries = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        entries += [Path(parent, name).relative_to(folder) for name in files + links]
    # Spark and Dask start the names of their own files and folders with a dot or an underscore.
    entries = [path for path in entries if not any(part[0] in "._" for part in path.parts)]
    entries.sort(key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))
    partitions = [path for path in entries if path.suffix.lower() == ".parquet"]
    if not partitions:
        raise AskwiseError(f"The folder {folder} holds no .parquet file. Name a file instead.")
    if others := [str(path) for path in entries if path.suffix.lower() != ".parquet"]:
        notify(
            "files-left-out",
            f"Left out of {folder}: {listed(others, 3)}. Only .parquet files are read, and links "
            "to folders are not followed.",
        )
    return partitions


def partition_columns(path: Path) -> list[pl.Expr]:
    """The columns that a file lacks and that folders such as `region=north` supply, as text."""
    if not path.is_file():  # reading it will say why
        return []
    with _naming_damage(path):
        own = pl.scan_parquet(path, glob=False).collect_schema()
        names = pl.scan_parquet(path, glob=False, hive_partitioning=True).collect_schema().names()
        if not (supplied := [name for name in names if name not in own]):
            return []
        text = dict(own) | dict.fromkeys(supplied, pl.String())
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=True, hive_schema=text)
        first = scan.select(supplied).head(1).collect()
    return [pl.lit(column.first(), pl.String).alias(column.name) for column in first]


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        message = f"{path} is a damaged Parquet file ({reason}). Get a new copy."
        raise AskwiseError(message, code="damaged-file") from error


def _pandas_index(path: Path) -> list[str]:
    """The columns in which pandas stored a frame's index."""
    with path.open("rb") as stream, suppress(ValueError, LookupError, TypeError):
        index = json.loads(pl.read_parquet_metadata(stream)["pandas"])["index_columns"]
        return [name for name in index if isinstance(name, str)]
    return []


def _is_extension(dtype: pl.DataType) -> bool:
    return hasattr(dtype, "ext_storage")  # older versions of polars have no such types


def _as_text(column: pl.Series) -> pl.Series:
    """JSON and UUIDs as text. Polars gives them as extension types or as bytes."""
    if _is_extension(column.dtype):
        column = column.ext.storage()
    if column.dtype != pl.Binary:
        return column
    with suppress(pl.exceptions.ComputeError):
        return column.cast(pl.String)
    if (column.bin.size() == 16).all():
        return pl.Series(column.name, [cell and str(uuid.UUID(bytes=cell)) for cell in column])
    return column


def _text_bytes(frame: pl.DataFrame) -> int:
    """A repeated cell is stored and read once, so its true size shows only when it is worked on."""
    text = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String))
    return sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in text)


# A CSV file may start with PAR1 too, but not with the byte after it.
FORMAT = Format(read_parquet, (b"PAR1\x15",), (".parquet",), write_parquet, (".parquet",))
