"""askwise predict"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from askwise.cli.applying import MATCHING, Matching, beside, check_destination
from askwise.cli.cluster import Scheduler, on_cluster
from askwise.cli.options import READING, Force, Json, Output, Reading, retyped
from askwise.cli.output import say, say_json, say_next, say_table

if TYPE_CHECKING:
    import polars as pl


def predict(
    model: Path,
    table: Path,
    /,
    *,
    output: Output,
    threshold: float | None = None,
    positive: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    level: float | None = None,
    reasons: Annotated[bool, Parameter(show_default=False)] = False,
    attributions: Annotated[bool, Parameter(show_default=False)] = False,
    matching: Matching = MATCHING,
    reading: Reading = READING,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Predict the class or the number of each record, whatever it lacks.

    Args:
        model: A file that `askwise train` wrote.
        table: A file of records, of any length, or a folder of Parquet files.
        output: The table of predictions to write, or - to print it as CSV.
        threshold: Predict the positive class wherever its probability is at least this.
        positive: That class, if not the one that the model was trained with.
        level: For a number, the share of records that their intervals should hold; 0.9 by default.
        reasons: Add the three columns that speak most for each prediction.
        attributions: Add what every column contributes to the log odds, or to the number.
    """
    check_destination(output, force, table, model)
    from askwise.files import write_batches
    from askwise.formats.model import load_model
    from askwise.serving import score_batches

    fitted, tally = load_model(model), _Tally()
    batches = score_batches(
        fitted,
        matching.records(table, reading),
        threshold=threshold,
        positive=positive,
        level=level,
        reasons=reasons,
        attributions=attributions,
    )
    with on_cluster(scheduler):
        write_batches(tally.counting(batches, fitted.target_.numeric), output)
    with beside(output):
        if json:
            say_json({"output": output, **tally.to_dict()})
            return
        tally.show(output)
        if tally.with_gaps and not fitted.target_.numeric:
            same = retyped(matching, reading)
            say_next("suggest", model, table, *same, "-o", "next.csv", why="to see what to measure")
        else:
            say_next("predict", model, "TABLE", "-o", "scored.csv", why="for more records")


@dataclass
class _Tally:
    """Counts of what was predicted. For a number, `sums` has the totals of it and its interval."""

    records: int = 0
    with_gaps: int = 0
    all_blank: int = 0
    predicted: Counter[str] = field(default_factory=Counter)
    sums: Counter[str] = field(default_factory=Counter)

    def counting(
        self, batches: Iterable["pl.DataFrame"], numeric: bool
    ) -> Iterator["pl.DataFrame"]:
        for batch in batches:
            self.records += batch.height
            self.with_gaps += int((batch["missing_inputs"] > 0).sum())
            self.all_blank += int(batch["all_blank"].sum())
            if numeric:
                self.sums.update(batch["prediction", "low", "high"].sum().row(0, named=True))
            else:
                counts = batch["prediction"].value_counts().sort("prediction")
                self.predicted.update(dict(counts.rows()))
            yield batch

    def to_dict(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("records", "with_gaps", "all_blank")}
        means = {name: total / max(self.records, 1) for name, total in self.sums.items()}
        return counts | ({"mean": means} if means else {"predicted": self.predicted})

    def show(self, output: Path) -> None:
        where = "" if str(output) == "-" else f" into {output}"
        say(f"Predicted {self.records:,} records{where}; {self.with_gaps:,} of them had gaps.\n")
        if means := self.to_dict().get("mean"):
            from askwise.metrics import metric_named

            prediction, low, high = map(metric_named("rmse").format, means.values())
            say(f"On average the prediction is {prediction}, and its interval {low} to {high}.")
            return
        say_table(
            ["prediction", "records", "share"],
            (
                [name, f"{n:,}", f"{n / self.records:.1%}"]
                for name, n in self.predicted.most_common()
            ),
        )
