"""Kill commands, fill the disk under them and run them at once, then look at what is left.

Each command runs in a process forked from one that has its imports done, so the moments at
which it is killed fall in its work and not in Python's start.
"""

import multiprocessing
import os
import resource
import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from pathlib import Path

import numpy as np
import polars as pl

from askwise.campaign import Campaign
from askwise.cli import main as askwise
from askwise.files import read_table, write_table

STUDY = "study.askwise"
COMMANDS = {
    "merge": ("merge", STUDY, "first.csv"),
    "plan": ("plan", STUDY, "--rows", "100", "--strategy", "random", "-o", "out.xlsx"),
    "forget": ("forget", STUDY, "r7"),
    "export": ("export", STUDY, "-o", "out.csv"),
}
LONGEST_WRITE, LONGEST_COMMAND = 0.01, 120  # seconds


@dataclass(frozen=True)
class State:
    """All that a user can see of the campaign, and the output file if there is one."""

    campaign: tuple[object, ...]
    output: str | None

    @classmethod
    def of(cls, folder: Path) -> "State":
        campaign = Campaign.load(folder / STUDY)
        seen = campaign.table.write_csv(), campaign.states.write_csv(), campaign.status().spent
        outputs = (read_table(path).write_csv() for path in folder.glob("out.*"))
        return cls(seen, next(outputs, None))


class Trials:
    """A campaign with a sheet out, whose answers wait in first.csv and second.csv."""

    def __init__(self, folder: Path, rows: int = 2000) -> None:
        self.original, self.folder = folder / "original", folder / "trial"
        self.original.mkdir()
        self.rng = np.random.default_rng(0)
        self.forks = multiprocessing.get_context("forkserver")
        commands = [f"askwise.cli.{name}" for name in COMMANDS]
        self.forks.set_forkserver_preload(["askwise.campaign", "clevercsv", *commands])
        truth = pl.DataFrame(self.rng.normal(size=(rows, 6)).round(3)).with_columns(
            id=pl.format("r{}", pl.int_range(rows)), label=pl.first() > 0
        )
        asked = truth.columns[3:6]
        campaign = Campaign(truth.drop(asked), "label", "id", add_columns=asked)
        ids = campaign.plan(rows=rows // 2, strategy="random").ids
        campaign.save(self.original / STUDY)
        answers = truth.filter(pl.col("id").is_in(ids)).select("id", *asked)
        write_table(answers[0::2], self.original / "first.csv")
        write_table(answers[1::2], self.original / "second.csv")
        self.before = State.of(self.original)

    def kill(self, command: Sequence[str], times: int) -> Counter[str]:
        """Half of the moments are spread over the run, and half follow the start of a write."""
        after, seconds = self._undisturbed(command)
        outcomes: Counter[str] = Counter()
        for trial in range(times):
            self._reset()
            process = self._launch(command)
            if trial % 2:
                self._await_write(process, "-journal" if trial % 4 == 1 else "")
            time.sleep(self.rng.uniform(0, LONGEST_WRITE if trial % 2 else seconds))
            process.kill()
            _finish(process)
            outcomes[self._outcome(after)] += 1
        return outcomes

    def fill_disk(self, command: Sequence[str], times: int) -> Counter[str]:
        """A limit on the size of files makes a write fail part of the way, as a full disk does."""
        after, _ = self._undisturbed(command)
        largest = max(path.stat().st_size for path in self.folder.iterdir())
        outcomes: Counter[str] = Counter()
        for room in np.linspace(100, largest, times, dtype=int):
            self._reset()
            process = self._launch(command, int(room))
            _finish(process)
            outcome = self._outcome(after)
            tidy = not any(self.folder.glob("*.partial"))
            honest = (process.exitcode, outcome) in ((0, "after"), (2, "before"))
            outcomes[outcome if tidy and honest else "wrong"] += 1
        return outcomes

    def race(self, times: int) -> Counter[str]:
        """Two merges at once must both land, and cost what they cost one after the other."""
        merges = [("merge", STUDY, name) for name in ("first.csv", "second.csv")]
        after, _ = self._undisturbed(*merges)
        outcomes: Counter[str] = Counter()
        for _ in range(times):
            self._reset()
            for process in [self._launch(merge) for merge in merges]:
                _finish(process)
            outcomes["after" if State.of(self.folder) == after else "wrong"] += 1
        return outcomes

    def _outcome(self, after: State) -> str:
        found = State.of(self.folder)
        known = {
            State(after.campaign, None): "after, sheet to reprint",
            self.before: "before",
            after: "after",
        }
        return known.get(found, "wrong")

    def _undisturbed(self, *commands: Sequence[str]) -> tuple[State, float]:
        self._reset()
        for command in commands:
            process = self._launch(command)
            began = time.perf_counter()
            _finish(process)
            seconds = time.perf_counter() - began
            if process.exitcode:
                raise RuntimeError(f"askwise {' '.join(command)} failed with nothing in its way.")
        return State.of(self.folder), seconds

    def _reset(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self.original, self.folder)

    def _launch(self, command: Sequence[str], room: int | None = None) -> BaseProcess:
        process = self.forks.Process(target=_run, args=(self.folder, command, room))
        process.start()
        return process

    def _await_write(self, process: BaseProcess, ending: str) -> None:
        old = set(self.original.iterdir())
        names = {path.name for path in old}
        deadline = time.monotonic() + LONGEST_COMMAND
        while process.is_alive() and time.monotonic() < deadline:
            if any(p.name not in names for p in self.folder.glob(f"*{ending}")):
                return
            time.sleep(0.0005)


def _finish(process: BaseProcess) -> None:
    process.join(LONGEST_COMMAND)
    if process.is_alive():
        process.kill()
        raise RuntimeError("A command hangs. No module may run polars on import, before the fork.")


def _run(folder: Path, command: Sequence[str], room: int | None) -> None:
    os.chdir(folder)
    os.environ["TMPDIR"] = str(folder)  # so that what a killed run leaves is cleared away
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    if room is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    sys.exit(askwise(command))
