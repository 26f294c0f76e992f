"""A damaged file gives a table or an AskwiseError, and never any other exception.

Set ASKWISE_FUZZ to the number of damaged files to try per format, for a longer run.
"""

import contextlib
import os
import random

import polars as pl
import pytest

from askwise.errors import AskwiseError
from askwise.files import TABLE_FORMATS, read_table, write_table

TRIES = int(os.environ.get("ASKWISE_FUZZ", 30))
SPLINTERS = [bytes([byte]) for byte in b"\"',;\t\r\n{}%@?\\ \x00\x01\xff"]
SPLINTERS += [b"", b"sep=", b"\xef\xbb\xbf", b"^a$", b"*", b"'=", b"column_2"]
TABLE = pl.DataFrame(
    {"id": ["a", "b", "=c"], "n": ["1.5", None, "3"], "t": ['x, "y"', "é\n", None]}
)


def damaged(content, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        cut = rng.choice([0, 1, 1, 2, 5, len(content)])
        content = content[:at] + rng.choice(SPLINTERS) + content[at + cut :]
    return content


@pytest.mark.filterwarnings("ignore::askwise.errors.AskwiseWarning")
@pytest.mark.parametrize("extension", TABLE_FORMATS)
def test_damaged_files_are_read_or_refused(tmp_path, extension):
    path = tmp_path / f"table{extension}"
    write_table(TABLE, path)
    content, rng, read = path.read_bytes(), random.Random(0), 0
    for _ in range(TRIES):
        path.write_bytes(damaged(content, rng))
        with contextlib.suppress(AskwiseError):
            assert all(read_table(path).columns)
            read += 1
    assert read < TRIES
