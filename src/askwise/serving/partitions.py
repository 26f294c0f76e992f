"""The files of a folder of partitioned Parquet, and the columns that their paths stand for."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from askwise.errors import AskwiseError, AskwiseWarning
from askwise.text import listed

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def find_partitions(folder: Path) -> list[Path]:
    """The Parquet files' paths within the folder, in order. Whatever else it holds is warned of."""
    entries = sorted((path.relative_to(folder) for path in _entries(folder)), key=_in_order)
    partitions = [path for path in entries if path.suffix.lower() == ".parquet"]
    if not partitions:
        raise AskwiseError(f"The folder {folder} holds no .parquet file. Name a file instead.")
    if others := [str(path) for path in entries if path.suffix.lower() != ".parquet"]:
        warnings.warn(
            f"Left out of {folder}: {listed(others, 3)}. Only .parquet files are read, and links "
            "to folders are not followed.",
            AskwiseWarning,
            stacklevel=2,
        )
    return partitions


def partition_keys(partition: Path) -> dict[str, str | None]:
    """A folder named like `region=north` gives all of its records that value."""
    pairs = (name.split("=", 1) for name in partition.parent.parts if "=" in name)
    return {unquote(key): None if text == _HIVE_NULL else unquote(text) for key, text in pairs}


def _entries(folder: Path) -> Iterator[Path]:
    """Names that start with a dot or an underscore are a writer's own, as in Spark and Dask."""
    try:  # `rglob` would pass over a folder that it may not open, and so lose its records
        paths = [path for path in folder.iterdir() if path.name[0] not in "._"]
    except OSError as error:
        raise AskwiseError(f"Cannot read {folder}: {error.strerror}.") from None
    for path in paths:
        yield from _entries(path) if path.is_dir() and not path.is_symlink() else [path]


def _in_order(path: Path) -> str:
    """Padding the numbers puts part.2 before part.10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))
