"""Every command's time and peak memory on small, wide and long tables."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import best_time, print_table, run_all

TABLES = {
    "small": (500, 20),
    "wide": (2_000, 1_000),
    "long": (100_000, 50),
    "million": (1_000_000, 50),
}
# In the order in which they run. Each needs the files that those before it leave.
COMMANDS = {
    "inspect": "inspect table.csv --target outcome",
    "start": "start table.csv --target outcome --id record -o study.askwise",
    "plan": "plan study.askwise --rows {asked} -o round.csv",
    "merge": "merge study.askwise answers.csv",
    "status": "status study.askwise",
    "export": "export study.askwise -o completed.csv",
    "backtest": "backtest study.askwise --jobs 1 --repeats 2 --strategy surprise",
    "report": "report study.askwise -o report.html",
    "train, campaign": "train study.askwise -o study.model",
    "train, table": "train table.csv --target outcome --id record -o table.model",
    "predict": "predict table.model table.csv -o scored.csv",
    "suggest": "suggest table.model table.csv -o next.csv",
    "refresh": "refresh study.askwise newer.csv",
    "undo": "undo study.askwise",
}
ASKWISE = str(Path(sys.executable).with_name("askwise"))
# A child's peak starts from its parent's, so a small process stands between us and the command.
METER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
seconds, unit = time.perf_counter() - start, 1 if sys.platform == "darwin" else 1024
print(json.dumps([seconds, used.ru_maxrss * unit / 1e6, used.ru_utime + used.ru_stime]))
"""


def invent(rows: int, width: int) -> pl.DataFrame:
    """Correlated measurements, a tenth of them categories, and an outcome that depends on them."""
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((rows, 6), np.float32)
    X = causes @ rng.standard_normal((6, width), np.float32)
    X += 2 * rng.standard_normal((rows, width), np.float32)
    risk = causes[:, 0] * causes[:, 1] + 2 * causes[:, 2] + rng.logistic(size=rows)
    names = [f"c{j}" for j in range(width)]
    return pl.DataFrame(X, names).select(
        pl.format("R{}", pl.int_range(rows)).alias("record"),
        *(
            pl.col(name).round(3) if j % 10 else pl.format("kind {}", pl.col(name) // 2).alias(name)
            for j, name in enumerate(names)
        ),
        outcome=pl.Series(np.where(risk > 1.5, "yes", "no")),
    )


def with_gaps(truth: pl.DataFrame, complete_share: float) -> pl.DataFrame:
    """All but the first rows lack a third of the columns, and a tenth of the other cells."""
    rng = np.random.default_rng(1)
    complete = np.arange(truth.height) < complete_share * truth.height
    return truth.with_columns(
        pl.when(pl.Series(complete | (rng.random(truth.height) > (0.1 if j % 3 else 1)))).then(name)
        for j, name in enumerate(truth.columns[1:-1])
    )


def metered(command: str, folder: Path) -> list[float]:
    """One command's seconds, megabytes and CPU seconds."""
    meter = [sys.executable, "-c", METER, ASKWISE, *command.split()]
    return list(json.loads(subprocess.check_output(meter, cwd=folder)))


def measure(table: str) -> dict[str, list[float]]:
    """Each command's figures."""
    rows, width = TABLES[table]
    truth, results = invent(rows, width), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with_gaps(truth, 0.3).write_csv(folder / "table.csv")
        with_gaps(truth, 0.31).write_csv(folder / "newer.csv")
        for label, command in COMMANDS.items():
            if label == "merge":
                asked = pl.read_csv(folder / "round.csv", columns=["record"])
                truth.join(asked, "record").drop("outcome").write_csv(folder / "answers.csv")
            results[label] = metered(command.format(asked=max(rows // 100, 25)), folder)
            print(table, label, *(f"{figure:.1f}" for figure in results[label]), file=sys.stderr)
    return results


def report(results: dict[str, dict[str, list[float]]]) -> None:
    def cells(label: str) -> list[str]:
        shown = ["{:.1f} s, {:,.0f} MB".format(*table[label]) for table in results.values()]
        if growing:
            growth = np.divide(results["million"][label], results["long"][label])
            shown.append("{:.1f}x, {:.1f}x".format(*growth))
        return [label, *shown]

    growing = {"long", "million"} <= results.keys()
    shapes = ["{:,} x {:,}".format(*TABLES[table]) for table in results]
    print_table(["Command", *shapes, *["Growth"] * growing], map(cells, COMMANDS))


def report_start_up() -> None:
    def seconds(*command: str) -> str:
        return f"{best_time(lambda: subprocess.check_output(command)):.2f} s"

    print_table(
        ["`askwise --help`", '`python -c "import sklearn"`'],
        [[seconds(ASKWISE, "--help"), seconds(sys.executable, "-c", "import sklearn")]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    tables = parser.parse_args().tables
    results = run_all("scale", measure, ([table] for table in tables))
    report(dict(zip(tables, results, strict=True)))
    report_start_up()


if __name__ == "__main__":
    main()
