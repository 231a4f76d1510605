"""Running the traversal's tasks on a Dask cluster. Dask places them, and repeats those of a worker that dies."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from typing import Any

from regions import __version__
from regions._base.errors import InputError
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.walker import Task
from regions._parallel.deadline import in_background
from regions._parallel.pool import LostWorkersError, Timed, Walkers

_CONNECT_SECONDS = 10
_CENSUS_SECONDS = 2.0
_STOP_SECONDS = 0.3
_TASKS_PER_THREAD = 2  # so that a thread has work while its last result travels


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """For commands: a client of the scheduler at ``address``, or None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a cluster needs Dask: run pip install ".[dask]" in a clone of regions') from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its errors reach the user as ours
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


def check_client(client: Any) -> None:
    if not hasattr(client, "nthreads") or client.asynchronous:
        raise InputError(f"client must be a synchronous Dask Client, not {client!r}")
    if client.status != "running":
        raise InputError("the Dask client is closed")


def remotely(client: Any, function: Callable[..., Any], *args: Any) -> Future[Any]:
    """One task, with Dask's failures in our own terms."""
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    def work() -> Any:
        try:
            return client.submit(function, *args, pure=False).result()
        except KilledWorker as error:
            raise LostWorkersError("the repeated death of Dask workers") from error
        except (CancelledError, ClosedClientError, OSError) as error:
            raise LostWorkersError("the loss of the Dask scheduler") from error
        except ModuleNotFoundError as error:
            raise InputError(f"every machine of the cluster needs regions installed: {error}") from error

    return in_background(work)


class Cluster:
    batch_seconds = 1.0

    def __init__(self, prepared: PreparedProblem, engine: str, client: Any) -> None:
        check_client(client)
        self.engine, self._client = prepared.choose_engine(engine), client
        # A task rather than scattered data, so that Dask can make it again if its worker dies.
        self._site = client.submit(
            _Site, pickle.dumps(prepared.problem), self.engine, __version__, pure=False
        )
        self._threads, self._census = 0, in_background(client.nthreads)
        self._census_time = time.monotonic()

    @property
    def slots(self) -> int:
        """Follows the cluster as workers come and go, without ever waiting for it."""
        if self._census.done():
            if self._census.exception() is None:
                self._threads = sum(self._census.result().values())
            if time.monotonic() > self._census_time + _CENSUS_SECONDS:
                self._census, self._census_time = in_background(self._client.nthreads), time.monotonic()
        return _TASKS_PER_THREAD * max(1, self._threads)

    def submit(self, task: Task, budget: int, keep: bool) -> Future[Timed]:
        return remotely(self._client, _walk, self._site, *task, budget, keep)

    def stop(self) -> None:
        """Dask cannot interrupt a task, so the kernels are told directly."""
        key = self._site.key
        wait([in_background(lambda: self._client.run(_stop, key, on_error="ignore"))], _STOP_SECONDS)


class _Site:
    """What a worker keeps between the tasks of one run. It travels as its recipe."""

    def __init__(self, problem: bytes, engine: str, version: str) -> None:
        if version != __version__:
            raise InputError(f"a Dask worker has regions {__version__}, but this machine has {version}")
        self._recipe = (problem, engine, version)
        self.walkers = Walkers(PreparedProblem.of(pickle.loads(problem)), engine)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Site, self._recipe


def _walk(site: _Site, path: bytes, floor: int, budget: int, keep: bool) -> Timed:
    return site.walkers.run(Task(path, floor), budget, keep)


def _stop(key: str, dask_worker: Any) -> None:
    if key in dask_worker.data:
        dask_worker.data[key].walkers.stop()
