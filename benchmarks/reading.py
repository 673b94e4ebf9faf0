"""Reading large tables.

A table of log2 values with three decimals and 1% missing is read by `exprlab.read`, which also
hashes the file and infers its shape, times and scale, and by a plain `pandas.read_csv`. Each runs
in a process of its own; times are the least CPU seconds of three turns, and include the start.
Files past the limits are given to `exprlab inspect` under a cap of 1 GiB on its memory.
"""

import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks._timing import Cost, process_cost
from validation._harness import Row

N_GENES, N_SAMPLES = 60_000, 1000
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
OURS = "import exprlab, sys; exprlab.read(sys.argv[1])"
PANDAS = "import pandas, sys; pandas.read_csv(sys.argv[1], sep='\\t', index_col=0)"
REFUSAL = """
import contextlib, io, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from exprlab.cli.app import run
with contextlib.redirect_stderr(io.StringIO()) as message:
    status = run(["inspect", sys.argv[1]])
sys.exit(status != 2 or "limit" not in message.getvalue())
"""


def write_table(path: Path, n_genes: int) -> Path:
    """Write the table. A thousand distinct rows repeat, since formatting is the slow part."""
    rng = np.random.default_rng(0)
    cells = rng.normal(8, 2, (1000, N_SAMPLES)).round(3).astype(str)
    cells[rng.random(cells.shape) < 0.01] = "NA"
    rows = ["\t".join(row) for row in cells.tolist()]
    with path.open("w") as stream:
        stream.write("\t".join(["gene", *(f"sample{i}" for i in range(N_SAMPLES))]) + "\n")
        stream.writelines(f"ENSG{i:011}\t{rows[i % 1000]}\n" for i in range(n_genes))
    return path


def cost_of(code: str, path: Path) -> Cost:
    return process_cost(sys.executable, "-c", code, path, env=ONE_THREAD)


def refusals(folder: Path) -> list[Row]:
    wide = gzip.compress((b"x" + b"\t1" * 2000 + b"\n") * 1000)
    files = {
        "A line of 1 GB": gzip.compress(b"a" * 10**7) * 100,
        "600 million cells": gzip.compress(b"gene" + b"\ts" * 2000 + b"\n") + wide * 300,
        "10 GB of text, gzipped": gzip.compress((b"a" * 9999 + b"\n") * 1000) * 1000,
    }
    rows = []
    for name, content in files.items():
        (folder / "vast.gz").write_bytes(content)
        cost = cost_of(REFUSAL, folder / "vast.gz")
        ours = f"{cost.cpu_seconds:.1f} s, {cost.peak_bytes / 1e6:.0f} MB"
        rows.append(Row(f"{name}: refused", ours, goal="≤ 10 s", met=cost.cpu_seconds <= 10))
    return rows


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table = write_table(folder / "table.tsv", N_GENES)
        runs = [(cost_of(OURS, table), cost_of(PANDAS, table)) for _ in range(3)]
        ours, peer = (min(costs, key=lambda c: c.cpu_seconds) for costs in zip(*runs, strict=True))
        ratio, matrix = ours.cpu_seconds / peer.cpu_seconds, 8 * N_GENES * N_SAMPLES
        return [
            Row(
                "60,000 × 1,000: time",
                f"{ours.cpu_seconds:.1f} s ({ratio:.2f}×)",
                f"pandas {peer.cpu_seconds:.1f} s",
                "≤ 1.5×",
                ratio <= 1.5,
            ),
            Row(
                "60,000 × 1,000: peak memory, over the matrix's 480 MB",
                f"{ours.peak_bytes / matrix:.1f}×",
                f"pandas {peer.peak_bytes / matrix:.1f}×",
                "< 4×",
                ours.peak_bytes < 4 * matrix,
            ),
            *refusals(folder),
        ]
