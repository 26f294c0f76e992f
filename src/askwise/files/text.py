"""Opening a text file, gzipped or not."""

import codecs
import gzip
import io
import math
import os
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TextIO

import numpy as np
from charset_normalizer import from_bytes

from askwise.errors import AskwiseError, AskwiseWarning
from askwise.files import limits

_BLOCK = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ASK_FOR_ENCODING = "Save it as UTF-8, or name its encoding with --encoding (such as cp1250)."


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
            raise AskwiseError(
                f"{self.path} is not all {self.encoding} text. {_ASK_FOR_ENCODING}"
            ) from error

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
        raise AskwiseError(f"{path} is a damaged gzip file ({error}). Get a new copy.") from error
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
            f"{path} holds NUL characters, so it is damaged or is not a table of text. "
            "If it is UTF-16 with no byte-order mark, give --encoding utf-16-le."
        )
    return text.replace("\r", "") if "\r" in text else text


def each_line(stream: TextIO, path: Path) -> Iterator[str]:
    return iter(lambda: read_lines(stream, path), "")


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
        raise AskwiseError(f"{path} is not UTF-8, UTF-16 or cp1252 text. {_ASK_FOR_ENCODING}")
    if encoding == "cp1252":
        message = f"{path} was read as cp1252. If its accents look wrong, give --encoding."
        warnings.warn(message, AskwiseWarning, stacklevel=2)
    return _known_encoding(encoding)
