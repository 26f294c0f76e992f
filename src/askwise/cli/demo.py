"""askwise demo"""

import io
from contextlib import chdir, nullcontext, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from statistics import mean, stdev
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from askwise.cli.options import Force, Json, Seed
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.errors import AskwiseError
from askwise.progress import track

if TYPE_CHECKING:
    from askwise.example import LabStudy, Outcome


def demo(
    folder: Path = Path("askwise-demo"),
    /,
    *,
    runs: Annotated[int, Parameter(validator=validators.Number(gte=2))] = 20,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Run the whole loop on real data that ships with scikit-learn, and leave its files.

    Args:
        folder: Where the files go.
        runs: How many random splits of the patients to compare with random picks on.
    """
    if folder.exists() and any(folder.iterdir()) and not force:
        raise AskwiseError(f"{folder} is not empty. Name another folder, or add --force.")
    from askwise.example import LabStudy

    study = LabStudy.load(seed)
    folder.mkdir(parents=True, exist_ok=True)
    with redirect_stdout(io.StringIO()) if json else nullcontext():
        _walk_through(study, folder, seed)
    seeds = track(range(seed, seed + runs), "Comparing with random picks")
    compared = [LabStudy.load(each).compare(each) for each in seeds]
    outcomes = {name: [run[name] for run in compared] for name in compared[0]}
    if json:
        listed = {name: list(map(asdict, own)) for name, own in outcomes.items()}
        say_json({"folder": folder, "outcomes": listed})
        return
    _show(outcomes, study)
    say(f"\nThe sheets, the model and the predictions are in {folder}.")
    say_next("report", folder / "study.askwise", "-o", folder / "report.html")


def _walk_through(study: "LabStudy", folder: Path, seed: int) -> None:
    """Run the commands that a user would."""
    from askwise.example import BUDGETS, ID, TARGET

    prices = study.lab_prices["cost"].to_list()
    say(
        f"{study.patients.height} patients have a diagnosis, but {len(prices)} tests must be "
        f"ordered from a lab, at {min(prices)} to {max(prices)} each. With {sum(BUDGETS):,} to "
        "spend, which tests are worth ordering, and for whom?"
    )
    study.write(folder)
    with chdir(folder):
        _run(
            f"start patients.csv --target {TARGET} --id {ID} --costs lab_prices.csv --seed {seed} "
            "-o study.askwise"
        )
        for number, budget in enumerate(BUDGETS, start=1):
            sheet, filled = Path(f"round{number}.xlsx"), Path(f"round{number}_filled.xlsx")
            _run(f"plan study.askwise --budget {budget} --columns auto -o {sheet}")
            study.fill_in(sheet, filled)
            _run(f"merge study.askwise {filled}")
        _run("train study.askwise -o diagnosis.model")
        _run("predict diagnosis.model new_patients.csv -o predictions.csv")


def _run(command: str) -> None:
    from askwise.cli import build_app

    say(f"\n$ askwise {command}")
    replace = ["--force"] if " -o " in command else []
    function, bound, _ = build_app().parse_args([*command.split(), *replace])
    with redirect_stdout(printed := io.StringIO()):
        function(*bound.args, **bound.kwargs)
    say(printed.getvalue().split("\nNext")[0].rstrip())


def _show(outcomes: dict[str, list["Outcome"]], study: "LabStudy") -> None:
    bought = {
        "nothing": "nothing",
        "random": "all tests, for random patients",
        "surprise": "askwise's tests and patients",
    }
    pairs = zip(outcomes["random"], outcomes["surprise"], strict=True)
    leads = [random.log_loss - own.log_loss for random, own in pairs]
    say(
        f"\nWhat that money gains on {study.new_patients.height} new patients, as the mean of "
        f"{len(leads)} such studies:"
    )
    say_table(
        ["bought", "patients", "log loss (lower is better)", "accuracy"],
        (
            [
                bought[name],
                f"{mean(run.patients for run in runs):.0f}",
                f"{mean(run.log_loss for run in runs):.3f}",
                f"{mean(run.accuracy for run in runs):.1%}",
            ]
            for name, runs in outcomes.items()
        ),
    )
    error = stdev(leads) / len(leads) ** 0.5
    say(
        f"askwise had the lower log loss in {sum(lead > 0 for lead in leads)} of them. Its mean "
        f"lead is {mean(leads):.3f}, with a standard error of {error:.3f}."
    )
