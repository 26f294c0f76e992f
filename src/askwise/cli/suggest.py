"""askwise suggest"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from askwise.cli.applying import MATCHING, Matching, beside, check_destination
from askwise.cli.cluster import Scheduler, on_cluster
from askwise.cli.options import READING, Force, Json, Reading, Repeated, column_names, retyped
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.errors import AskwiseError
from askwise.text import about, counted, money

if TYPE_CHECKING:
    import polars as pl

    from askwise.serving.decisions import Evaluation

_SHOWN = 10
_IMAGES = (".png", ".svg", ".pdf")


def suggest(
    model: Path,
    table: Path,
    /,
    *,
    output: Annotated[
        Path | None, Parameter(name=["--output", "-o"], allow_leading_hyphen=True)
    ] = None,
    costs: Path | None = None,
    losses: Path | None = None,
    budget: float | None = None,
    cap: float | None = None,
    ask: Repeated = (),
    min_gain: float | None = None,
    evaluate: Annotated[bool, Parameter(show_default=False)] = False,
    target: str | None = None,
    matching: Matching = MATCHING,
    reading: Reading = READING,
    scheduler: Scheduler = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Name each record's next test. With --losses, only one that pays, or else the decision.

    Args:
        model: A file that `askwise train` wrote.
        table: A file of records, or a folder of Parquet files. A blank is not asked yet, and a word
            such as unknown came back empty.
        output: The table of suggestions to write, or - to print it as CSV. With --evaluate, the
            plot to write: .png, .svg or .pdf.
        costs: A file of prices, as for `start`. Without it, the campaign's, or 1 per measurement.
        losses: A file with the columns class and loss: what it costs to get such a record wrong.
            For a numeric target, the price of one unit of error.
        budget: Share this amount among the records, the best value first.
        cap: The most to spend on one record.
        ask: The columns that can be measured. Repeat the option, or separate them by commas.
        min_gain: Without --losses, the least expected fall in log loss that is worth a
            measurement; 0.005 unless given.
        evaluate: Replay the policy on labelled records that hold their results, and print its
            cost beside that of no tests, all tests and the best fixed panel.
        target: With --evaluate, the column of labels, if not the one that the model was trained on.
    """
    if evaluate:
        _check_replay(losses, min_gain, output)
    elif target is not None:
        raise AskwiseError("--target is for --evaluate. Give both, or neither.")
    from askwise.files import check_output, write_table
    from askwise.formats.model import load_model
    from askwise.serving import suggestions
    from askwise.serving.decisions import Policy

    if output is not None and evaluate:
        check_output(output, force=force, inputs=[table, model, costs, losses])
    elif output is not None:
        check_destination(output, force, table, model, costs, losses)
    fitted, records = load_model(model), matching.records(table, reading)
    asked = column_names(ask, fitted.encoder_.names) or None
    if evaluate:
        if target is None and fitted.origin_.target is None:
            raise AskwiseError("The model does not name its column of labels. Give --target.")
        policy = Policy(fitted, costs, losses, ask=asked, id_column=matching.id)
        _report(policy.evaluate(records, target, cap=cap, budget=budget), output, json)
        return
    with on_cluster(scheduler):
        result = suggestions.suggest(
            fitted,
            records,
            costs=costs,
            losses=losses,
            budget=budget,
            cap=cap,
            ask=asked,
            min_gain=min_gain,
        )
    if output is not None:
        write_table(result, output)
    summary = _summary(result, fitted.target_.numeric)
    with beside(output or Path()):
        if json:
            say_json({"output": output, **summary})
            return
        _show(summary)
        if output is None:
            say("\nTo write each record's suggestion, give -o next.csv.")
        elif losses is None:
            why = "with the new values filled in" if summary["suggested"] else ""
            words = retyped(matching, reading)
            say_next("predict", model, table, *words, "-o", "scored.csv", why=why)
        elif summary["suggested"]:
            say("\nFill in the results, with unknown where none came back, and run this again.")


def _check_replay(losses: Path | None, min_gain: float | None, plot: Path | None) -> None:
    if losses is None or min_gain is not None:
        raise AskwiseError("--evaluate counts in money, so it needs --losses and no --min-gain.")
    if plot is not None and plot.suffix.lower() not in _IMAGES:
        raise AskwiseError(f"With --evaluate, -o names a plot. End it in {', '.join(_IMAGES)}.")


def _summary(result: "pl.DataFrame", numeric: bool) -> dict[str, Any]:
    summary = {
        "records": result.height,
        "suggested": result["suggestion"].count(),
        "cost": result["cost"].sum(),
        "measurements": _counts(result["suggestion"]),
    }
    if "expected_saving" in result.columns:
        summary |= {name: result[name].sum() for name in ("expected_loss", "expected_saving")}
        if not numeric:
            summary["decisions"] = _counts(
                result["prediction"].filter(result["suggestion"].is_null())
            )
    return summary


def _counts(cells: "pl.Series") -> dict[Any, int]:
    counts = cells.drop_nulls().value_counts()
    return dict(counts.sort("count", cells.name, descending=[True, False]).rows())


def _show(summary: dict[str, Any]) -> None:
    noun, records = "test" if "expected_loss" in summary else "measurement", summary["records"]
    if summary["suggested"]:
        say(
            f"A {noun} is suggested for {summary['suggested']:,} of {counted(records, 'record')}, "
            f"at a cost of {money(round(summary['cost'], 2))}. The commonest:\n"
        )
        _show_counts(noun, summary["measurements"])
    else:
        say(f"No {noun} is suggested for any of the {records:,} records.")
    if summary.get("decisions"):
        say()
        _show_counts("decide now", summary["decisions"])
    if "expected_loss" in summary:
        say(f"\nDeciding all of them now is expected to lose {about(summary['expected_loss'])}.")
        if summary["suggested"]:
            say(
                f"Testing is expected to save {about(summary['expected_saving'])}, net of its cost."
            )


def _show_counts(header: str, counts: dict[Any, int]) -> None:
    say_table([header, "records"], ([name, f"{n:,}"] for name, n in list(counts.items())[:_SHOWN]))


def _report(evaluation: "Evaluation", plot: Path | None, json: bool) -> None:
    if plot is not None:
        from askwise.files import replacing
        from askwise.report.policy_plot import plot_policy

        figure: Any = plot_policy(evaluation).figure
        with replacing(plot) as temporary:
            figure.savefig(temporary, format=plot.suffix[1:].lower(), dpi=120)
    if json:
        bills = {name: asdict(b) | {"total": b.total} for name, b in evaluation.bills.items()}
        say_json({"output": plot, **asdict(evaluation), "bills": bills})
        return
    say(f"{evaluation}\n")
    rows = evaluation.to_frame().rows()
    say_table(
        ["per record", "tests", "errors", "total"],
        ([name, *map(evaluation.money, figures)] for name, *figures in rows),
    )
    panel = ", ".join(evaluation.panel) or "no test"
    say(f"\nThe best fixed panel, chosen on these same records: {panel}.\n")
    shares = [(name, share) for name, share in evaluation.ordered.items() if share]
    if shares:
        say_table(["test", "ordered for"], ([name, f"{share:.1%}"] for name, share in shares))
    if never := len(evaluation.ordered) - len(shares):
        say(f"Never ordered: {counted(never, 'test')}.")
    if plot is not None:
        say(f"\nThe plot is in {plot}.")
