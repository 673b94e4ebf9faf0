"""Threads and workers.

Wall seconds of library calls on simulated data: one thread, two threads, and two one-thread Dask worker processes on
loopback. Each kind of work is compiled beforehand, and the three runs' tables are compared for equality.
The ratios vary by about 0.1 between runs. Ensembles gain less from threads than the others do, since drawing and
wiring each random network is NumPy code that holds the GIL.
"""

import time

from distributed import LocalCluster

import exprlab
from exprlab import simulate
from exprlab._runtime.parallel import run_tasks
from exprlab._runtime.progress import listening
from validation._harness import Row


def markers(size):
    data = simulate.markers_data(n_genes=2000, n_samples=200).data
    budget = round(size * 64_000_000)
    return lambda: exprlab.markers.select(
        data, group="class", runs=8, tolerance=1e-4, budget=budget
    )


def network_search(size):
    data = simulate.network_data(n_genes=20 + round(size * 550), boolean=True).data
    return lambda: exprlab.network.infer(data, surrogates=0, candidates=1000)


def ensembles(size):
    return lambda: exprlab.network.ensemble_order(
        "all", repeats=4 + round(size * 1900), lattices=4 + round(size * 200)
    )


def timed(work, **where):
    """Return the seconds, the tables and the number of tasks, after a small run that compiles."""
    steps = []
    with exprlab.workers(**where):
        work(0.01)()
        call = work(1)
        with listening(lambda label, done, total: steps.append(done > 0)):
            start = time.perf_counter()
            tables = call().tables()
            return time.perf_counter() - start, tables, sum(steps)


def seconds_per_message(address, rounds=10, count=50):
    """Time empty tasks, few enough at once that each travels alone."""
    with exprlab.workers(scheduler=address):
        start = time.perf_counter()
        for _ in range(rounds):
            run_tasks(abs, range(count), label="")
        return (time.perf_counter() - start) / (rounds * count)


def measure():
    rows = []
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with LocalCluster(**options) as cluster:
        address = cluster.scheduler_address
        overhead = seconds_per_message(address)
        for work, from_threads in ((markers, 1.7), (network_search, 1.7), (ensembles, 1.5)):
            name = work.__name__.replace("_", " ").capitalize()
            alone, expected, n_tasks = timed(work, jobs=1)
            for how, where, goal in (
                ("two threads", {"jobs": 2}, from_threads),
                ("two workers", {"scheduler": address}, 1.5),
            ):
                seconds, tables, _ = timed(work, **where)
                same = all(tables[key].equals(table) for key, table in expected.items())
                ours = f"{alone / seconds:.2f}×; tables {'identical' if same else 'DIFFER'}"
                rows.append(
                    Row(
                        f"{name}: {how}",
                        ours,
                        f"one thread: {alone:.0f} s",
                        f"≥ {goal}×",
                        same and alone / seconds >= goal,
                    )
                )
            task = alone / n_tasks
            rows.append(
                Row(
                    f"{name}: mean task, and threads that could be fed without batches",
                    f"{task * 1e3:.0f} ms; about {task / overhead:.0f}",
                )
            )
    return [*rows, Row("Cost of one empty task on the cluster", f"{overhead * 1e3:.1f} ms")]
