"""Time courses without a rhythm.

CPU seconds on one thread, in memory. Ours is the whole public call, which also decides the design, and gives onsets, peaks
and clusters. The peer only tests for a change and a difference, with splines; for counts, both sides filter, run TMM and
weight. The simulated tables have two strains at seven times × 3.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from benchmarks._timing import cpu_seconds, r_version, run_r
from exprlab.timecourse import analyse
from validation._harness import Row, data_folder
from validation.timecourse import LIMMA

_TIMED = """
y <- as.matrix(read.delim(args[1], row.names = 1)); sheet <- read.delim(args[2])
cat(min(replicate(2, cpu(spline_test(y, sheet, args[3] == "counts")))))
"""
_BLOCKED = """
y <- as.matrix(read.delim(args[1], row.names = 1)); sheet <- read.delim(args[2])
design <- model.matrix(~ group * factor(time), sheet); block <- paste(sheet$group, sheet$replicate)
cat(cpu({
  v <- voom(calcNormFactors(DGEList(y[filterByExpr(y, design), ])), design)
  rho <- duplicateCorrelation(v, design, block = block)$consensus
  topTable(eBayes(lmFit(v, design, block = block, correlation = rho)), 3:12, Inf)
}))
"""


def measure():
    folder = data_folder() / "courses"
    fission = exprlab.read(folder / "fission.tsv.gz", samples=folder / "fission_samples.tsv")
    logs = exprlab.simulate.timecourse_data(n_genes=20_000).data
    counts = np.random.default_rng(0).poisson(2**logs.matrix)
    counts = exprlab.Expression(
        pd.DataFrame(counts, *logs.values.axes), logs.samples, scale="counts"
    )
    independent = replace(fission, samples=fission.samples.drop(columns="replicate"))
    jobs = {
        "Fission yeast, 7,039 × 36 counts, with cultures as subjects": (fission, _BLOCKED, 5),
        "The same without subjects": (independent, _TIMED, 0),
        "20,000 × 42 counts": (counts, _TIMED, 5),
        "20,000 × 42 logs": (logs, _TIMED, 0),
    }
    return [_row(what, *job) for what, job in jobs.items()]


def _row(what, data, script, goal):
    ours = cpu_seconds(partial(analyse, data, group="strain"))
    with tempfile.TemporaryDirectory() as scratch:
        table, sheet = Path(scratch) / "table", Path(scratch) / "sheet"
        data.values.to_csv(table, sep="\t")
        data.samples.rename(columns={"strain": "group"}).to_csv(sheet, sep="\t", index=False)
        theirs = float(run_r("edgeR", LIMMA + script, table, sheet, data.scale))
    text, peer = (
        f"{ours:.2f} s ({theirs / ours:.1f}× as fast)",
        f"{r_version('limma')}: {theirs:.2f} s",
    )
    return Row(what, text, peer, f"≥ {goal}×", theirs / ours >= goal)
