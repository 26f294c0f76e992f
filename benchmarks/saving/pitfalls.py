"""What it costs to train in the usual way on records that were picked by their labels."""

from functools import partial
from itertools import product
from pathlib import Path

from threadpoolctl import threadpool_limits

from askwise.notices import receiving
from benchmarks.common import options, print_table, run_all
from benchmarks.saving.study import Rows, Scores, Study, mean_scores

SETS = ("bank_marketing", "adult", "online_shoppers")
SHARE, SEEDS = 0.1, 3


def measure(folder: Path, name: str, seed: int) -> dict[str, Scores]:
    study = Study.of(folder, name, "columns", seed)
    campaign, tests = study.campaign(), study.data.X[study.test]

    def lightgbm(rows: Rows) -> Scores:
        return study.score(study.lightgbm(rows).predict_proba(tests))

    with threadpool_limits(1), receiving(lambda _: None):
        nothing = lightgbm(study.exported(campaign))
        completed = study.buy(campaign, rows=round(SHARE * len(study.train)))
        rows, for_training = study.exported(campaign), study.exported(campaign, for_training=True)
        return {
            "LightGBM, buying nothing": nothing,
            "LightGBM on the completed rows": lightgbm(rows.only(completed)),
            "LightGBM on the whole table": lightgbm(rows.only(range(len(rows.y)))),
            "LightGBM on the export for training": lightgbm(for_training),
            "`campaign.fit()`": study.score_model(campaign.fit()),
        }


def main() -> None:
    args = options(__doc__).parse_args()
    cases = product(SETS, range(SEEDS))
    runs = run_all("saving-pitfalls", partial(measure, args.data), cases, args.jobs)
    means = [mean_scores(runs[start : start + SEEDS]) for start in range(0, len(runs), SEEDS)]
    print_table(
        ["Accuracy (log loss)", *SETS],
        (
            [way, *(f"{m[way]['accuracy']:.1%} ({m[way]['log loss']:.3f})" for m in means)]
            for way in means[0]
        ),
    )


if __name__ == "__main__":
    main()
