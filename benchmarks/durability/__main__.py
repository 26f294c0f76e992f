"""Count what kills, full disks and races leave of a campaign file. It needs a POSIX system."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.durability.trials import COMMANDS, Trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=300, help="shared by merge, plan and forget")
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder))
        results = {
            f"kill {n}": trials.kill(COMMANDS[n], kills // 3) for n in ("merge", "plan", "forget")
        }
        results |= {f"full disk in {n}": trials.fill_disk(c, 10) for n, c in COMMANDS.items()}
        results["two merges at once"] = trials.race(10)
    outcomes = ["before", "after", "after, sheet to reprint", "wrong"]
    print_table(
        ["trial", *outcomes], ([n, *map(r.__getitem__, outcomes)] for n, r in results.items())
    )
    sys.exit(any(result["wrong"] for result in results.values()))


if __name__ == "__main__":
    main()
