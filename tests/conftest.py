import io
import json
import os
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from askwise.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys):
    """Run a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def real_data():
    """The benchmarks' data folder, which is not part of the repository."""
    folder = os.environ.get("ASKWISE_DATA")
    if not folder:
        pytest.skip("set ASKWISE_DATA to the benchmarks' data folder")
    return Path(folder)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """What one run of `askwise demo --json` printed."""
    with redirect_stdout(io.StringIO()) as printed:
        assert main(["demo", str(tmp_path_factory.mktemp("demo")), "--json"]) == 0
    return json.loads(printed.getvalue())


@pytest.fixture(scope="session")
def demo_folder(demo):
    return Path(demo["folder"])
