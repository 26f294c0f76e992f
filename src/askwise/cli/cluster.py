"""The option that sends a command's parallel work to a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Annotated, Any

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
    from joblib import effective_n_jobs, parallel_config

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise AskwiseError("--scheduler needs Dask. Install askwise's `dask` extra.") from None
    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise AskwiseError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that it "
            "printed when it started, such as tcp://HOST:8786."
        ) from None
    with client, parallel_config(backend=_backend(), n_jobs=-1):
        try:
            effective_n_jobs()  # waits for a first worker, and so wakes an adaptive cluster
        except TimeoutError:
            raise AskwiseError(
                f"The scheduler has no workers. Start some with `dask worker {scheduler}`."
            ) from None
        # A worker that cannot unpickle a task dies without saying why.
        try:
            installed = set(client.run(version, "askwise").values())
        except PackageNotFoundError:
            installed = {"none"}
        if installed - {__version__}:
            raise AskwiseError(f"Install askwise {__version__} on every worker of {scheduler}.")
        try:
            yield
        except (KilledWorker, CancelledError) as error:
            raise AskwiseError(
                f"The cluster at {scheduler} lost part of the work. Its logs say why; often a "
                "worker has run out of memory."
            ) from error


def _backend() -> Any:
    """joblib's Dask backend, made to send out every task and to hear of every lost one."""
    from joblib._dask import DaskDistributedBackend

    class Backend(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int | None) -> int:
            """Given one thread, joblib works at home, even if more workers are on their way."""
            return max(2, super().effective_n_jobs(n_jobs))

        def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
            """joblib's own waits for ever for a task whose workers died."""

            def pass_on_failure(done: Future[Any]) -> None:
                if error := done.exception():
                    callback(error)

            future = super().submit(func, callback)
            future.add_done_callback(pass_on_failure)
            return future

    return Backend()
