"""GapClassifier beside CatBoost: on whole tables, and with 30% of the test cells hidden."""

from dataclasses import replace

from scipy.stats import gmean

from benchmarks.common import options, print_table
from benchmarks.data import names
from benchmarks.prediction.peers import CATBOOST, MASKED_CATBOOST
from benchmarks.prediction.results import NO_GAPS, TEST_GAPS, Results, by_use
from benchmarks.prediction.runs import OURS

# Masked copies of these would keep CatBoost busy for hours.
TOO_WIDE = ["isolet", "mfeat_factors", "mfeat_fourier"]


def main() -> None:
    arguments = options(__doc__).parse_args()
    results, sets = Results(arguments.data, arguments.jobs, long_seeds=1), names(arguments.data)
    print_whole(replace(results, max_rows=None), sets)
    print_with_gaps(results, [name for name in sets if name not in TOO_WIDE])


def print_whole(results: Results, sets: list[str]) -> None:
    ours, theirs, our_time, their_time = (
        results.get(model, sets, NO_GAPS, score)
        for score in ("log loss", "seconds")
        for model in (OURS, CATBOOST)
    )
    ratios, speed = ours / theirs, their_time / our_time
    rows = [
        (
            label,
            f"{gmean(ratios[own]):.3f}",
            f"{ratios[own].max():.2f}",
            f"{gmean(speed[own]):.1f}x",
        )
        for label, own in by_use(sets).items()
    ]
    print_table(["Data sets", "Log loss over CatBoost's", "Worst set", "Fit, speed-up"], rows)
    rows = [
        (
            name,
            f"{results.n_rows(name):,}",
            *(f"{figure[at]:.3f}" for figure in (ours, theirs, ratios)),
            f"{our_time[at]:.1f} / {their_time[at]:.1f}",
        )
        for at, name in enumerate(sets)
    ]
    print_table(["Set", "Rows", "Log loss", "CatBoost's", "Ratio", "Fit, seconds"], rows)


def print_with_gaps(results: Results, sets: list[str]) -> None:
    ours, plain, masked = (
        results.get(model, sets, TEST_GAPS, "log loss")
        for model in (OURS, CATBOOST, MASKED_CATBOOST)
    )
    rows = [
        (label, *(f"{gmean(ours[own] / peer[own]):.3f}" for peer in (plain, masked)))
        for label, own in by_use(sets).items()
    ]
    print_table(["Log loss, 30% hidden", "Over CatBoost's", "Over masked CatBoost's"], rows)
    losses = [(name, f"{r:.3f}") for name, r in zip(sets, ours / masked, strict=True) if r > 1]
    print_table(["Masked CatBoost wins", "Ratio"], losses)


if __name__ == "__main__":
    main()
