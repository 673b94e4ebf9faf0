"""Normalization, imputation and differential expression.

CPU seconds on one thread for a simulated table of 20,000 genes × 100 samples, in memory, with 5%
of the values missing where gaps are named. Ours is the whole public call. Where R treats each
array by itself, or its time is in proportion to the samples, it gets a fifth of them and its
time is multiplied by five. Memory is the peak of a fresh process, interpreter and input included.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks._timing import cpu_seconds, process_cost, run_r
from exprlab.normalize import normalize
from exprlab.study.differences import find_differences
from tests.fixtures.arrays import spots_of, table_of
from validation._harness import Row

GENES, SAMPLES = 20_000, 100

_R = """
suppressMessages({library(edgeR); library(impute)})
read <- function(name) matrix(readBin(file.path(args[1], name), "double", 2e6), 2e4)
x <- read("logs"); gaps <- read("gaps"); counts <- read("counts"); few <- 1:20
rg <- new("RGList", list(R = read("red")[, few], G = read("green")[, few],
  printer = list(ngrid.r = 4, ngrid.c = 4, nspot.r = 125, nspot.c = 10)))
weights <- 1 + read("flags")[, few] / 100
control <- 0:19999 %% 40 == 0
design <- cbind(1, 0:99 %% 2)
within <- function(method, ...) 5 * cpu(normalizeWithinArrays(rg, method = method, ...))
"""

_MEMORY = """
import sys, numpy as np, pandas as pd, exprlab
from exprlab.study.differences import find_differences
kind, n_genes = sys.argv[1], int(sys.argv[2])
rng, values = np.random.default_rng(0), np.empty((n_genes, 1000))
for row in values:
    level = rng.normal(8, 2)
    row[:] = rng.poisson(2**level, 1000) if kind == "counts" else rng.normal(level, 1, 1000)
if kind == "linear":
    np.exp2(values, out=values)
facts = pd.DataFrame({"group": np.arange(1000) % 2})
scale = kind if kind in ("counts", "linear") else "log2"
data = exprlab.Expression(pd.DataFrame(values, copy=False), facts, scale=scale)
if kind == "quantile":
    exprlab.normalize.normalize(data, between="quantile")
else:
    find_differences(data, group="group")
"""


def _matrices(n_genes):
    rng, shape = np.random.default_rng(0), (n_genes, SAMPLES)
    logs = rng.normal(size=(n_genes, 5)) @ rng.normal(0, 0.2, (5, SAMPLES))
    logs += rng.normal(9, 2, (n_genes, 1)) + rng.normal(0, 0.3, shape)
    hidden = rng.random(shape) < 0.05
    return {
        "logs": logs,
        "gaps": np.where(hidden, np.nan, logs),
        "counts": rng.poisson(2 ** (logs - 2)).astype(float),
        "red": 2 ** (logs + rng.normal(0.3, 0.3, shape)) + rng.normal(100, 15, shape),
        "green": 2**logs + rng.normal(100, 15, shape),
        "flags": -100.0 * hidden,
    }


def _cases(m):
    """Return our call, R's time as R code, and the speed-up to reach."""
    group = np.arange(SAMPLES) % 2
    logs, gaps = table_of(m["logs"], group=group), table_of(m["gaps"], group=group)
    counts = table_of(m["counts"], "counts", group=group)
    controls = np.arange(len(m["red"])) % 40 == 0
    spots = spots_of(m["red"], m["green"], tips=16, controls=controls)
    flagged = spots_of(m["red"], m["green"], flags=m["flags"])

    def only(data, **method):
        return partial(normalize, data, **{"within": "none", "between": "none"} | method)

    return {
        "Loess": (only(spots, within="loess"), 'within("loess")', 5),
        "Print-tip loess": (only(spots, within="print-tip"), 'within("printtiploess")', 1),
        "Loess with spot weights": (
            only(flagged, within="loess"),
            'within("loess", weights = weights)',
            1,
        ),
        "Control loess": (
            only(spots, within="control"),
            'within("control", controlspots = control)',
            1,
        ),
        "Median": (only(spots, within="median"), 'within("median")', 1),
        "normexp (R: its default saddle-point fit)": (
            only(spots, background="normexp"),
            '5 * cpu(backgroundCorrect.matrix(cbind(rg$R, rg$G), method = "normexp", verbose = FALSE))',
            1,
        ),
        "Cyclic loess": (
            only(logs, between="cyclic-loess"),
            '5 * cpu(normalizeCyclicLoess(x[, few], method = "fast"))',
            5,
        ),
        "Quantile": (only(logs, between="quantile"), "cpu(normalizeQuantiles(x))", 3),
        "Quantile with gaps": (only(gaps, between="quantile"), "cpu(normalizeQuantiles(gaps))", 3),
        "Scale": (only(logs, between="scale"), 'cpu(normalizeBetweenArrays(x, "scale"))', 1),
        "`--impute auto`": (
            only(gaps, impute="auto"),
            "(knn <- cpu(capture.output(z <- impute.knn(gaps))))",
            5,
        ),
        "`--impute knn`, exact (R: its default, within clusters)": (
            only(gaps, impute="knn"),
            "knn",
            1,
        ),
        "Moderated tests": (
            partial(find_differences, logs, group="group", method="limma"),
            "cpu(topTable(eBayes(lmFit(x, design)), 2, Inf))",
            1,
        ),
        "Moderated tests with gaps": (
            partial(find_differences, gaps, group="group", method="limma"),
            "cpu(topTable(eBayes(lmFit(gaps, design)), 2, Inf))",
            3,
        ),
        "Counts: TMM, voom and tests": (
            partial(find_differences, counts, group="group", method="limma"),
            "cpu(topTable(eBayes(lmFit(voom(calcNormFactors(DGEList(counts)), design))), 2, Inf))",
            1,
        ),
    }


def _speed():
    matrices = _matrices(GENES)
    cases = _cases(matrices)
    with tempfile.TemporaryDirectory() as scratch:
        for name, matrix in matrices.items():
            matrix.T.tofile(Path(scratch) / name)
        script = _R + "\n".join(f'cat({code}, "")' for _, code, _ in cases.values())
        peers = map(float, run_r("limma", script, scratch).split())
    for (name, (call, _, goal)), peer in zip(cases.items(), peers, strict=True):
        ours = cpu_seconds(call, repeats=2)
        text = f"{ours:.2f} s ({peer / ours:.1f}× as fast)"
        yield Row(name, text, f"{peer:.2f} s", f"≥ {goal}×", peer / ours >= goal)
    linear = table_of(matrices["green"], "linear")
    yield Row(
        "vsn",
        f"{cpu_seconds(partial(normalize, linear, between='vsn'), repeats=1):.2f} s",
        "not run",
    )


def _memory():
    for kind, name in (
        ("quantile", "quantile"),
        ("logs", "`diff` of logs"),
        ("counts", "`diff` of counts"),
        ("linear", "`diff` of intensities"),
    ):
        peak = process_cost(sys.executable, "-c", _MEMORY, kind, 60_000).peak_bytes
        ratio = peak / (60_000 * 1000 * 8)
        text = f"{ratio:.1f}× the matrix ({peak / 1e6:,.0f} MB)"
        yield Row(f"Peak memory at 60,000 × 1,000, {name}", text, goal="< 5×", met=ratio < 5)


def measure():
    return [*_speed(), *_memory()]
