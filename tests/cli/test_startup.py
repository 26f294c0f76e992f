import subprocess
import sys

import pytest

INTERRUPTED_IMPORT = """
import sys

def interrupt(event, arguments):
    if event == "import" and arguments[0].startswith({library!r}):
        raise KeyboardInterrupt

sys.addaudithook(interrupt)
from askwise.cli import main
sys.exit(main(["inspect", "days.csv"]))
"""


@pytest.mark.parametrize("library", ["cyclopts", "rich", "polars"])
def test_ctrl_c_during_an_import_prints_no_traceback(library):
    command = [sys.executable, "-c", INTERRUPTED_IMPORT.format(library=library)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "Error: Interrupted.\n")
