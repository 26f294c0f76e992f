"""askwise estimate"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from askwise.cli.options import Force, Json, Repeated, column_names, retyped
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.errors import AskwiseError


@Parameter(name="*", group="What to estimate")
@dataclass(frozen=True)
class Question:
    """A mean, class shares or a regression.

    Args:
        outcome: Any column. By default that of the last precision round, or else the target.
        predictors: Columns, separated by commas; a:b is an interaction, and a*b is a, b and a:b.
            Without any, the estimate is a mean, or the share of each class.
        family: The regression. By default logistic for two classes, and linear for numbers.
        event: The outcome's class to model. By default the second of two, such as 1 or yes.
        categorical: Columns of numbers that count as categories.
        reference: A predictor's reference category, as COLUMN=VALUE. Repeatable.
        exposure: The column of time at risk, for rate ratios.
    """

    outcome: str | None = None
    predictors: Repeated = ()
    family: Literal["linear", "logistic", "poisson"] | None = None
    event: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    categorical: Repeated = ()
    reference: Repeated = ()
    exposure: str | None = None

    def given(self, columns: Sequence[str]) -> dict[str, Any]:
        """The options that were set, as arguments for `estimate` and `Precision`."""
        options = asdict(self) | {
            "predictors": column_names(self.predictors, columns),
            "categorical": column_names(self.categorical, columns),
            "reference": dict(_reference(entry, columns) for entry in self.reference),
        }
        return {name: value for name, value in options.items() if value}


QUESTION = Question()


def estimate(
    study: Path,
    /,
    *,
    question: Question = QUESTION,
    by: str | None = None,
    level: float = 0.95,
    rake: Annotated[bool, Parameter(negative="--no-rake")] = True,
    partial: bool = False,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Estimate a mean, shares or a regression for the whole table, from the records completed.

    Args:
        study: The campaign file.
        by: A column of categories, each of which gets its own estimates.
        level: The confidence level of the intervals.
        rake: Use the whole table to improve the design weights.
        partial: If some records had no chance of being picked, estimate for the others.
        output: Also write the estimates, unrounded, to a table such as .csv or .xlsx.
    """
    from askwise import estimation
    from askwise.campaign import Campaign
    from askwise.files import check_output, write_table

    if output is not None:
        check_output(output, force=force, inputs=[study], table=True)
    campaign = Campaign.load(study)
    options = question.given(campaign.columns)
    result = estimation.estimate(
        campaign, **options, by=by, level=level, rake=rake, partial=partial
    )
    if output is not None:
        write_table(result.to_frame(), output, campaign.csv_style)
    if json:
        rows = result.to_frame().to_dicts()
        say_json(asdict(result) | {"rows": rows, "ratio": result.ratio, "notes": result.notes})
        return
    say(f"{result.title}, {result.basis}.\n")
    header, *lines = result.table()
    say_table(header, lines)
    say("\nEffective size: how many records picked at random would give as narrow an interval.")
    for note in result.notes:
        say(note)
    if output is not None:
        say(f"Wrote {output}.")
    again = retyped(question) + ([] if by is None else [f"--by={by}"]) + ["--partial"] * partial
    say_next("report", study, *again, "-o", study.with_suffix(".html"), why="for a page to share")


def _reference(entry: str, columns: Sequence[str]) -> tuple[str, str]:
    """Split COLUMN=VALUE, either of which may hold an equals sign."""
    name = next((name for name in columns if entry.startswith(f"{name}=")), entry.split("=")[0])
    if name == entry:
        raise AskwiseError(f"--reference {entry!r} is not of the form COLUMN=VALUE.")
    return name, entry[len(name) + 1 :]
