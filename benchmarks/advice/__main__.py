"""Do the intervals of `status` hold the truth, and what does following its advice lose?"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from askwise.evaluation.stopping import DEFAULT_DEMAND
from askwise.metrics import METRICS, Metric
from askwise.notices import receiving
from benchmarks.advice.runs import SHARES, Step, run
from benchmarks.common import options, print_table, run_all

TUNED = ("spambase", "adult", "pendigits", "hmeq", "credit", "thyroid_sick")
HELD_OUT = ("optdigits", "online_shoppers", "bank_marketing")
FEW_SETS = ("hmeq", "credit", "online_shoppers")
SETTINGS = {
    "columns": (*TUNED, *HELD_OUT),
    "scattered": (*TUNED, *HELD_OUT),
    "biased replies": FEW_SETS,
    "few gaps": FEW_SETS,
    "a number": ("concrete", "computers", "doctor_visits"),
}
WILMS_RUNS = 8  # per seed
FIRST_SEED = 8  # the earlier ones were used in tuning
STOPS = ("stop", "buy nothing")
Steps = list[Step]
Runs = list[dict[str, Steps]]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=6, help="campaigns per data set and setting")
    parser.add_argument("--effort", type=float, default=0.3, help="that of the model")
    arguments = parser.parse_args()
    cases = []
    for seed in range(FIRST_SEED, FIRST_SEED + arguments.seeds):
        cases += [(name, setting, seed) for setting, names in SETTINGS.items() for name in names]
        cases += [("wilms", "histology", WILMS_RUNS * seed + at) for at in range(WILMS_RUNS)]
    work = partial(_quietly, arguments.data, arguments.effort)
    runs = run_all(f"advice-{arguments.effort:g}", work, cases, arguments.jobs)

    def having(*labels: str) -> Runs:
        return [one for one, case in zip(runs, cases, strict=True) if set(labels) & set(case)]

    classes = having(*TUNED, *HELD_OUT)
    groups = {"classes": classes, "held-out sets": having(*HELD_OUT), "Wilms": having("wilms")}
    groups["a number"] = having("a number")
    _print_outcomes(groups)
    _print_settings({label: having(label) for label in (*list(SETTINGS)[:-1], *TUNED, *HELD_OUT)})
    _print_ablation(classes, groups["Wilms"])


def _quietly(*arguments: Any) -> dict[str, Steps]:
    with threadpool_limits(1), receiving(lambda _: None):
        return run(*arguments)


def _covered(figures: Iterable[tuple[dict[str, float], float]]) -> str:
    return f"{np.mean([said['low'] <= truth <= said['high'] for said, truth in figures]):.0%}"


def _quality_covered(runs: Runs, metric: Metric, key: str = "quality") -> str:
    return _covered((s[key], s["truth as judged"]) for one in runs for s in one[metric.name])


def _forecasts(runs: Runs, metric: Metric) -> list[tuple[Step, float]]:
    """Each step that had a forecast, with what the next round did gain."""
    pairs = (pair for one in runs for pair in pairwise(one[metric.name]) if "gain" in pair[0])
    return [(now, metric.gain(now["truth"], then["truth"])) for now, then in pairs]


def _regrets(steps: Steps, metric: Metric) -> np.ndarray:
    """How far stopping at each step falls short of the best stop in hindsight.

    A stop's value is its quality, as a share of the way from guessing to perfection, less the
    price of the records asked at the rate that the advice assumes.
    """
    net = np.array([metric.gain(0, s["truth"]) / steps[0]["span"] for s in steps])
    net -= DEFAULT_DEMAND * np.array([step["asked"] for step in steps])
    return net.max() - net


def _advised(step: Step) -> bool:
    return step.get("verdict") in STOPS


def _follow(runs: Runs, metric: Metric, stops: Callable[[Step], bool] = _advised) -> list[str]:
    """The share asked, the regret, that of the best fixed share, their ratio, and bad stops."""
    each = [one[metric.name] for one in runs]
    regrets = np.array([_regrets(steps, metric) for steps in each])
    at = [next((i for i, s in enumerate(steps) if stops(s)), len(SHARES)) for steps in each]
    regret, fixed = regrets[np.arange(len(at)), at].mean(), regrets.mean(axis=0).min()
    bad = [gain > 2 * step["needed"] for step, gain in _forecasts(runs, metric) if stops(step)]
    asked = np.mean([steps[i]["asked"] for steps, i in zip(each, at, strict=True)])
    ratio = f"{regret / fixed:.2f}" if fixed else ""
    figures = f"{asked:.0%}", f"{regret:.2%}", f"{fixed:.2%}", ratio
    return [*figures, f"{sum(bad)} of {len(bad)}"]


_FOLLOWING = ["asked", "regret", "best fixed share", "ratio", "stops before a double gain"]


def _print_outcomes(groups: dict[str, Runs]) -> None:
    lines = [(label, runs, METRICS[name]) for label, runs in groups.items() for name in runs[0]]
    rows = [[label, metric.name, *_follow(runs, metric)] for label, runs, metric in lines]
    print_table(["campaigns", "metric", *_FOLLOWING], rows)
    rows = []
    for label, runs, metric in lines:
        forecasts = _forecasts(runs, metric)
        said, true = np.sum(
            [np.array([s["gain"]["value"], g]) / s["span"] for s, g in forecasts], 0
        )
        quality = (_quality_covered(runs, metric, key) for key in ("quality", "without allowance"))
        gains = _covered((step["gain"], gain) for step, gain in forecasts)
        rows.append([label, metric.name, *quality, gains, f"{said / true:.2f}"])
    header = ["quality covered", "without allowance", "gain covered", "forecast over true gain"]
    print_table(["campaigns", "metric", *header], rows)


def _print_settings(groups: dict[str, Runs]) -> None:
    metric = METRICS["log_loss"]
    rows = [
        [label, _quality_covered(runs, metric), *_follow(runs, metric)]
        for label, runs in groups.items()
    ]
    print_table(["log loss", "quality covered", *_FOLLOWING], rows)


def _print_ablation(classes: Runs, wilms: Runs) -> None:
    def scaled(trend: float, unlearned: float) -> Callable[[Step], bool]:
        def stops(step: Step) -> bool:
            if "gain" not in step:
                return _advised(step)
            parts = step["gain"]["value"] - step["unlearned"], step["unlearned"]
            return np.dot(parts, (trend, unlearned)) < step["needed"]

        return stops

    rows = [
        [
            *factors,
            *_follow(classes, METRICS["log_loss"], scaled(*factors))[3:],
            _follow(wilms, METRICS["auc"], scaled(*factors))[4],
        ]
        for factors in ((1, 1), (0, 1), (1, 0), (0.5, 1), (2, 1), (1, 0.5), (1, 2))
    ]
    print_table(["trend times", "unlearned times", *_FOLLOWING[3:], "on Wilms, by AUC"], rows)


if __name__ == "__main__":
    main()
