"""A real scheduler and two worker processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import exprlab
from exprlab import InputError
from exprlab._runtime import cluster
from exprlab._runtime.parallel import run_tasks
from exprlab.simulate import rhythm_data

pytestmark = [
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),
]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    common = [
        "--scheduler-file",
        folder / "scheduler.json",
        "--host",
        "127.0.0.1",
        "--no-dashboard",
    ]
    common += ["--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *common]
        return subprocess.Popen(command, env=environment, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        from distributed import Client

        with Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((folder / "scheduler.json").read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def draw(offsets, trigger, item, rng):
    if item == 7 and trigger is not None and not trigger.exists():
        trigger.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.02)
    return offsets[item] + rng.random(), os.getpid()


def refuse(item):
    raise InputError(f"Item {item} is bad.")


def test_a_command_writes_the_same_tables(cli, address, tmp_path):
    exprlab.report.write(
        rhythm_data(n_genes=200, autocorrelation=0.5), tmp_path / "demo", report=False
    )
    for method in (["robust"], ["spectrum", "--null", "permutation", "--permutations", 200]):
        command = [
            "rhythm",
            tmp_path / "demo/expression.tsv",
            "--no-report",
            "--force",
            "--method",
            *method,
        ]
        cli(*command, "--out", tmp_path / "here")
        cli(*command, "--out", tmp_path / "there", "--scheduler", address)
        assert (tmp_path / "here/rhythm.tsv").read_bytes() == (
            tmp_path / "there/rhythm.tsv"
        ).read_bytes()


def test_models_give_the_same_answers(address):
    rules = {f"{a}{i}": f"!{b}{i} & Light" for i in range(6) for a, b in ("AB", "BA")}
    model, network = exprlab.network.BooleanNetwork.from_rules(rules), exprlab.network

    def tables():
        return [
            network.screen(model, "A0", runs=100).table,
            network.fates(model, method="simulate", runs=100).table,
            network.steady_state(model).contexts,
        ]

    here = tables()
    with exprlab.workers(scheduler=address):
        assert all(first.equals(second) for first, second in zip(here, tables(), strict=True))


def test_errors_of_tasks_come_back(address):
    with exprlab.workers(scheduler=address), pytest.raises(InputError, match="Item 0 is bad"):
        run_tasks(refuse, range(3), label="")


def test_a_killed_worker_changes_nothing(address, tmp_path):
    offsets = np.arange(30.0)
    here = run_tasks(draw, range(30), shared=(offsets, None), seed=3, label="")
    with exprlab.workers(scheduler=address):
        there = run_tasks(draw, range(30), shared=(offsets, tmp_path / "killed"), seed=3, label="")
    assert (tmp_path / "killed").exists()
    assert [value for value, _ in there] == [value for value, _ in here]
    assert os.getpid() not in {pid for _, pid in there}


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        silent = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with (
            pytest.raises(InputError, match="No Dask scheduler answers"),
            exprlab.workers(scheduler=silent),
        ):
            pass


def test_a_version_mismatch_names_both_versions(address, monkeypatch):
    from distributed import versions

    real = versions.get_package_info
    monkeypatch.setattr(versions, "get_package_info", lambda p: real(p) | {"exprlab": "9.9"})
    message = f"has exprlab {exprlab.__version__}, but this machine has 9.9"
    with pytest.raises(InputError, match=message), exprlab.workers(scheduler=address):
        pass


KILLED_SCHEDULER = """
import os, signal, subprocess, sys, time
import exprlab
from distributed import Client
from exprlab._runtime.parallel import run_tasks

def task(scheduler, item):
    if item == 1:
        os.kill(scheduler, signal.SIGKILL)
    time.sleep(0.2)

def start(*arguments):
    common = "--scheduler-file s.json --host 127.0.0.1 --no-dashboard --dashboard-address"
    command = [sys.executable, "-m", "dask", *arguments, *common.split(), "127.0.0.1:0"]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

ours = [start("scheduler", "--port", "0"), start("worker", "--nthreads", "1", "--no-nanny")]
try:
    with Client(scheduler_file="s.json", timeout=120) as client:
        client.wait_for_workers(1, timeout=120)
        address = client.scheduler.address
    with exprlab.workers(scheduler=address):
        run_tasks(task, range(20), shared=(ours[0].pid,), label="")
except exprlab.InputError as error:
    print(error)
finally:
    for process in ours:
        process.kill()
        process.wait()
"""


@pytest.mark.slow
def test_a_killed_scheduler_gets_one_message(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", KILLED_SCHEDULER], cwd=tmp_path, capture_output=True, timeout=300
    )
    assert done.stderr.decode() == ""
    assert b"its scheduler stopped" in done.stdout


def test_tls_without_settings_gets_one_message(tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        options = ["--out", tmp_path, "--scheduler", f"tls://127.0.0.1:{ours.getsockname()[1]}"]
        command = [sys.executable, "-m", "exprlab", "simulate", "diff", *options]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "TLS settings" in done.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with (
        pytest.raises(InputError, match=r"exprlab\[cluster\]"),
        exprlab.workers(scheduler="unused"),
    ):
        pass
