import io
import json
import os
import pkgutil
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import askwise
from askwise.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Hypothesis also draws on the constants in whichever of our modules are loaded. With all of them
# loaded, its examples do not depend on the tests that ran before.
for module in pkgutil.walk_packages(askwise.__path__, "askwise."):
    if module.name != "askwise.__main__":
        import_module(module.name)


@pytest.fixture(scope="session", autouse=True)
def no_forced_terminal():
    """These variables would put progress bars into the output that tests read."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def seeded_numpy():
    """scikit-learn's estimator checks, and estimators without a seed, use the global generator."""
    np.random.seed(0)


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
        assert main(["demo", str(tmp_path_factory.mktemp("demo")), "--runs", "2", "--json"]) == 0
    return json.loads(printed.getvalue())


@pytest.fixture(scope="session")
def demo_folder(demo):
    return Path(demo["folder"])
