"""askwise predict"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    reasons: Annotated[bool, Parameter(show_default=False)] = False,
    matching: Matching = MATCHING,
    reading: Reading = READING,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Predict the class of each record, whatever it lacks.

    Args:
        model: A file that `askwise train` wrote.
        table: A file of records, of any length, or a folder of Parquet files.
        output: The table of predictions to write, or - to print it as CSV.
        threshold: Predict the positive class wherever its probability is at least this.
        positive: That class, if not the one that the model was trained with.
        reasons: Add the three columns that moved each prediction most.
    """
    check_destination(output, force, table, model)
    from askwise.files import write_batches
    from askwise.formats.model import load_model
    from askwise.serving import score_batches

    records, tally = matching.records(table, reading), _Tally()
    batches = score_batches(
        load_model(model), records, threshold=threshold, positive=positive, reasons=reasons
    )
    with on_cluster(scheduler):
        write_batches(tally.counting(batches), output)
    with beside(output):
        if json:
            say_json({"output": output, **vars(tally)})
            return
        tally.show(output)
        if tally.with_gaps:
            same = retyped(matching, reading)
            say_next("suggest", model, table, *same, "-o", "next.csv", why="to see what to measure")
        else:
            say_next("predict", model, "TABLE", "-o", "scored.csv", why="for more records")


@dataclass
class _Tally:
    records: int = 0
    with_gaps: int = 0
    all_blank: int = 0
    predicted: Counter[str] = field(default_factory=Counter)

    def counting(self, batches: Iterable["pl.DataFrame"]) -> Iterator["pl.DataFrame"]:
        for batch in batches:
            self.records += batch.height
            self.with_gaps += int((batch["missing_inputs"] > 0).sum())
            self.all_blank += int(batch["all_blank"].sum())
            self.predicted.update(
                dict(batch["prediction"].value_counts().sort("prediction").rows())
            )
            yield batch

    def show(self, output: Path) -> None:
        where = "" if str(output) == "-" else f" into {output}"
        say(f"Predicted {self.records:,} records{where}; {self.with_gaps:,} of them had gaps.\n")
        say_table(
            ["prediction", "records", "share"],
            (
                [name, f"{n:,}", f"{n / self.records:.1%}"]
                for name, n in self.predicted.most_common()
            ),
        )
