import gzip
import os
import subprocess
import sys
import zipfile

import openpyxl
import polars as pl
import pytest

from askwise.files import limits, write_table
from tests.files.open_document import ods_cell, write_ods

READ_UNDER_A_CAP = """
import resource, sys
from askwise.errors import AskwiseError
from askwise.files import read_table

resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
for path in sys.argv[1:]:
    try:
        print("read", read_table(path).shape)
    except AskwiseError as error:
        print(error)
"""


def gzip_bomb(path):
    member = gzip.compress(b"1,2\n" * 2_500_000)
    path.write_bytes(gzip.compress(b"a,b\n") + member * 1000)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 60_000_000)


def stray_cell(address):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[address] = "id", "stray"
    return book.save


def stray_open_document(path):
    row = "<table:table-row{}>{}</table:table-row>".format
    gap = '<table:table-cell table:number-columns-repeated="37"/>'
    empty = row(' table:number-rows-repeated="999998"', gap)
    write_ods(path, row("", ods_cell("id")), empty, row("", gap + ods_cell("stray")))


def claiming_rows(rows, at, size):
    """A small SPSS or Stata file whose header states another number of rows."""

    def make(path):
        write_table(pl.DataFrame({f"c{i}": [1.5] for i in range(26)}), path)
        content = path.read_bytes()
        start = at if isinstance(at, int) else content.index(at) + len(at)
        path.write_bytes(content[:start] + rows.to_bytes(size, "little") + content[start + size :])

    return make


def long_parquet(path):
    pl.select(a=pl.repeat(True, limits.ROWS + 1)).write_parquet(path)


def wide_parquet(path):
    pl.select(pl.repeat(True, limits.ROWS).alias(f"c{i}") for i in range(26)).write_parquet(path)


def wordy_parquet(path):
    pl.select(a=pl.repeat("x" * 100_000, 50_000)).write_parquet(path)


def text(make):
    return lambda path: path.write_text(make())


WIDE = ",".join(f"c{i}" for i in range(limits.COLUMNS + 1))
PAST_A_LIMIT = {
    "rows.csv": (text(lambda: "a,b\n" + ",\n" * (limits.ROWS + 1)), "10,000,000 rows"),
    "columns.csv": (text(lambda: f"{WIDE}\n{WIDE}\n"), "20,000 columns"),
    "cell.csv": (text(lambda: "a,b\n" + "1,2\n" * 5000 + "1," + "x" * 140_000), "131,072 char"),
    "line.csv": (text(lambda: "a," * 3_000_000), "4,000,000 characters in one line"),
    "sparse.arff": (
        text(
            lambda: (
                "".join(f"@attribute a{i} real\n" for i in range(5000)) + "@data\n" + "{}\n" * 10**5
            )
        ),
        "250,000,000 cells",
    ),
    "bomb.csv.gz": (gzip_bomb, "250 times its size"),
    "bomb.xlsx": (zip_bomb, "250 times its size"),
    "stray.xlsx": (stray_cell("XFD1048576"), "row 1,048,576 and column 16,384"),
    "sparse.xlsx": (stray_cell("AL1000000"), "row 1,000,000 and column 38"),
    "sparse.ods": (stray_open_document, "row 1,000,000 and column 38"),
    "rows.sav": (claiming_rows(limits.ROWS + 1, 80, 4), "10,000,000 rows"),
    "cells.dta": (claiming_rows(limits.ROWS, b"<N>", 8), "250,000,000 cells"),
    "bomb.sav": (claiming_rows(9_000_000, 80, 4), "250 times its size"),
    "rows.parquet": (long_parquet, "10,000,000 rows"),
    "cells.parquet": (wide_parquet, "250,000,000 cells"),
    "text.parquet": (wordy_parquet, "4,000,000,000 bytes of text"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory that Linux enforces")
def test_files_past_a_limit_are_refused_within_two_gigabytes(tmp_path):
    for name, (make, _) in PAST_A_LIMIT.items():
        make(tmp_path / name)
    command = [sys.executable, "-c", READ_UNDER_A_CAP, *PAST_A_LIMIT]
    # On many cores, the threads' own memory would use up the cap.
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"}
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True
    )
    for said, (name, (_, limit)) in zip(
        done.stdout.splitlines(), PAST_A_LIMIT.items(), strict=True
    ):
        assert said.startswith(name)
        assert limit in said
