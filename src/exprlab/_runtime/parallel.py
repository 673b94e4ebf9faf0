"""The one place that runs work in parallel.

A task is a module-level function of arrays. How work is cut into tasks depends on the problem
alone, and each task has its own random stream, so one seed gives one result on any workers.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import Context, ContextVar
from functools import lru_cache, partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from exprlab._runtime.cluster import Cluster, connect
from exprlab._runtime.cores import usable_cores
from exprlab._runtime.errors import InputError, command_flags, flag
from exprlab._runtime.progress import track

R = TypeVar("R")
Seed: TypeAlias = int | Sequence[int]
"""A seed, or a seed followed by numbers that name an independent stream of it."""

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def workers(*, jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Choose where the analyses in the block run. Their results do not depend on it.

    Parameters
    ----------
    jobs
        The number of threads. By default, one per core that the process may use.
    scheduler
        The address of a Dask scheduler, such as ``tcp://node1:8786``, to run on in their place.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"{flag('jobs')} must be 1 or more, not {jobs}.")
    with nullcontext() if scheduler is None else connect(scheduler) as cluster:
        jobs_token, cluster_token = _jobs.set(jobs), _cluster.set(cluster)
        try:
            with _libraries(len(sys.modules)).limit(limits=1):
                yield
        finally:
            _jobs.reset(jobs_token)
            _cluster.reset(cluster_token)


@lru_cache(maxsize=1)
def _libraries(_n_modules: int) -> Any:
    """Find the libraries that start threads. It takes milliseconds, and only an import adds one."""
    return ThreadpoolController()


def blocks(count: int, size: int) -> list[slice]:
    """Cut ``count`` items into consecutive slices of at most ``size``.

    >>> blocks(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def generator(seed: Seed) -> np.random.Generator:
    """Return the random generator for a seed."""
    return np.random.default_rng(_sequence(seed))


def run_tasks(
    task: Callable[..., R],
    items: Sequence[Any],
    *,
    shared: tuple[Any, ...] = (),
    seed: Seed | None = None,
    label: str,
) -> list[R]:
    """Return ``task(*shared, item)`` for each item, in order.

    With a seed, each call also gets its own generator as a last argument. Large arrays belong
    in ``shared``. A task must not change its arguments, since it may run in another process.
    Tasks that it starts in turn run one after another, and announce no progress.
    """
    calls: list[tuple[Any, ...]] = [(item,) for item in items]
    if seed is not None:
        streams = map(np.random.default_rng, _sequence(seed).spawn(len(items)))
        calls = list(zip(items, streams, strict=True))
    with _libraries(len(sys.modules)).limit(limits=1):
        return list(track(_results(task, shared, calls), label=label, total=len(calls)))


def _results(
    task: Callable[..., R], shared: tuple[Any, ...], calls: list[tuple[Any, ...]]
) -> Iterator[R]:
    jobs, cluster = _jobs.get(), _cluster.get()
    common: tuple[Any, ...] = (command_flags.get(), task, *shared)
    if cluster is not None and len(calls) > 1:
        return cluster.map(_run_alone, common, calls)
    threads = min(jobs or usable_cores(), len(calls))
    if threads < 2:
        return (_run_alone(*common, *call) for call in calls)
    return _on_threads(partial(_run_alone, *common), calls, threads)


def _on_threads(task: Callable[..., R], calls: list[tuple[Any, ...]], threads: int) -> Iterator[R]:
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(lambda call: task(*call), calls)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a kernel.


def _run_alone(flags: Mapping[str, str] | None, task: Callable[..., R], *arguments: Any) -> R:
    context = Context()
    context.run(_jobs.set, 1)
    context.run(command_flags.set, flags)
    return context.run(task, *arguments)


def _sequence(seed: Seed) -> np.random.SeedSequence:
    root, *stream = np.atleast_1d(np.asarray(seed, dtype=object))
    if not isinstance(root, int | np.integer) or root < 0:
        raise InputError(f"{flag('seed')} must be a whole number, 0 or more, not {root}.")
    return np.random.SeedSequence(int(root), spawn_key=tuple(stream))
