"""Wavelets.

Haar variances at three levels, with intervals, for 6,000 simulated genes at 50 times, beside a loop
over waveslim's `modwt`, `brick.wall` and `wave.variance`. All times are CPU seconds.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from benchmarks._timing import cpu_seconds, r_version, run_r
from validation._harness import Row

_LOOP = """
y <- as.matrix(read.delim(args[1], row.names = 1))
cat(cpu(for (i in seq_len(nrow(y))) wave.variance(brick.wall(modwt(y[i, ], "haar", 3), "haar"))))
"""


def measure():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 50)))
    data = exprlab.as_expression(values, scale="log2")
    ours = cpu_seconds(lambda: exprlab.wavelet.estimate_variance(data, levels=3), repeats=5)
    with tempfile.TemporaryDirectory() as scratch:
        values.to_csv(Path(scratch) / "table.tsv", sep="\t")
        theirs = float(run_r("waveslim", _LOOP, Path(scratch) / "table.tsv"))
    curves = exprlab.simulate.wavelet_data().data
    with_sheet = cpu_seconds(lambda: exprlab.wavelet.transform(curves), repeats=5)
    return [
        Row("Transform of 500 genes × 192 samples with a sheet", f"{1000 * with_sheet:.0f} ms"),
        Row(
            "Wavelet variance of 6,000 genes",
            f"{1000 * ours:.0f} ms, {theirs / ours:.0f}× faster",
            f"{r_version('waveslim')}: {theirs:.1f} s",
            "≥ 50×",
            theirs >= 50 * ours,
        ),
    ]
