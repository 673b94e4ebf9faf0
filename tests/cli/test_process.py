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


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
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


TERMINATED_WHILE_WRITING = """
import signal
from exprlab.cli import main
from exprlab.io.tables import xlsx

xlsx._cell = lambda *_: signal.raise_signal(signal.SIGTERM)
main()
"""


def test_sigterm_leaves_no_temporary_files(tmp_path):
    command = [sys.executable, "-c", TERMINATED_WHILE_WRITING, "simulate", "diff", "--xlsx"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([*command, "--out", tmp_path / "out"], env=environment)
    assert (done.returncode, list(tmp_path.iterdir())) == (143, [])


@pytest.mark.parametrize("rows", [2000, 3], ids=["while writing", "on closing"])
def test_no_room_for_a_workbook(tmp_path, rows):
    resource = pytest.importorskip("resource")
    (tmp_path / "in.tsv").write_text(
        "gene\ta\tb\n" + "".join(f"g{row}\t1.5\t2.5\n" for row in range(rows))
    )
    done = subprocess.run(
        [*COMMAND, "convert", tmp_path / "in.tsv", tmp_path / "out.xlsx"],
        env=os.environ | {"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2200, 2200)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "Cannot write" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.tsv"]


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


@pytest.mark.parametrize(
    "command", [["diff", "--group", "group"], ["rhythm"]], ids=["diff", "rhythm"]
)
def test_a_short_command_loads_no_slow_library(command, tmp_path):
    simulate = getattr(exprlab.simulate, f"{command[0]}_data")
    made = exprlab.report.write(simulate(n_genes=300), tmp_path / "in", report=False)
    code = (
        # In older SciPy, special itself loads linalg and sparse.
        "import sys, scipy.special; before = set(sys.modules); from exprlab.cli.app import run\n"
        "print(run(sys.argv[1:]), *set(sys.modules) - before)"
    )
    given = [made / "expression.tsv", "--samples", made / "samples.tsv", "--out", tmp_path / "out"]
    arguments = [sys.executable, "-c", code, *command, *given, "--quiet", "--no-report"]
    status, *loaded = subprocess.check_output(arguments, text=True).splitlines()[-1].split()
    slow = {"numba", "plotly", "jinja2", "rich", "scipy.linalg", "scipy.sparse", "scipy.optimize"}
    assert (status, slow & set(loaded)) == ("0", set())
