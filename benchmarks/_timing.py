"""Time our calls, whole commands and R peers."""

import compileall
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_limits

import exprlab
from validation._harness import ROOT

CURRENT = (sys.executable, "-m", "exprlab")
PEER_PYTHON = os.environ.get("EXPRLAB_PYTHON", sys.executable)
"""A Python that has gseapy and PyDESeq2."""
RELEASED = (
    "env",
    "-u",
    "PYTHONPATH",
    "uv",
    "tool",
    "run",
    "--quiet",
    "--from",
    f"git+{ROOT.resolve().as_uri()}@4e7e04e",
    "exprlab",
)
"""Release 0.1.0, which uv installs from the git history."""


@dataclass(frozen=True)
class Cost:
    """What a process used."""

    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def cpu_seconds(call: Callable[[], object], *, repeats: int = 3) -> float:
    """Return the least CPU time of a call on one thread. The first call pays for compiling."""
    times = []
    with exprlab.workers(jobs=1), threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            call()
            times.append(time.process_time() - start)
    return min(times)


# A child inherits its parent's peak memory, so a small process does the starting and measuring.
_LAUNCHER = """
import resource, subprocess, sys, time
if limit := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
start = time.perf_counter()
status = subprocess.call(sys.argv[2:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


@cache
def _compile_bytecode() -> None:
    compileall.compile_dir(Path(exprlab.__file__).parent, quiet=1)


def process_cost(*command: object, env: dict[str, str] | None = None, cpu_limit: int = 0) -> Cost:
    """Run a program to its end, or raise ``TimeoutError`` once it has used ``cpu_limit`` seconds.

    Python reads and keeps compiled bytecode, as it does for an installed package.
    """
    _compile_bytecode()
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (env or {})
    launch = [sys.executable, "-c", _LAUNCHER, str(cpu_limit), *map(str, command)]
    status, wall, cpu, peak = map(float, subprocess.check_output(launch, env=env).split())
    if cpu_limit and -status in (signal.SIGKILL, signal.SIGXCPU):
        raise TimeoutError
    if status:
        raise subprocess.CalledProcessError(int(status), launch[4:])
    return Cost(wall, cpu, int(peak) * (1 if sys.platform == "darwin" else 1024))


def command_cost(*arguments: object, env: dict[str, str] | None = None) -> Cost:
    """Run an exprlab command, with a scratch folder as its ``--out``."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        return process_cost(sys.executable, "-m", "exprlab", *arguments, "--out", out, env=env)


def run_r(package: str, script: str, *arguments: object) -> str:
    """Run R code with a package loaded, and return what it printed.

    The code finds its arguments in ``args``, and may call ``cpu(expression)`` for CPU seconds.
    ``EXPRLAB_RSCRIPT`` may list further Rscript programs, separated like ``PATH``.
    """
    preamble = (
        f"suppressMessages(library({package})); args <- commandArgs(TRUE)\n"
        "cpu <- function(expression) sum(system.time(expression)[1:2])\n"
    )
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "peer.R"
        path.write_text(preamble + script, "utf-8")
        command = [rscript_with(package), path, *map(str, arguments)]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        return subprocess.check_output(command, text=True, env=one_thread, cwd=scratch)


def r_version(package: str) -> str:
    """Return a peer's name with its version."""
    number = run_r(package, f'cat(format(packageVersion("{package}")))')
    return f"{package} {number}"


def rscript_with(package: str) -> str:
    """Return an Rscript program that has a package."""
    listed = os.environ.get("EXPRLAB_RSCRIPT", "").split(os.pathsep)
    probe = f'quit(status = !nzchar(system.file(package = "{package}")))'
    for program in filter(None, [shutil.which("Rscript"), *listed]):
        if subprocess.run([program, "-e", probe], check=False).returncode == 0:
            return program
    sys.exit(f"No R with {package} was found; docs/benchmarks.md says how to install the peers.")
