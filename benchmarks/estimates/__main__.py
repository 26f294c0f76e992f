"""How precise are the estimates from a planned sample, and do their intervals cover?"""

from pathlib import Path

import numpy as np

from benchmarks.common import options, print_table, run_all
from benchmarks.estimates import simulation, survey
from benchmarks.estimates.simulation import DESIGNS
from benchmarks.estimates.studies import STUDIES, load

BATCH = 50  # runs that are kept as one result
FIRST_SEED = 100_000  # the method was worked out on lower seeds
PLAIN_RUNS = 4  # times as many for the plain random sample, which is cheap and the yardstick


def errors(folder: Path, name: str, design: str, batch: int) -> np.ndarray:
    """Each run's slopes less those of the whole table."""
    study, table = STUDIES[name], load(folder, name)
    slopes = [simulation.sampled(study, table, design, seed) for seed in _seeds(batch)]
    return np.array(slopes) - study.fit(table)


def intervals(folder: Path, name: str, batch: int) -> np.ndarray:
    """Each run's slopes and their intervals, less the population's slopes."""
    study, table = STUDIES[name], load(folder, name)
    found = [simulation.troubled(study, table, seed, table.height) for seed in _seeds(batch)]
    return np.array(found) - study.fit(table)[:, None]


def _seeds(batch: int) -> range:
    return range(FIRST_SEED + batch * BATCH, FIRST_SEED + (batch + 1) * BATCH)


def precision(folder: Path, names: list[str], batches: int, jobs: int, rivals: bool) -> None:
    designs, rows = DESIGNS if rivals else (DESIGNS[0], DESIGNS[-1]), []
    for name in names:
        squared = {}
        for design in designs:
            count = batches * (PLAIN_RUNS if design == "random" else 1)
            cases = [(name, design, batch) for batch in range(count)]
            found = run_all("estimates", lambda *case: errors(folder, *case), cases, jobs)
            squared[design] = np.mean(np.concatenate(found) ** 2, axis=0)
        gains = [squared["random"] / squared[design] for design in designs[1:]]
        known = " and ".join(f"{gain:.0f}" for gain in gains[-1][1:])
        rows.append([name, *(f"{gain[0]:.2f}" for gain in gains), known])
    print_table(["Table", *designs[1:], "known columns"], rows)


def coverage(folder: Path, names: list[str], batches: int, jobs: int) -> None:
    rows = []
    for name in names:
        cases = [(name, batch) for batch in range(batches)]
        found = run_all("estimates-coverage", lambda *case: intervals(folder, *case), cases, jobs)
        error, low, high = np.concatenate(found).T
        covered = (f"{share:.1%}" for share in np.mean((low < 0) & (high > 0), axis=1))
        bias = np.nanmean(error, axis=1) / np.nanstd(error, axis=1)
        blank = np.isnan(error).any(axis=0).sum()
        rows.append([name, *covered, ", ".join(f"{each:z.2f}" for each in bias), blank])
    print_table(["Table", "bought", "first known", "second known", "bias in SDs", "blank"], rows)


def agreement() -> None:
    rows = []
    for (design, model), theirs in survey.by_r().items():
        differences = np.abs(survey.by_askwise(design, model) / theirs - 1).reshape(2, -1)
        rows.append([design, model, *(f"{largest:.3%}" for largest in differences.max(axis=1))])
    print_table(["Design", "Model", "estimates differ by", "standard errors by"], rows)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("part", choices=["precision", "coverage", "survey"])
    parser.add_argument("--tables", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--no-rivals", action="store_true", help="skip the raked rival designs")
    given = parser.parse_args()
    size = given.data, given.tables, -(-given.runs // BATCH), given.jobs
    if given.part == "precision":
        precision(*size, rivals=not given.no_rivals)
    elif given.part == "coverage":
        coverage(*size)
    else:
        agreement()


if __name__ == "__main__":
    main()
