"""The option that sends a command's parallel work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Annotated

from cyclopts import Parameter

from askwise import __version__
from askwise.errors import AskwiseError

Scheduler = Annotated[
    str | None, Parameter(help="Run on the Dask cluster whose scheduler has this address.")
]


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Inside the block, joblib's tasks go to the cluster, if there is one."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise AskwiseError("--scheduler needs Dask. Install askwise's `dask` extra.") from None
    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise AskwiseError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that it "
            "printed when it started, such as tcp://HOST:8786."
        ) from None
    with client, parallel_config(backend="dask", n_jobs=-1):
        # A worker that cannot unpickle a task dies, and joblib then waits for ever.
        try:
            installed = set(client.run(version, "askwise").values())
        except PackageNotFoundError:
            installed = {"none"}
        if installed - {__version__}:
            raise AskwiseError(f"Install askwise {__version__} on every worker of {scheduler}.")
        yield
