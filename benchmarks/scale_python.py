"""The time of every feature through Python, on the tables of the scale benchmark."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import askwise
from benchmarks.common import best_time, print_table, run_all
from benchmarks.scale import TABLES, invent, with_gaps


def steps(rows: int, width: int, folder: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each call is made before the next is prepared, which is not timed."""
    truth, made = invent(rows, width), {}
    table, newer = with_gaps(truth, 0.3), with_gaps(truth, 0.31)
    features = table.drop("record", "outcome")

    def keep(name: str, make: Callable[..., Any], *arguments: Any) -> Callable[[], None]:
        return lambda: made.update({name: make(*arguments)})

    yield "inspect_table", partial(askwise.inspect_table, table, "outcome")
    yield "Campaign", keep("campaign", askwise.Campaign, table, "outcome", "record")
    campaign = made["campaign"]
    yield "plan", keep("plan", campaign.plan, max(rows // 100, 25))
    answers = truth.filter(truth["record"].is_in(made["plan"].ids)).drop("outcome")
    yield "record", partial(campaign.record, answers)
    yield "advise", partial(askwise.advise, campaign)
    yield "export", campaign.export
    yield "backtest", partial(askwise.backtest, campaign, "surprise", repeats=2, n_jobs=1)
    yield "write_report", partial(askwise.write_report, campaign, folder / "report.html")
    yield "campaign.fit", keep("model", campaign.fit)
    yield "its predict_proba", partial(made["model"].predict_proba, features)
    model = askwise.GapClassifier()
    yield "GapClassifier.fit", partial(model.fit, features, table["outcome"])
    yield "predict_proba", partial(model.predict_proba, features)
    yield "suggest", partial(askwise.suggest, model, features)
    yield "refresh", partial(campaign.refresh, newer)
    yield "undo", campaign.undo
    yield "save", partial(campaign.save, folder / "study.askwise")


def measure(table: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        return {name: best_time(call, 1) for name, call in steps(*TABLES[table], Path(folder))}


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
