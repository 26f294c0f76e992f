import subprocess
import sys

import pytest

from askwise import save_model
from tests.weather import weather, weather_model

pytest.importorskip("resource", reason="needs a POSIX system")

# The signal arrives while the output is being written, after its first batch.
SCRIPT = """
import signal, sys
import askwise.serving
from askwise.cli import main

def signalling(*arguments, score=askwise.serving.score_batches, **options):
    yield from score(*arguments, **options)
    signal.raise_signal(signal.{name})

signal.signal(signal.{name}, signal.{handler})
askwise.serving.score_batches = signalling
sys.exit(main("predict day.model days.csv -o out/scored.parquet".split()))
"""


@pytest.mark.parametrize(
    ("name", "handler", "code", "left"),
    [
        ("SIGINT", "default_int_handler", 130, []),
        ("SIGTERM", "SIG_DFL", 130, []),
        ("SIGHUP", "SIG_DFL", 130, []),
        ("SIGHUP", "SIG_IGN", 0, ["scored.parquet"]),
    ],
    ids=["ctrl-c", "kill", "hang-up", "nohup"],
)
def test_a_signal_leaves_nothing_half_written(tmp_path, name, handler, code, left):
    save_model(weather_model(), tmp_path / "day.model")
    weather(20).write_csv(tmp_path / "days.csv")
    (tmp_path / "out").mkdir()
    script = SCRIPT.format(name=name, handler=handler)
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False)
    assert (done.returncode, [path.name for path in (tmp_path / "out").iterdir()]) == (code, left)
