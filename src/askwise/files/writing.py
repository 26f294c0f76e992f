"""Writing a table in the format that its file's extension names."""

import codecs
import gzip
import io
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from askwise.errors import AskwiseError
from askwise.files.arff import write_arff
from askwise.files.atomic import check_place, replacing
from askwise.files.excel import write_excel
from askwise.files.excel_sheet import write_excel_sheet
from askwise.files.formulas import escape
from askwise.files.sheet import Sheet
from askwise.files.style import COMMAS, CsvStyle

STANDARD_OUTPUT = "-"
TABLE_FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet", ".arff")
SHEET_FORMATS = (".xlsx", ".csv", ".tsv")
_BLOCK_ROWS = 50_000


def write_table(
    frame: pl.DataFrame, path: str | os.PathLike[str], style: CsvStyle = COMMAS
) -> None:
    """Write `frame` to `path`, whole or not at all. The path "-" prints it as CSV."""
    write_batches([frame], path, style)


def write_batches(
    frames: Iterable[pl.DataFrame], path: str | os.PathLike[str], style: CsvStyle = COMMAS
) -> None:
    """As `write_table`, for one frame or more. CSV and Parquet hold only one at a time."""
    if str(path) == STANDARD_OUTPUT:
        sys.stdout.writelines(block.decode() for block in _csv_blocks(map(_flat, frames), style))
        return
    extension = find_format(path, TABLE_FORMATS)
    with replacing(path) as temporary:
        if extension == ".parquet":
            _write_parquet(frames, temporary)
        elif extension == ".xlsx":
            write_excel(pl.concat(map(_flat, frames)), temporary, style.decimal)
        elif extension == ".arff":
            write_arff(pl.concat(map(_flat, frames)), temporary)
        else:
            blocks = _csv_blocks(map(_flat, frames), style, extension)
            _write_blocks(blocks, temporary, packed=extension.endswith(".gz"))


def write_sheet(sheet: Sheet, path: str | os.PathLike[str]) -> None:
    """Write a fill-in sheet, as an Excel form or as bare CSV. `read_table` reads it back."""
    with staged_sheet(sheet, path):
        pass


@contextmanager
def staged_sheet(sheet: Sheet, path: str | os.PathLike[str]) -> Iterator[None]:
    """Write a sheet now, but let it appear at `path` only if the block ends well."""
    extension = find_format(path, SHEET_FORMATS)
    with replacing(path) as temporary:
        if extension == ".xlsx":
            write_excel_sheet(sheet, temporary)
        else:
            text = b"".join(_csv_blocks([sheet.cells], sheet.csv_style, extension))
            # Excel shows accents right only after a byte-order mark.
            temporary.write_bytes(text if text.isascii() else codecs.BOM_UTF8 + text)
        yield


def find_format(path: str | os.PathLike[str], formats: tuple[str, ...]) -> str:
    """The one of `formats` that `path` ends in."""
    for extension in formats:
        if Path(path).name.lower().endswith(extension):
            return extension
    raise AskwiseError(f"Cannot write {path}: its name must end in one of {', '.join(formats)}.")


def check_output(
    path: str | os.PathLike[str],
    *,
    force: bool,
    inputs: Iterable[str | os.PathLike[str] | None] = (),
    table: bool = False,
) -> None:
    """Refuse, before any work is done, a path that cannot or should not be written.

    An existing file needs `force`, and none of the `inputs` is ever replaced. A `table` needs a
    known extension, or may go to standard output.
    """
    target = Path(path)
    if str(path) == STANDARD_OUTPUT:
        if table:
            return
        raise AskwiseError("This result cannot be printed. Give -o a file's name.")
    if table:
        find_format(path, TABLE_FORMATS)
    check_place(path)
    if not target.exists():
        return
    if any(source and Path(source).exists() and target.samefile(source) for source in inputs):
        raise AskwiseError(f"{path} is an input of this command. Give -o another name.")
    if not force:
        raise AskwiseError(f"{path} exists already. Give -o another name, or add --force.")


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """`frame` in types that a text file or a spreadsheet can hold."""
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise AskwiseError(f"Column {name!r} holds {dtype} values. Write a .parquet file.")
    spelled = frame.with_columns(pl.selectors.duration().dt.to_string())
    return spelled.with_columns(
        column.cast(pl.String) for column in frame if column.dtype in (pl.Categorical, pl.Enum)
    )


def _csv_blocks(
    frames: Iterable[pl.DataFrame], style: CsvStyle, extension: str = ".csv"
) -> Iterator[bytes]:
    separator = "\t" if extension.startswith(".tsv") else style.separator
    first = True
    for frame in frames:
        for start in range(0, max(frame.height, 1), _BLOCK_ROWS):
            block = io.BytesIO()
            rows = escape(frame.slice(start, _BLOCK_ROWS))
            rows.write_csv(
                block, separator=separator, include_header=first, decimal_comma=style.decimal == ","
            )
            first = False
            yield block.getvalue()


def _write_blocks(blocks: Iterable[bytes], path: Path, packed: bool) -> None:
    with (
        path.open("wb") as stream,
        # With no name and no time inside, the same table gives the same bytes.
        gzip.GzipFile("", "wb", 5, stream, mtime=0) if packed else stream as target,
    ):
        target.writelines(blocks)


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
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
