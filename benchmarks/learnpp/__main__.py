"""The experiments of the Learn++.MF paper: accuracy and rows processed as cells go missing."""

from collections import defaultdict
from functools import partial
from typing import Any

from benchmarks.common import options, run_all
from benchmarks.learnpp import report
from benchmarks.learnpp.runs import FURTHER, PAPER, run


def cases(seeds: int) -> list[tuple[Any, ...]]:
    """Experiment, data set, seed and, where they are not "auto", the two sizes."""
    names = [*PAPER, *FURTHER]
    sized = [
        (name, seed, count, size)
        for name, (sizes, most) in (PAPER | FURTHER).items()
        for seed in range(seeds)
        for count, size in [*((most, size) for size in sizes), (most // 10, sizes[0])]
    ]
    return [
        *(("paper_method", *case) for case in sized),
        *(("paper_method", name, seed) for name in FURTHER for seed in range(seeds)),
        *(("assumption", name, 0) for name in names),
        *(
            (experiment, name, seed)
            for experiment in ("rivals", "defaults", "gap_classifier")
            for name in names
            for seed in range(seeds)
        ),
    ]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=3000, help="the most rows taken from a set")
    arguments = parser.parse_args()
    work, wanted = partial(run, arguments.data, arguments.rows), cases(arguments.seeds)
    outcomes = run_all(f"learnpp-{arguments.rows}", work, wanted, arguments.jobs)
    results: report.Results = defaultdict(list)
    for (experiment, name, _, *sizes), outcome in zip(wanted, outcomes, strict=True):
        results[experiment, name, *sizes].append(outcome)
    report.show(dict(results))


if __name__ == "__main__":
    main()
