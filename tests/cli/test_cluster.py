"""Work sent to a Dask cluster gives what one machine gives."""

import json
import os
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest
from joblib import Parallel, delayed, parallel_config

from askwise import Campaign, GapClassifier, LearnPPMFClassifier, save_model, write_table
from askwise.cli.cluster import on_cluster
from askwise.errors import AskwiseError
from tests.weather import blanked, weather, weather_model

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@contextmanager
def local_cluster(**size):
    # Dask sets its workers' hash seed and thread counts in this process's environment.
    with (
        patch.dict(os.environ),
        distributed.LocalCluster(
            processes=True, host="127.0.0.1", dashboard_address="127.0.0.1:0", **size
        ) as cluster,
    ):
        yield cluster


@pytest.fixture(scope="module")
def cluster():
    with (
        local_cluster(n_workers=2, threads_per_worker=1) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def address(cluster, tmp_path, monkeypatch):
    """The scheduler's address. The test fails unless the workers then get work."""

    def tasks_done():
        """By worker, since one that Dask restarts counts from 0 again."""
        return cluster.run(lambda dask_worker: dask_worker.state.executed_count)

    cluster.wait_for_workers(2, timeout=120)
    monkeypatch.chdir(tmp_path)
    before = tasks_done()
    yield cluster.scheduler.address
    after = tasks_done()
    assert any(after[worker] > before.get(worker, 0) for worker in after), (before, after)


@pytest.mark.parametrize(
    "model",
    [GapClassifier(effort=0.1), LearnPPMFClassifier("gaussian", n_estimators=50)],
    ids=["gap", "learnpp"],
)
def test_ensemble_fitting(address, model):
    X, y = weather(150).drop("station", "day"), weather(150)["day"]
    alone = model.fit(X, y).predict_proba(X)
    with distributed.Client(address), parallel_config(backend="dask", n_jobs=-1):
        model.fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), alone)


def test_train(run, address):
    write_table(weather(100), "days.csv")
    command = "train", "days.csv", "--target", "day", "--id", "station", "--effort", 0.1
    assert run(*command, "-o", "alone.model").code == 0
    assert run(*command, "-o", "shared.model", "--scheduler", address).code == 0
    alone, shared = (
        run("predict", f"{m}.model", "days.csv", "-o", "-") for m in ("alone", "shared")
    )
    assert (shared.code, shared.out) == (0, alone.out)


@pytest.mark.parametrize(
    ("command", "table"), [("predict", "parts"), ("suggest", "parts"), ("predict", "new.csv")]
)
def test_partitioned_parquet_and_a_single_file(run, address, command, table):
    save_model(weather_model(), "day.model")
    records = blanked(weather(90, seed=1), "temp")
    records.write_parquet("parts", partition_by="sky")
    records.write_csv("new.csv")
    alone = run(command, "day.model", table, "-o", "-")
    assert alone.out.count("\n") == 91
    assert run(command, "day.model", table, "-o", "-", "--scheduler", address).out == alone.out


def test_a_mistake_on_a_worker_is_reported_as_at_home(run, address):
    save_model(weather_model(), "day.model")
    weather(30).drop("wind").write_parquet("parts", partition_by="sky")
    result = run("predict", "day.model", "parts", "-o", "out.csv", "--scheduler", address)
    assert result.code == 2
    assert "no column 'wind'" in result.err


def rounded(text):
    return round(float(text), 9)


def test_backtest(run, address):
    Campaign(weather(200), "day", "station").save("study.askwise")
    options = "--hide", "temp", "--strategy", "surprise", "--repeats", 2, "--json"
    # The last bit of a sum can depend on where in memory its terms lie.
    alone, shared = (
        json.loads(run("backtest", "study.askwise", *options, *where).out, parse_float=rounded)
        for where in (("--jobs", 1), ("--scheduler", address))
    )
    assert shared == alone
    assert min(point["low"] for point in shared["curves"][0]["quality"]) == 0  # never below


def test_workers_with_another_askwise_are_refused(run, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("askwise.cli.cluster.__version__", "99")
    write_table(weather(30), days := tmp_path / "days.csv")
    options = "--target", "day", "--scheduler", cluster.scheduler.address
    assert "every worker" in run("train", days, "-o", tmp_path / "day.model", *options).err


def test_a_lone_thread_still_gets_the_work():
    with local_cluster(n_workers=1, threads_per_worker=1) as own, on_cluster(own.scheduler_address):
        assert os.getpid() not in Parallel()(delayed(os.getpid)() for _ in range(3))


def test_a_task_that_kills_its_worker_is_an_error_and_not_an_endless_wait():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_cluster(n_workers=1, threads_per_worker=2) as own,
        pytest.raises(AskwiseError, match="lost part of the work"),
        on_cluster(own.scheduler_address),
    ):
        Parallel(timeout=60)([delayed(os._exit)(1)])


def test_a_scheduler_without_workers_is_refused(monkeypatch):
    monkeypatch.setattr("askwise.cli.cluster.WAIT_SECONDS", 0.1)
    with (
        local_cluster(n_workers=0) as own,
        pytest.raises(AskwiseError, match="no workers"),
        on_cluster(own.scheduler_address),
    ):
        pass
