"""Does ordering tests record by record cost less than the best fixed panel?"""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from askwise import suggest
from askwise.serving.decisions import Policy
from benchmarks.common import best_time, options, print_table, run_all
from benchmarks.decisions import lender, policy, rivals
from benchmarks.decisions.cases import PRICED, STAKES, TUNED, UNSEEN, Case

RIVALS = ("no tests", "all tests", "fixed panel", "band rule")
TIMED, N_TIMED = ("credit", "hmeq", "support2", "spambase"), 20

Costs = dict[str, np.ndarray]  # of each method at each stake, averaged over the seeds


def measure(folder: Path, name: str, prices: str, seeds: int, jobs: int) -> Costs:
    cases = [(name, prices, seed) for seed in range(seeds)]
    costs = {}
    for label, run in ("decisions-rivals", rivals.run), ("decisions", policy.run):
        runs = run_all(label, partial(run, folder), cases, jobs)
        for method in runs[0][0]:
            costs[method] = np.mean([[stake[method] for stake in one] for one in runs], axis=0)
    return costs


def report(random: dict[str, Costs], real: dict[str, Costs]) -> None:
    def over(rival: str) -> list[str]:
        ratios = {name: costs["policy"] / costs[rival] for name, costs in random.items()}
        by_set, every = {name: gmean(own) for name, own in ratios.items()}, list(ratios.values())
        figures = (
            *(gmean(list(by_set.values())), *gmean(every)),
            *(gmean([by_set[name] for name in UNSEEN]), np.median(list(by_set.values()))),
            max(by_set.values()),
        )
        return [rival, *(f"{figure:.2f}" for figure in figures)]

    def of_set(name: str, costs: Costs) -> list[str]:
        ratios = (gmean(costs["policy"] / costs[rival]) for rival in RIVALS)
        same = gmean(costs["policy"] / costs["all tests, same model"])
        return [
            name,
            *(f"{ratio:.2f}" for ratio in (*ratios, same)),
            f"{costs['spent'].mean():.0%}",
        ]

    stakes = [f"Stakes {stake:g}" for stake in STAKES]
    header = ["Over", "All", *stakes, "Unseen sets", "Median set", "Worst set"]
    print_table(header, map(over, RIVALS))
    for title, results in ("Random prices", random), ("Real prices", real):
        header = [title, *RIVALS, "all tests, same model", "Spent"]
        print_table(header, (of_set(name, results[name]) for name in sorted(results)))


def timings(folder: Path, name: str) -> list[str]:
    """For records that have only their free panel, so that all eight tests are open."""
    case = Case.of(folder, name, "random", 0)
    model, losses = policy.fit(case, 0), dict(enumerate(case.losses(max(STAKES))))
    records = case.table.frame[case.test].drop(case.tests).to_dicts()
    ready = Policy(model, case.costs, losses).suggest
    row = [name]
    for call in partial(suggest, model, costs=case.costs, losses=losses), ready:
        times = [best_time(partial(call, record)) for record in records[:N_TIMED]]
        row += [f"{1000 * np.median(times):.1f}", f"{1000 * max(times):.1f}"]
    return [*row, f"{1000 * best_time(partial(ready, records), 1) / len(records):.1f}"]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--speed", action="store_true", help="time one record instead")
    parser.add_argument("--lender", action="store_true", help="run the example on hmeq instead")
    given = parser.parse_args()
    if given.lender:
        lender.report(given.data)
        return
    if given.speed:
        header = ["ms per record", "`suggest`", "slowest", "`Policy`", "slowest", "in a batch"]
        print_table(header, (timings(given.data, name) for name in TIMED))
        return
    run = partial(measure, given.data, seeds=given.seeds, jobs=given.jobs)
    report({n: run(n, "random") for n in TUNED + UNSEEN}, {n: run(n, "real") for n in PRICED})


if __name__ == "__main__":
    main()
