"""Do the intervals of `status` hold the truth, and what does following its advice lose?"""

import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from askwise import AskwiseWarning
from askwise.evaluation.stopping import DEFAULT_DEMAND
from askwise.metrics import METRICS, Metric
from benchmarks.advice.runs import SHARES, run
from benchmarks.common import options, print_table, run_all

TUNED = ("spambase", "adult", "pendigits", "hmeq")
HELD_OUT = ("credit", "optdigits", "thyroid_sick", "online_shoppers", "bank_marketing")
FEW_SETS = ("hmeq", "credit", "online_shoppers")
SETTINGS = {
    "columns": (*TUNED, *HELD_OUT),
    "scattered": (*TUNED, *HELD_OUT),
    "biased replies": FEW_SETS,
    "few gaps": FEW_SETS,
}
Steps = list[dict[str, Any]]
Runs = list[dict[str, Steps]]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="campaigns per data set and setting")
    arguments = parser.parse_args()
    cases = [
        (name, setting, seed)
        for seed in range(arguments.seeds)
        for setting, names in SETTINGS.items()
        for name in names
    ]
    runs = run_all("advice", partial(_quietly, arguments.data), cases, arguments.jobs)
    groups = {"all": runs}
    for label in (*SETTINGS, *TUNED, *HELD_OUT):
        groups[label] = [one for one, case in zip(runs, cases, strict=True) if label in case]
    groups["held-out sets"] = [one for name in HELD_OUT for one in groups[name]]
    _print_coverage(groups)
    _print_policies(runs)
    _print_regret(groups)
    _print_gains(runs)


def _quietly(folder: Path, *case: Any) -> dict[str, Steps]:
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", AskwiseWarning)
        return run(folder, *case)


def _print_coverage(groups: dict[str, Runs]) -> None:
    def figures(runs: Runs, name: str) -> list[tuple[dict[str, float], float]]:
        return [(s["quality"], s["truth as judged"]) for one in runs for s in one[name]]

    rows = [
        [label, len(figures(runs, "auc")), *(_coverage(figures(runs, name)) for name in METRICS)]
        for label, runs in groups.items()
    ]
    widths = (
        metric.format(np.median([q["high"] - q["low"] for q, _ in figures(groups["all"], name)]))
        for name, metric in METRICS.items()
    )
    print_table(["campaigns", "intervals", *METRICS], [*rows, ["median width", "", *widths]])


def _coverage(figures: Iterable[tuple[dict[str, float], float]]) -> str:
    return f"{np.mean([said['low'] <= truth <= said['high'] for said, truth in figures]):.0%}"


def _advised_stop(steps: Steps) -> int:
    stops = (at for at, step in enumerate(steps) if step["verdict"] in ("stop", "buy nothing"))
    return next(stops, len(steps) - 1)


def _outcome(steps: Steps, stop: int, metric: Metric) -> list[float]:
    """The share asked at `stop` and at the best stop, the quality lost, and the regret.

    The best stop has the most quality, as a share of the way from guessing to perfection, less
    the price of the records asked at the rate that the advice assumes.
    """
    quality = np.array([metric.gain(0, step["truth"]) for step in steps])
    asked = np.array([step["asked"] for step in steps])
    net = quality / steps[0]["span"] - DEFAULT_DEMAND * asked
    best = net.argmax()
    return [asked[stop], asked[best], quality[best] - quality[stop], net[best] - net[stop]]


def _outcomes(runs: Runs, stops: Sequence[int], metric: Metric) -> list[str]:
    each = np.array([_outcome(r[metric.name], s, metric) for r, s in zip(runs, stops, strict=True)])
    asked, best, lost, regret = each.mean(axis=0)
    worst = each[:, 3].max()
    return [
        f"{asked:.0%}",
        f"{best:.0%}",
        metric.format_gain(lost),
        f"{regret:.1%}",
        f"{worst:.1%}",
    ]


_OUTCOMES = ["records asked", "at the best stop", "quality lost", "mean regret", "worst regret"]


def _print_policies(runs: Runs) -> None:
    rows = []
    for name, metric in METRICS.items():
        stops = [_advised_stop(one[name]) for one in runs]
        rows.append([name, "follow the advice", *_outcomes(runs, stops, metric)])
        fixed = {
            f"always ask {share:.0%}": _outcomes(runs, [at] * len(runs), metric)
            for at, share in enumerate((0, *SHARES))
        }
        best = min(fixed, key=lambda policy: float(fixed[policy][3].rstrip("%")))
        rows += [
            [name, policy, *fixed[policy]] for policy in (fixed if name == "log_loss" else [best])
        ]
    print_table(["metric", "policy", *_OUTCOMES], rows)


def _print_regret(groups: dict[str, Runs]) -> None:
    rows = []
    for label, runs in groups.items():
        stops = [_advised_stop(one["log_loss"]) for one in runs]
        nothing = f"{stops.count(0)} of {len(runs)}"
        rows.append([label, nothing, *_outcomes(runs, stops, METRICS["log_loss"])])
    print_table(["campaigns", "buy nothing", *_OUTCOMES], rows)


def _print_gains(runs: Runs) -> None:
    rows = []
    for name, metric in METRICS.items():
        figures = [
            (now["gain"], metric.gain(now["truth"], then["truth"]))
            for one in runs
            for now, then in pairwise(one[name])
            if now["gain"]
        ]
        said, true = np.transpose([(gain["value"], truth) for gain, truth in figures])
        means = map(metric.format_gain, (said.mean(), true.mean()))
        correlation = f"{np.corrcoef(said, true)[0, 1]:.2f}"
        rows.append([name, len(figures), *means, correlation, _coverage(figures)])
    print_table(["metric", "rounds", "expected gain", "true gain", "correlation", "covered"], rows)


if __name__ == "__main__":
    main()
