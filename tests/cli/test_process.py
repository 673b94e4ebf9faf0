"""The command as a real process."""

import os
import signal
import subprocess
import sys

import pytest

import exprlab

COMMAND = [sys.executable, "-m", "exprlab"]


@pytest.fixture
def demo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return exprlab.report.write(exprlab.simulate.rhythm_data(n_genes=100), "demo", report=False)


def without_reader(*arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        done = subprocess.run(
            [*COMMAND, *arguments], stdout=closed, stderr=subprocess.PIPE, check=False
        )
    return done.returncode, done.stderr


def test_closed_output_loses_no_result(demo, tmp_path):
    table = demo / "expression.tsv"
    assert without_reader("rhythm", table, "--no-report", "--out", "out") == (0, b"")
    assert (tmp_path / "out/rhythm.tsv").exists()
    assert without_reader("inspect", table, "--json") == (0, b"")


def test_an_impossible_folder_gets_one_message():
    status, message = without_reader("simulate", "rhythm", "--out", "a" * 300)
    assert (status, message.count(b"\n")) == (2, 1)


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_the_earlier_result(demo, tmp_path, sent, status):
    earlier = exprlab.report.write(exprlab.simulate.rhythm_data(n_genes=20), "out", report=False)
    before = {path: path.read_bytes() for path in earlier.iterdir()}
    slow = "--method", "spectrum", "--permutations", "10000000"
    with subprocess.Popen(
        [*COMMAND, "rhythm", demo / "expression.tsv", *slow, "--out", "out", "--force"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(sent)
        message = process.communicate()[1]
    assert process.returncode == status
    assert b"Traceback" not in message
    assert {path: path.read_bytes() for path in earlier.iterdir()} == before


LOST_INTERRUPT = """
import signal, time
from exprlab.cli.interrupts import exiting_on_interrupt

class Finalizer:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
with exiting_on_interrupt():
    Finalizer()
    for _ in range(300):
        time.sleep(0.1)
"""


def test_an_interrupt_that_python_drops_still_stops_the_process():
    done = subprocess.run([sys.executable, "-c", LOST_INTERRUPT], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (130, b"exprlab: interrupted\n")


def test_help_rewraps_its_sentences(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "250")
    assert "ZT and CT times, and otherwise estimated" in cli("rhythm", "--help").stdout
