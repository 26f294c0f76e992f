"""GapRegressor beside five peers: its error with and without gaps, and its intervals."""

from dataclasses import replace

import numpy as np
from scipy.stats import gmean

from benchmarks.common import options, print_table
from benchmarks.data import names
from benchmarks.prediction.cases import SHARES
from benchmarks.prediction.peers import CATBOOST, REGRESSORS
from benchmarks.prediction.results import NO_GAPS, TEST_GAPS, Results, by_use
from benchmarks.prediction.runs import OURS


def main() -> None:
    arguments = options(__doc__).parse_args()
    results = Results(arguments.data, arguments.jobs, long_seeds=1)
    sets = [f"numeric/{name}" for name in names(arguments.data / "numeric")]
    print_errors(results, sets)
    print_intervals(results, sets)


def print_errors(results: Results, sets: list[str]) -> None:
    whole = replace(results, max_rows=None)
    ours, theirs = (whole.get(model, sets, NO_GAPS, "rmse") for model in (OURS, CATBOOST))
    plain = ours / theirs
    ours, *peers = (results.get(model, sets, TEST_GAPS, "rmse") for model in (OURS, *REGRESSORS))
    ratios = np.vstack([plain, ours / np.array(peers)])
    rows = [(label, gmean(ratios[:, own], axis=1)) for label, own in by_use(sets).items()]
    rows += [(name.removeprefix("numeric/"), own) for name, own in zip(sets, ratios.T, strict=True)]
    header = ["RMSE over the peer's", "CatBoost, whole tables", *REGRESSORS]
    print_table(header, [(label, *(f"{ratio:.3f}" for ratio in own)) for label, own in rows])


def print_intervals(results: Results, sets: list[str]) -> None:
    rows = []
    for share in SHARES:
        covered, width = (results.get(OURS, sets, ("0%", share), s) for s in ("coverage", "width"))
        span = f"{covered.min():.1%} to {covered.max():.1%}"
        rows.append((share, f"{covered.mean():.1%}", span, f"{width.mean():.2f}"))
    print_table(["Test cells hidden", "Coverage", "Over the sets", "Width, in deviations"], rows)


if __name__ == "__main__":
    main()
