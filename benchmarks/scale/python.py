"""The time of every feature through Python, on the tables of the scale benchmark."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import askwise
from benchmarks.common import print_table, run_all
from benchmarks.scale.__main__ import TABLES, invent, with_gaps


def measure(table: str) -> dict[str, float]:
    """The seconds of each call, in the order in which they are made."""
    rows, width = TABLES[table]
    truth, seconds = invent(rows, width), {}
    frame, newer = with_gaps(truth, 0.3), with_gaps(truth, 0.31)
    features = frame.drop("record", "outcome")

    def timed(name: str, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments, **options)
        seconds[name] = time.perf_counter() - start
        return result

    with tempfile.TemporaryDirectory() as folder:
        timed("inspect_table", askwise.inspect_table, frame, "outcome")
        campaign = timed("Campaign", askwise.Campaign, frame, "outcome", "record")
        plan = timed("plan", campaign.plan, max(rows // 100, 25))
        answers = truth.filter(truth["record"].is_in(plan.ids)).drop("outcome")
        timed("record", campaign.record, answers)
        timed("advise", askwise.advise, campaign)
        timed("export", campaign.export)
        timed("backtest", askwise.backtest, campaign, "surprise", repeats=2, n_jobs=1)
        timed("write_report", askwise.write_report, campaign, Path(folder, "report.html"))
        corrected = timed("campaign.fit", campaign.fit)
        timed("its predict_proba", corrected.predict_proba, features)
        model = timed("GapClassifier.fit", askwise.GapClassifier().fit, features, frame["outcome"])
        timed("predict_proba", model.predict_proba, features)
        timed("suggest", askwise.suggest, model, features)
        timed("refresh", campaign.refresh, newer)
        timed("undo", campaign.undo)
        timed("save", campaign.save, Path(folder, "study.askwise"))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    tables = parser.parse_args().tables
    for name in askwise.__all__:
        getattr(askwise, name)  # so that no step pays for an import
    results = run_all("scale-python", measure, ([table] for table in tables))
    print_table(
        ["Seconds", *("{:,} x {:,}".format(*TABLES[table]) for table in tables)],
        ([f"`{step}`", *(f"{times[step]:.2f}" for times in results)] for step in results[0]),
    )


if __name__ == "__main__":
    main()
