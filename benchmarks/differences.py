"""The default test of differences.

CPU seconds on one thread for 20,000 genes × 100 samples with five hidden factors, in memory. Ours is
the whole public call. For counts, both sides filter, run TMM, weight, fit and adjust the p-values.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks._timing import cpu_seconds, r_version, run_r
from benchmarks.normalize import GENES, SAMPLES, _matrices
from exprlab.differential import compare
from tests.fixtures.arrays import table_of
from validation._harness import Row

_R = """
read <- function(name) matrix(readBin(file.path(args[1], name), "double", 2e6), 2e4)
logs <- read("logs"); counts <- read("counts"); design <- cbind(1, 0:99 %% 2)
cat(cpu({
  d <- calcNormFactors(DGEList(counts[filterByExpr(counts, design), ]))
  topTable(eBayes(lmFit(voom(d, design), design)), 2, Inf)
}), cpu(topTable(eBayes(lmFit(logs, design), trend = TRUE), 2, Inf)))
"""


def measure():
    matrices, group = _matrices(GENES), np.arange(SAMPLES) % 2
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("counts", "logs"):
            matrices[name].T.tofile(Path(scratch) / name)
        voom, limma = map(float, run_r("edgeR", _R, scratch).split())
    rows, peer = [], r_version("limma")
    for name, scale, theirs, goal in (("counts", "counts", voom, 5), ("logs", "log2", limma, 0)):
        data = table_of(matrices[name], scale, group=group)
        ours = cpu_seconds(partial(compare, data, group="group"))
        text, met = f"{ours:.2f} s ({theirs / ours:.1f}× as fast)", theirs / ours >= goal
        rows.append(Row(name.title(), text, f"{peer}: {theirs:.2f} s", f"≥ {goal}×", met))
    return rows
