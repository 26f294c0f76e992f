"""Time reading a large CSV file beside polars, and start, merge and export as the rows grow."""

import argparse
import contextlib
import io
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askwise.cli import main as askwise
from askwise.data import hide_cells
from askwise.files import read_table, write_table
from benchmarks.common import best_time, print_table

COLUMNS = 50


def make_table(rows: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table in which 30% of the cells are gaps, and the same table without them."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, COLUMNS)).round(4)
    keys: dict[str, pl.Expr | pl.Series] = {
        "id": pl.format("r{}", pl.int_range(rows)),
        "label": pl.Series(values[:, 0] > 0),
    }
    gaps, truth = (
        pl.DataFrame(X, nan_to_null=True) for X in (hide_cells(values, 0.3, rng), values)
    )
    return gaps.with_columns(**keys), truth.with_columns(**keys)


def time_reading(rows: int) -> Iterator[list[str]]:
    table, _ = make_table(rows)
    forms: dict[str, dict[str, Any]] = {
        "plain": {},
        "quoted, with semicolons and CRLF": {
            "separator": ";",
            "quote_style": "always",
            "line_terminator": "\r\n",
        },
    }
    for name, form in forms.items():
        table.write_csv("large.csv", **form)
        peer = partial(pl.read_csv, "large.csv", separator=form.get("separator", ","))
        theirs, ours = best_time(peer), best_time(partial(read_table, "large.csv"))
        yield [name, f"{theirs:.2f} s", f"{ours:.2f} s", f"{ours / theirs:.1f}"]


def time_commands(rows: int) -> dict[str, float]:
    """In this process, so without Python's start. A tenth of the records are asked and merged."""
    table, truth = make_table(rows)
    write_table(table, "table.csv")
    start = "start table.csv --target label --id id -o planned.askwise --force"
    seconds = {"start": best_time(partial(run, start), 2)}
    run(f"plan planned.askwise --rows {rows // 10} --strategy random -o sheet.csv --force")
    asked = read_table("sheet.csv").select("id")
    write_table(asked.join(truth.drop("label"), on="id"), "answers.csv")

    def merge() -> None:
        shutil.copy("planned.askwise", "study.askwise")
        run("merge study.askwise answers.csv")

    seconds["merge"] = best_time(merge, 2)
    seconds["export"] = best_time(partial(run, "export study.askwise -o completed.csv --force"), 2)
    return seconds


def run(command: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        if askwise(command.split()):
            raise RuntimeError(f"askwise {command} failed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--read-rows", type=int, default=1_000_000, help="of the large CSV file")
    rows = parser.parse_args().read_rows
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        print_table(["file", "polars.read_csv", "read_table", "ratio"], time_reading(rows))
        small, large = time_commands(10_000), time_commands(100_000)
    print_table(
        ["command", "10,000 rows", "100,000 rows", "growth"],
        (
            [n, f"{small[n]:.2f} s", f"{large[n]:.2f} s", f"{large[n] / small[n]:.1f}"]
            for n in small
        ),
    )


if __name__ == "__main__":
    main()
