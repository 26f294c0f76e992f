"""askwise demo"""

import io
from contextlib import chdir, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING

from askwise.cli.options import Force, Json, Seed
from askwise.cli.output import say, say_json, say_next, say_table
from askwise.errors import AskwiseError
from askwise.progress import track

if TYPE_CHECKING:
    from askwise.example import LabStudy, Outcome

_ROUNDS = (20, 20, 20)
_REPEATS = 5


def demo(
    folder: Path = Path("askwise-demo"),
    /,
    *,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Run the whole loop on real data that ships with scikit-learn, and leave its files.

    Args:
        folder: Where the files go.
    """
    if folder.exists() and any(folder.iterdir()) and not force:
        raise AskwiseError(f"{folder} is not empty. Name another folder, or add --force.")
    from askwise.example import LabStudy

    study = LabStudy.load(seed)
    folder.mkdir(parents=True, exist_ok=True)
    if json:
        with redirect_stdout(io.StringIO()):
            outcomes = _walk_through(study, folder, seed)
        runs = {name: list(map(asdict, runs)) for name, runs in outcomes.items()}
        say_json({"folder": folder, "outcomes": runs})
        return
    _show(_walk_through(study, folder, seed), study)
    say(f"\nThe sheets, the model and the predictions are in {folder}.")
    say_next("report", folder / "study.askwise", "-o", folder / "report.html")


def _walk_through(study: "LabStudy", folder: Path, seed: int) -> dict[str, list["Outcome"]]:
    """Run the commands that a user would, then the campaigns to compare theirs with."""
    from askwise.example import ID, TARGET
    from askwise.formats.model import load_model

    say(
        f"{study.patients.height} patients have a diagnosis, but {study.lab_results.width - 1} of "
        "their measurements must be ordered from a lab. Whose are worth ordering?"
    )
    study.write(folder)
    with chdir(folder):
        _run(f"start patients.csv --target {TARGET} --id {ID} --seed {seed} -o study.askwise")
        for number, rows in enumerate(_ROUNDS, start=1):
            sheet, filled = Path(f"round{number}.xlsx"), Path(f"round{number}_filled.xlsx")
            _run(f"plan study.askwise --rows {rows} -o {sheet}")
            study.fill_in(sheet, filled)
            _run(f"merge study.askwise {filled}")
        _run("train study.askwise -o diagnosis.model")
        _run("predict diagnosis.model new_patients.csv -o predictions.csv")
        first = study.judge(load_model("diagnosis.model"))
    seeds = range(seed, seed + _REPEATS)
    return {
        "nothing": [study.replay("random", (), seed)],
        "random": [study.replay("random", _ROUNDS, s) for s in track(seeds, "Random picks")],
        "surprise": [first]
        + [study.replay("surprise", _ROUNDS, s) for s in track(seeds[1:], "askwise's picks")],
    }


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
        "random": f"{sum(_ROUNDS)} patients picked at random",
        "surprise": f"{sum(_ROUNDS)} patients picked by askwise",
    }
    say(f"\nWhat the purchases gained, on {study.new_patients.height} new patients:")
    say_table(
        ["bought", "runs", "mean log loss (lower is better)", "mean accuracy"],
        (
            [
                bought[name],
                len(runs),
                f"{mean(run.log_loss for run in runs):.3f}",
                f"{mean(run.accuracy for run in runs):.1%}",
            ]
            for name, runs in outcomes.items()
        ),
    )
