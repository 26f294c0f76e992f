"""What a file format provides, and the options that it is given."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from askwise.data import Codebook, Table


@dataclass(frozen=True)
class CsvStyle:
    """How a CSV file separates its cells, and the decimal mark of the table's numbers."""

    separator: str = ","
    decimal: str = "."


COMMAS = CsvStyle()


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. A format ignores the options that do not concern it.

    Attributes:
        sheet: The worksheet.
        encoding: The text encoding.
        header_row: The line of the column names, or 0 if there are none.
        whole: Whether all rows will be held at once, so that the limits on size apply.
        typed: Whether the cells of workbooks and ARFF files keep their types, or become text.
        keep_empty: Whether a row of empty cells is a record.
    """

    sheet: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    whole: bool = True
    typed: bool = True
    keep_empty: bool = False


@dataclass(frozen=True)
class WriteOptions:
    """How to write a file. `extension` is that of its final name, in lower case."""

    extension: str
    style: CsvStyle = COMMAS
    codebook: Codebook = field(default_factory=Codebook)


Reader = Callable[[Path, ReadOptions], Iterator[Table]]
Writer = Callable[[Iterable[pl.DataFrame], Path, WriteOptions], None]


@dataclass(frozen=True)
class Format:
    """A file format. To add one, define it in a module of this package.

    Attributes:
        read: Yields the file's rows in batches, at least one.
        signatures: A file that starts with one of these is read in this format, whatever its name.
        extensions: So is a file with no known signature whose name ends in one of these.
        write: Writes batches to a temporary path, which the caller then renames.
        writes: The extensions that `write` serves.
    """

    read: Reader
    signatures: tuple[bytes, ...] = ()
    extensions: tuple[str, ...] = ()
    write: Writer | None = None
    writes: tuple[str, ...] = ()
