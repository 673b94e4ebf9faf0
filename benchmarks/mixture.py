"""Unmixing.

CPU seconds on one thread, for simulated mixtures of four types. Each of our times is a whole call of
`mixture.unmix`, with its checks, intervals and cross-validation. The loop over `rlm` is timed on 500
of the genes and scaled up, both at its default tolerance and at the tolerance where its answers
agree with ours. It gives no intervals, so our estimates are also timed alone.
"""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks._timing import cpu_seconds, r_version, run_r
from exprlab._stats.robust import fit_huber
from exprlab.mixture import unmix
from exprlab.mixture.noise import gene_blocks
from validation._harness import Row
from validation.mixture import Experiment, simulated

_PEER_GENES = 500
_RLM = """
y <- as.matrix(read.table(args[1])); a <- as.matrix(read.table(args[2]))
loop <- function(...) cpu(suppressWarnings(for (g in seq_len(nrow(y))) rlm(a, y[g, ], ...)))
cat(loop(), loop(maxit = 1000, acc = 1e-10))
"""


def _rlm_seconds(run: Experiment) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        values, fractions = Path(scratch) / "values", Path(scratch) / "fractions"
        np.savetxt(values, run.mixtures.matrix[-_PEER_GENES:])
        np.savetxt(fractions, run.fractions)
        printed = run_r("MASS", _RLM, values, fractions)
    return [float(text) * len(run.mixtures.values) / _PEER_GENES for text in printed.split()]


def _estimates_alone(run: Experiment) -> None:
    values, design = run.mixtures.matrix, run.fractions.to_numpy()
    for genes in gene_blocks(len(values), design):
        fit_huber(values[genes], design, leverage=False)


def _peak_megabytes(call) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _calls(run: Experiment) -> dict[str, partial]:
    known = partial(unmix, run.mixtures, fractions=run.fractions)
    return {
        "Huber profiles": partial(known, method="huber-rlm"),
        "Shrunken profiles": known,
        "Fractions from a signature": partial(unmix, run.mixtures, signature=run.signature),
        "Reference-free, `auto`": partial(unmix, run.mixtures, types="auto"),
    }


def measure() -> list[Row]:
    run = simulated(n_genes=20_000, n_samples=100, n_types=4)
    calls, small = _calls(run), _calls(simulated(n_genes=2000, n_samples=100, n_types=4))
    seconds = {name: cpu_seconds(call) for name, call in calls.items()}
    huber, (loose, exact), peer = seconds["Huber profiles"], _rlm_seconds(run), r_version("MASS")
    leverage = cpu_seconds(partial(calls["Huber profiles"], method="huber"))
    bare = cpu_seconds(partial(_estimates_alone, run))
    rows = [
        Row(
            "Huber profiles, 20,000 × 100, to the same answers",
            f"{huber:.2f} s ({exact / huber:.0f}×)",
            f"{exact:.0f} s (`rlm`, {peer})",
            "≥ 40×",
            exact / huber >= 40,
        ),
        Row(
            "Against `rlm` at its default tolerance: the whole call; the estimates alone",
            f"{loose / huber:.0f}×; {loose / bare:.0f}×",
            f"{loose:.0f} s",
        ),
        Row("Huber with leverage scaling", f"{leverage:.2f} s ({exact / leverage:.0f}×)"),
        Row("Shrunken profiles, 20,000 × 100", f"{seconds['Shrunken profiles']:.2f} s"),
    ]
    for name in ("Fractions from a signature", "Reference-free, `auto`"):
        rows.append(
            Row(f"{name}, 20,000 × 100", f"{seconds[name]:.2f} s", "", "< 1 s", seconds[name] < 1)
        )
    for name, call in calls.items():
        peak = _peak_megabytes(call)
        time, memory = seconds[name] / cpu_seconds(small[name]), peak / _peak_megabytes(small[name])
        growth = f"{time:.1f}× time, {memory:.1f}× memory ({peak:.0f} MB)"
        rows.append(Row(f"{name}, from 2,000 to 20,000 genes", growth))
    return rows
