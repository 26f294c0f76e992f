"""What the benchmarks share: their options, resumable parallel runs, timing, tables and plots."""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import track

from askwise.files import replacing

RESULTS = Path(__file__).parent / "results"
IMAGES = Path(__file__).parent.parent / "docs" / "images"


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of NAME.csv.gz files")
    parser.add_argument("--jobs", type=int, default=2, help="processes, of one thread each")
    return parser


def run_all(
    name: str, work: Callable[..., Any], cases: Iterable[Sequence[Any]], jobs: int = 1
) -> list[Any]:
    """`work(*case)` for every case. Results are kept as JSON, so an interrupted run resumes.

    Delete benchmarks/results/NAME to measure afresh.
    """
    cases = list(cases)
    paths = [
        RESULTS / name / (re.sub(r"[^\w.+-]+", "_", "-".join(map(str, c))) + ".json") for c in cases
    ]
    (RESULTS / name).mkdir(parents=True, exist_ok=True)
    calls = [
        delayed(_keep)(path, work, case)
        for case, path in zip(cases, paths, strict=True)
        if not path.exists()
    ]
    finished = Parallel(jobs, return_as="generator_unordered")(calls)
    for _ in track(finished, name, total=len(calls), console=Console(stderr=True), transient=True):
        pass
    return [json.loads(path.read_text()) for path in paths]


def _keep(path: Path, work: Callable[..., Any], case: Sequence[Any]) -> None:
    result = json.dumps(work(*case), default=lambda array: array.tolist())
    with replacing(path) as temporary:
        temporary.write_text(result)


def best_time(work: Callable[[], Any], repeats: int = 3) -> float:
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, as the docs show it."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def save_figure(figure: Figure, name: str) -> None:
    IMAGES.mkdir(exist_ok=True)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(IMAGES / f"{name}.png", dpi=100, bbox_inches="tight")
