"""Opening a text file, gzipped or not, for the formats that are read line by line."""

import codecs
import gzip
import io
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TextIO

import numpy as np
from charset_normalizer import from_bytes

from askwise.errors import AskwiseError
from askwise.files import limits
from askwise.notices import Option, notify

_BLOCK = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MOST_LISTED = 20
_OTHER_ENCODING = Option("If it is in another encoding, such as cp1250", "encoding")
_BINARY_FILES = {
    "an R data file": (b"X\n\0", b"B\n\2", b"B\n\3", b"RDX2\n", b"RDX3\n"),
    "a compressed archive": (
        b"BZh91AY",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"7z\xbc\xaf",
        b"Rar!\x1a",
    ),
    "an SQLite database, such as a campaign": (b"SQLite format 3\0",),
    "an Arrow or Feather file": (b"ARROW1\0", b"FEA1\0"),
    "an HDF5 file": (b"\x89HDF",),
    "a MATLAB file": (b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"),
    "a Python pickle": (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"),
    "a JSON file": (b'{"', b'[{"', b"[\n  {"),
    "an HTML or XML document": (b"<table", b"<html", b"<!DOCTYPE", b"<?xml"),
    "a PDF document": (b"%PDF-",),
    "a picture": (b"\x89PNG", b"\xff\xd8\xff"),
}


@dataclass(frozen=True)
class TextFile:
    """What one quick pass over a text file shows, before any of it is kept in memory."""

    path: Path
    encoding: str
    size: int
    line_count: int
    lone_returns: bool  # some line ends in a carriage return alone, as on an old Mac

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text with no byte-order mark, for `read_lines`."""
        newline = None if self.lone_returns else "\n"  # Python's own translation is slow
        try:
            with io.TextIOWrapper(_open_bytes(self.path), self.encoding, newline=newline) as stream:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
        except UnicodeError as error:
            message = f"{self.path} is not all {self.encoding} text. Save it as UTF-8."
            raise AskwiseError(message, _OTHER_ENCODING, code="encoding") from error

    def check_size(self, columns: int) -> None:
        limits.refuse_above(limits.TEXT_BYTES, self.size, "bytes of text", self.path)
        limits.check_shape(self.line_count - 1, columns, self.path)


def survey(path: Path, encoding: str | None) -> TextFile:
    """Measure a text file, and find its encoding unless one is given."""
    size = newlines = lone_returns = 0
    sample = b""
    try:
        with _open_bytes(path) as stream:
            while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
                if not size:
                    _refuse_binary(block[:4096], path)
                size += len(block)
                consumed = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
                limits.check_packing(size, consumed, path)
                codes = np.frombuffer(block, np.uint8)
                ends = codes == ord("\n")
                newlines += int(np.count_nonzero(ends))
                if b"\r" in block:
                    lone_returns += int(np.count_nonzero((codes[:-1] == ord("\r")) > ends[1:]))
                if not sample and not block.isascii():
                    sample = block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        message = f"{path} is a damaged gzip file ({error}). Get a new copy."
        raise AskwiseError(message, code="damaged-file") from error
    encoding = _known_encoding(encoding) if encoding else _find_encoding(sample, path)
    return TextFile(path, encoding, size, max(newlines, lone_returns), lone_returns > 0)


def read_lines(stream: TextIO, path: Path, size: int = 0) -> str:
    """The next `size` characters and the rest of their last line, each line ending in a newline."""
    text = stream.read(size)
    rest = stream.readline(limits.LINE_LENGTH + 1)
    limits.refuse_above(limits.LINE_LENGTH, len(rest), "characters in one line", path)
    text += rest
    if "\0" in text:
        raise AskwiseError(
            f"{path} holds NUL characters, so it is damaged or is not a table of text.",
            Option("If it is UTF-16 with no byte-order mark", "encoding", "utf-16-le"),
            code="encoding",
        )
    return text.replace("\r", "") if "\r" in text else text


def each_line(stream: TextIO, path: Path) -> Iterator[str]:
    return iter(lambda: read_lines(stream, path), "")


def refuse_ragged(widths: dict[int, int], expected: int, name: object) -> None:
    """Name the lines in `widths`, which gives the wrong number of cells found on each."""
    if not widths:
        return
    listed = [f"line {line} has {width}" for line, width in widths.items()][:_MOST_LISTED]
    more = ", and there are more" if len(widths) > _MOST_LISTED else ""
    one_short = len(widths) > 2 and set(widths.values()) == {expected + 1}
    hint = " If each starts with a row name, start the header with a separator." * one_short
    raise AskwiseError(
        f"Each row of {name} needs {expected} cells, but {', '.join(listed)}{more}. Add or remove "
        "separators there, put quotes around text that holds one, or delete what is not a record."
        + hint,
        code="ragged-rows",
    )


def _refuse_binary(start: bytes, path: Path) -> None:
    """UTF-16 text has NUL bytes too, but only in every other place."""
    kind = next((kind for kind, marks in _BINARY_FILES.items() if start.startswith(marks)), None)
    marked = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    if kind or (0 in start[::2] and 0 in start[1::2] and not marked):
        raise AskwiseError(
            f"{path} is {kind or 'a binary file'}, which askwise does not read as a table. Save "
            "the table in it as CSV, Excel or Parquet.",
            code="binary-file",
        )


def _open_bytes(path: Path) -> IO[bytes] | gzip.GzipFile:
    with path.open("rb") as stream:
        gzipped = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if gzipped else path.open("rb")


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise AskwiseError(
            f"There is no text encoding named {name!r}. Try utf-8, utf-16 or cp1252."
        ) from None
    return codecs.lookup(name).name


def _find_encoding(sample: bytes, path: Path) -> str:
    if len(sample) % 2:  # in UTF-16 the newline that ends a block is half a character
        sample = sample.removesuffix(b"\n")
    # A table's punctuation makes the library's score for plausible prose meaningless, so it only
    # says which encodings fit. Bytes that fit UTF-8 are hardly ever anything else.
    matches = from_bytes(
        sample, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default=None)
    if encoding is None:
        message = f"{path} is not UTF-8, UTF-16 or cp1252 text. Save it as UTF-8."
        raise AskwiseError(message, _OTHER_ENCODING, code="encoding")
    if encoding == "cp1252":
        option = Option("If its accents look wrong", "encoding")
        notify("encoding", f"{path} was read as cp1252.", option)
    return _known_encoding(encoding)
