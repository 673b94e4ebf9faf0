"""Rhythms compared between conditions.

`simulate compare` with 20,000 genes × 36 samples in three batches, beside limma's test of the
condition × wave terms (after TMM and voom, for counts). exprlab's time also covers each
condition's estimates, the intervals and the classes. All times are CPU seconds.
"""

from functools import partial

import exprlab
from benchmarks._timing import cpu_seconds, r_version
from exprlab.simulate import compare_data
from validation._harness import Row
from validation.compare import limma_test


def measure():
    rows = []
    for kind in ("Arrays", "Counts"):
        data = compare_data(n_genes=20_000, counts=kind == "Counts").data
        options = {"by": "condition", "period": 24, "covariates": ["batch"]}
        ours = cpu_seconds(partial(exprlab.rhythm.compare, data, **options))
        theirs = limma_test(data)[0]
        peer = f"{r_version('limma')}: {theirs:.2f} s"
        rows.append(Row(kind, f"{ours:.2f} s, {theirs / ours:.1f}× as fast", peer))
    return rows
