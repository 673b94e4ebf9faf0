"""Unmixing.

CPU seconds on one thread, for simulated mixtures of four types. Each of our times is a whole call of
`mixture.unmix`, with its checks, intervals and cross-validation. The loop over `rlm` is timed on 500
of the genes and scaled up, both at its default tolerance and at the tolerance where its answers
agree with ours. It gives no intervals, so our estimates are also timed alone.

The 1,000 samples for LM22 are Newman's 20 arrays of blood, each repeated with 10% noise. The ν-SVR
recipe (three values of ν on standardized data, by scikit-learn) is timed on 10 of them and scaled up.
The single cells are simulated counts of 20 types in an h5ad file, with a tenth of the values above zero;
that row is the whole command, with its report.
"""

import tempfile
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.svm import NuSVR

from benchmarks._timing import command_cost, cpu_seconds, r_version, run_r
from exprlab import Expression
from exprlab._stats.robust import fit_huber
from exprlab.mixture import unmix
from exprlab.mixture.noise import gene_blocks
from validation._harness import Row, data_folder
from validation.mixture import Experiment, linear, simulated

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


def _calls(run: Experiment) -> dict[str, partial]:
    known = partial(unmix, run.mixtures, fractions=run.fractions)
    return {
        "Huber profiles": partial(known, method="huber-rlm"),
        "Shrunken profiles": known,
        "Fractions from a signature": partial(unmix, run.mixtures, signature=run.signature),
        "Reference-free, `auto`": partial(unmix, run.mixtures, types="auto"),
    }


def _nu_svr(signature: np.ndarray, samples: np.ndarray) -> None:
    x = (signature - signature.mean()) / signature.std()
    for y in samples.T:
        for nu in (0.25, 0.5, 0.75):
            NuSVR(nu=nu, kernel="linear").fit(x, (y - y.mean()) / y.std())


def _cohort() -> Row:
    folder = data_folder() / "blood"
    lm22, blood = (
        linear(folder / "signature_lm22.tsv.gz"),
        linear(folder / "newman_pbmc/mix.tsv.gz"),
    )
    noise = np.random.default_rng(0).lognormal(0, 0.1, (len(blood.values), 1000))
    data = Expression(
        pd.DataFrame(np.tile(blood.matrix, 50) * noise, blood.values.index), scale="linear"
    )
    ours, result = cpu_seconds(partial(unmix, data, signature=lm22)), unmix(data, signature=lm22)
    peer = partial(_nu_svr, result.profiles.to_numpy(), result.mixtures.matrix[:, :10])
    theirs = 100 * cpu_seconds(peer, repeats=1)
    speed = f"{ours:.2f} s ({theirs / ours:.0f}×)"
    return Row(
        "1,000 samples with LM22", speed, f"{theirs:.0f} s (ν-SVR)", "≥ 100×", theirs >= 100 * ours
    )


def _single_cells(n_cells: int = 50_000, n_genes: int = 20_000, k: int = 20) -> Row:
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-3.5, 1.6, n_genes) * np.where(rng.random((k, n_genes)) < 0.01, 20, 1)
    # Cells repeat within a type: drawing a billion counts would take longer than the command.
    drawn = [sparse.csr_matrix(rng.poisson(own, (100, n_genes)), dtype="float32") for own in rates]
    matrix = sparse.vstack(drawn * (n_cells // (100 * k)), format="csr")
    cells, genes, types = (
        pd.Index([f"{kind}_{i}" for i in range(n)], dtype=object)
        for kind, n in (("cell", n_cells), ("gene", n_genes), ("type", k))
    )
    sheet = pd.DataFrame(
        {"type": pd.Categorical.from_codes(np.arange(n_cells) // 100 % k, types)}, cells
    )
    mixtures = pd.DataFrame(rates.T @ rng.dirichlet(np.ones(k), 20).T, genes.rename("gene"))
    with tempfile.TemporaryDirectory() as scratch:
        table, reference = Path(scratch) / "mix.csv", Path(scratch) / "cells.h5ad"
        mixtures.add_prefix("mix_").to_csv(table)
        anndata.AnnData(matrix, sheet, pd.DataFrame(index=genes)).write_h5ad(reference)
        cost = command_cost(
            "unmix", table, "--scale", "linear", "--signature", reference, "--pure", "type"
        )
    return Row(
        f"20 samples with a reference of {n_cells:,} cells × {n_genes:,} genes",
        f"{cost.cpu_seconds:.0f} s, {cost.peak_bytes / 1e9:.2f} GB",
        f"{8 * n_cells * n_genes / 1e9:.0f} GB as a dense table",
        "≤ 2 GB",
        cost.peak_bytes <= 2e9,
    )


def measure() -> list[Row]:
    run = simulated(n_genes=20_000, n_samples=100, n_types=4)
    calls = _calls(run)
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
    return [*rows, _cohort(), _single_cells()]
