"""Rerun the experiments of the MDIS paper, and print the tables of docs/benchmarks/mdis.md."""

from functools import partial
from pathlib import Path

from benchmarks.common import options, run_all
from benchmarks.mdis import report
from benchmarks.mdis.plan import Experiment, experiments
from benchmarks.mdis.runs import curve


def measure(folder: Path, planned: list[Experiment], jobs: int) -> dict[str, report.Part]:
    """The runs of every strategy in every setting, by part. Parts share the runs that they can."""
    cases = {case: None for experiment in planned for case in experiment.cases()}
    results = dict(zip(cases, run_all("mdis", partial(curve, folder), cases, jobs), strict=True))
    parts: dict[str, report.Part] = {}
    for experiment in planned:
        by_strategy = parts.setdefault(experiment.part, {}).setdefault(experiment.setting, {})
        for case in experiment.cases():
            by_strategy.setdefault(case[2], []).append(results[case])
    return parts


def main() -> None:
    parser = options(__doc__)
    parser.add_argument(
        "--full", action="store_true", help="the paper's size, which needs a cluster's worth of CPU"
    )
    parser.add_argument("--own-k", action="store_true", help="only MDIS's curve by batch size")
    arguments = parser.parse_args()
    planned = experiments(arguments.full)
    if arguments.own_k:
        planned = [experiment for experiment in planned if experiment.part == "own-k"]
    parts = measure(arguments.data, planned, arguments.jobs)
    report.print_own_curves(parts["own-k"])
    if arguments.own_k:
        return
    for name in ("main", "uneven", "k", "m", "weka", "ideas", "best"):
        print(f"## {name}\n")
        report.print_differences(parts[name])
    report.print_intervals_apart(parts["main"] | parts["uneven"])
    report.print_by_share(parts["main"], ("random",))
    report.print_by_share(parts["end"], ("jis", "error-sampling", "random"))
    report.print_retention(parts["end"])
    report.plot_curves(parts["main"], "mdis-curves")


if __name__ == "__main__":
    main()
