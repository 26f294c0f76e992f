"""askwise suggest"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from askwise.cli.applying import MATCHING, Matching, beside, check_destination
from askwise.cli.cluster import Scheduler, on_cluster
from askwise.cli.options import (
    READING,
    Force,
    Json,
    Output,
    Reading,
    Repeated,
    column_names,
    retyped,
)
from askwise.cli.output import say, say_json, say_next, say_table

if TYPE_CHECKING:
    import polars as pl

_SHOWN = 10


def suggest(
    model: Path,
    table: Path,
    /,
    *,
    output: Output,
    costs: Path | None = None,
    budget: float | None = None,
    ask: Repeated = (),
    min_gain: float | None = None,
    matching: Matching = MATCHING,
    reading: Reading = READING,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Name, for each record, the missing measurement that is most worth taking.

    Args:
        model: A file that `askwise train` wrote.
        table: A file of records, or a folder of Parquet files.
        output: The table of suggestions to write, or - to print it as CSV.
        costs: A file of prices, as for `start`. Without it, the campaign's, or 1 per measurement.
        budget: Share this amount among the records, the best value first.
        ask: The columns that can be measured. Repeat the option, or separate them by commas.
        min_gain: The least expected fall in log loss that is worth a measurement; 0.005 unless
            given.
    """
    check_destination(output, force, table, model, costs)
    from askwise.files import write_table
    from askwise.formats.model import load_model
    from askwise.serving import suggestions

    fitted = load_model(model)
    with on_cluster(scheduler):
        result = suggestions.suggest(
            fitted,
            matching.records(table, reading),
            costs=costs,
            budget=budget,
            ask=column_names(ask, fitted.encoder_.names) or None,
            min_gain=suggestions.MIN_GAIN if min_gain is None else min_gain,
        )
    write_table(result, output)
    summary = _summary(result)
    with beside(output):
        if json:
            say_json({"output": output, **summary})
            return
        _show(summary)
        why = "with the new values filled in" if summary["suggested"] else ""
        say_next("predict", model, table, *retyped(matching, reading), "-o", "scored.csv", why=why)


def _summary(result: "pl.DataFrame") -> dict[str, Any]:
    counts = result["suggestion"].drop_nulls().value_counts()
    return {
        "records": result.height,
        "suggested": result["suggestion"].count(),
        "cost": result["cost"].sum(),
        "measurements": dict(counts.sort("count", "suggestion", descending=[True, False]).rows()),
    }


def _show(summary: dict[str, Any]) -> None:
    if not summary["suggested"]:
        say(f"No measurement is suggested for any of the {summary['records']:,} records.")
        return
    say(
        f"A measurement is suggested for {summary['suggested']:,} of {summary['records']:,} "
        f"records, at a cost of {summary['cost']:,.2f}. The commonest:\n"
    )
    counts = list(summary["measurements"].items())[:_SHOWN]
    say_table(["measurement", "records"], ([name, f"{n:,}"] for name, n in counts))
