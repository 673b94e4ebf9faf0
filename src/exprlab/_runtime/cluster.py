"""Run tasks on a Dask cluster that the user names."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import threadpool_limits

from exprlab._runtime.errors import InputError, import_extra

if TYPE_CHECKING:
    from distributed import Client, Future

R = TypeVar("R")

CONNECT_SECONDS = 5
WORKER_SECONDS = 60
"""How long to wait while the cluster has no worker."""
_ATTEMPTS = 3
_BATCHES_PER_THREAD = 32
"""Enough for the threads to finish together. The batches do not affect any result."""
_MUST_MATCH = ("exprlab", "numpy", "scipy", "pandas", "numba", "distributed")


class _Parcel:
    """Hides arguments from Dask, which would search tuples and lists for tasks of its own."""

    def __init__(self, contents: tuple[Any, ...]) -> None:
        self.contents = contents


@dataclass(frozen=True)
class Cluster:
    """A connection to a scheduler."""

    client: "Client"
    address: str

    def map(
        self, function: Callable[..., R], shared: tuple[Any, ...], calls: list[tuple[Any, ...]]
    ) -> Iterator[R]:
        """Yield ``function(*shared, *call)`` in order. ``shared`` goes to each worker once."""
        from distributed import KilledWorker

        done = 0
        for _ in range(_ATTEMPTS):
            try:
                for result in self._attempt(function, shared, calls[done:]):
                    done += 1
                    yield result
                return
            except Exception as error:
                if self.client.status != "running":  # Dask then fails in many different ways.
                    break
                # Dask reruns a lost task, but not if the shared data was lost with its worker.
                if not isinstance(error, CancelledError | KilledWorker | OSError):
                    raise
        raise InputError(
            f"The cluster at {self.address} failed during the run: its scheduler stopped, or "
            "workers keep dying. Check their logs and memory limits."
        )

    def _attempt(
        self, function: Callable[..., R], shared: tuple[Any, ...], calls: list[tuple[Any, ...]]
    ) -> Iterator[R]:
        self.await_worker()
        sent = self.client.scatter(_Parcel((function, *shared)), broadcast=True, hash=False)
        # Each message costs milliseconds, so many small tasks travel in batches.
        size = len(calls) // (_BATCHES_PER_THREAD * sum(self.client.nthreads().values()) + 1) + 1
        batches = (_Parcel(tuple(calls[i : i + size])) for i in range(0, len(calls), size))
        futures = [self.client.submit(_unpack, sent, batch, pure=False) for batch in batches]
        futures.reverse()
        while futures:
            yield from self._result(futures.pop())

    def _result(self, future: "Future") -> Any:
        while True:
            try:
                return future.result(timeout=2)
            except TimeoutError:
                self.await_worker()

    def await_worker(self) -> None:
        """Return once there is a worker."""
        deadline = time.monotonic() + WORKER_SECONDS
        while not self.client.nthreads():
            if time.monotonic() > deadline:
                raise InputError(
                    f"The scheduler at {self.address} has had no workers for {WORKER_SECONDS} s. "
                    f"Start one with: dask worker {self.address}"
                )
            time.sleep(0.5)


def _unpack(shared: _Parcel, batch: _Parcel) -> list[Any]:
    threadpool_limits(1)
    function, *arguments = shared.contents
    return [function(*arguments, *call) for call in batch.contents]


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Connect, and check that every worker runs the same code as this process."""
    distributed = import_extra("distributed", extra="cluster")
    # Failures are reported once, by an InputError.
    for logger in ("distributed", "distributed.client"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    # Made in two steps, since a client that failed to connect must be closed too.
    client = distributed.Client.__new__(distributed.Client)
    cluster = Cluster(client, address)
    try:
        try:
            with warnings.catch_warnings(action="ignore"):
                client.__init__(address, timeout=CONNECT_SECONDS, set_as_default=False)
            cluster.await_worker()
            versions = client.get_versions(packages=_MUST_MATCH)
        except InputError:
            raise
        except Exception as error:  # Each of Dask's protocols has errors of its own.
            raise InputError(_why_unreachable(address, error)) from error
        require_same_versions(versions)
        yield cluster
    finally:
        with suppress(Exception):  # The scheduler may be gone.
            client.close(timeout=2)
        client.status = "closed"  # Or its finalizer would try again, and print a traceback.


def _why_unreachable(address: str, error: Exception) -> str:
    if address.startswith("tls://") and type(error) is not OSError:  # A plain one is a time-out.
        return (
            f"{address} needs Dask's TLS settings, which are missing or unusable. Set "
            "distributed.comm.tls.ca-file, client.cert and client.key in Dask's configuration."
        )
    return (
        f"No Dask scheduler answers at {address}. Give the address that 'dask scheduler' "
        "printed, such as tcp://node1:8786."
    )


def require_same_versions(versions: dict[str, Any]) -> None:
    """Refuse workers that could give other results. ``versions`` is Dask's own report."""
    ours = _relevant(versions["client"])
    for worker, report in versions["workers"].items():
        for name, theirs in _relevant(report).items():
            if theirs != ours[name]:
                has = f"{name} {theirs}" if theirs else f"no {name}"
                raise InputError(
                    f"The worker at {worker} has {has}, but this machine has {ours[name]}. "
                    "Start the workers from the same environment."
                )


def _relevant(report: dict[str, Any]) -> dict[str, str | None]:
    packages = report["packages"]
    python = ".".join(packages["python"].split(".")[:2])
    return {"Python": python} | {name: packages.get(name) for name in _MUST_MATCH}
