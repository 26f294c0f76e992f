"""What each member and tuned constant of the gap ensemble buys, on the sets used for tuning."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.stats import gmean
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from askwise.data import Layout
from askwise.models.gap import ensemble
from askwise.notices import receiving
from benchmarks.common import options, print_table, run_all
from benchmarks.data import Dataset, load, split
from benchmarks.prediction.runs import OURS, TEST_SHARE, build, hidden, score
from benchmarks.prediction.variants import CONSTANTS, MEMBERS, SIZE_LAWS, member_of

SHORT = [
    *("dermatology", "ecoli", "hepatitis", "house_votes", "ionosphere"),
    *("mammographic_mass", "pima", "titanic", "wdbc"),
]
LONG = ["hmeq", "mfeat_fourier", "online_shoppers", "pendigits", "telco_churn", "thyroid_sick"]
NUMBERS = ["ames", "concrete", "deliveries", "doctor_visits", "hotel_rates", "meats"]
TESTS = {"0%": ["0%", "30%"], "30%": ["30%"]}  # by the share hidden in training


class Group(NamedTuple):
    sets: list[str]  # names, or the shapes of generated tables
    seeds: int
    max_rows: int | None = 6000


GROUPS = {
    "Short tables": Group(SHORT, 3),
    "Long tables": Group(LONG, 1),
    "Numbers": Group([f"numeric/{name}" for name in NUMBERS], 1),
    "Generated": Group(["6000x50"], 2),
}
SIZES = {
    "Short tables": Group(SHORT, 3),
    "Long tables": Group(LONG, 1, None),
    "100,000 x 50": Group(["100000x50"], 1, None),
    "3,000 x 500": Group(["3000x500"], 1),
}
STUDIES = {"constants": (MEMBERS | CONSTANTS, GROUPS), "sizes": (SIZE_LAWS, SIZES)}


def _data(folder: Path, name: str, seed: int) -> Dataset:
    """A generated table has smooth interactions, which few of the real sets have."""
    if not name[0].isdigit():
        return load(folder, name)
    n_rows, width = map(int, name.split("x"))
    X, y = make_classification(n_rows, width, n_informative=15, n_redundant=15, random_state=seed)
    return Dataset(pl.DataFrame(X), X, y, Layout.numeric(width))


@contextmanager
def _reusing(
    fits: dict[Any, Any], refitted: tuple[str, ...], seconds: list[float]
) -> Iterator[None]:
    """Members that a variant leaves alone keep their fits. `seconds` gets each one's time."""
    run = ensemble._on_one_thread

    def timed(task: Any, rng: np.random.Generator) -> tuple[Any, float]:
        start = time.process_time()
        return run(task, rng), time.process_time() - start

    def remembered(task: Any, rng: np.random.Generator) -> Any:
        key = member_of(task.func.__self__), task.func.__name__
        own = {} if key[0] in refitted else fits
        if key not in own:
            own[key] = timed(task, rng)
        seconds.append(own[key][1])
        return own[key][0]

    with patch.object(ensemble, "_on_one_thread", remembered):
        yield


def measure(
    folder: Path, study: str, name: str, max_rows: int | None, training: str, seed: int
) -> dict[str, list[float]]:
    """Each variant's log loss or RMSE on the test cases, and then its members' time to fit."""
    data, fits, found = _data(folder, name, seed), {}, {}
    train, test = split(data.y, seed, TEST_SHARE, max_rows)
    for label, variant in STUDIES[study][0].items():
        seconds: list[float] = []
        with threadpool_limits(1), receiving(lambda _: None), ExitStack() as patches:
            patches.enter_context(_reusing(fits, variant.refitted, seconds))
            for change in variant.patches:
                patches.enter_context(patch.object(*change))
            model = build(OURS, data, seed).fit(hidden(data, training, seed)[train], data.y[train])
            tests = (hidden(data, case, seed)[test] for case in TESTS[training])
            scores = [score(model, X, data.y[test], data) for X in tests]
        found[label] = [*(own.get("rmse") or own["log loss"] for own in scores), sum(seconds)]
    return found


def column(folder: Path, jobs: int, study: str, group: Group) -> list[str]:
    """For each variant, the rise in loss in each test case, and the change in the time to fit."""
    rises, seconds = [], 0
    for training in TESTS:
        seeds = product(group.sets, range(group.seeds))
        cases = [(study, name, group.max_rows, training, seed) for name, seed in seeds]
        runs = run_all("ablation", partial(measure, folder), cases, jobs)
        figures = np.array([[run[label] for label in STUDIES[study][0]] for run in runs])
        rises.append(gmean(figures / figures[:, :1])[:, :-1] - 1)
        seconds += figures[:, :, -1].sum(axis=0)
    return [
        " / ".join(f"{100 * rise:+.1f}" for rise in own) + f" ({time:+.0%})"
        for own, time in zip(np.hstack(rises), seconds / seconds[0] - 1, strict=True)
    ]


def main() -> None:
    arguments = options(__doc__).parse_args()
    print("Rise in %: no gaps added / 30% hidden in the test / in both (change in time)\n")
    for study, (variants, groups) in STUDIES.items():
        columns = [column(arguments.data, arguments.jobs, study, one) for one in groups.values()]
        print_table(["Variant", *groups], list(zip(variants, *columns, strict=True))[1:])


if __name__ == "__main__":
    main()
