"""The option that sends a command's parallel work to a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from askwise import __version__
from askwise.errors import AskwiseError

if TYPE_CHECKING:
    from distributed import Client

WAIT_SECONDS = 10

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
    with client, parallel_config(backend=_backend(client), n_jobs=-1):
        try:
            # A task waits for a first worker, and so wakes an adaptive cluster.
            client.submit(int, pure=False).result(timeout=WAIT_SECONDS)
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


def _backend(client: "Client") -> Any:
    """A joblib backend that sends every task to the cluster.

    joblib's own works at home if the cluster has one thread, and waits for ever for a task whose
    workers died.
    """
    from joblib import ParallelBackendBase

    class Backend(ParallelBackendBase):
        supports_retrieve_callback = True

        def effective_n_jobs(self, n_jobs: int | None) -> int:
            return max(2, sum(client.nthreads().values()))

        def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
            future = client.submit(func, pure=False)
            future.add_done_callback(callback)
            return future

        def retrieve_result_callback(self, future: Any) -> Any:
            return future.result()

    return Backend(nesting_level=0)
