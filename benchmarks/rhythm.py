"""Rhythm detection.

The default test on Spellman's alpha series (6,178 genes × 18 times, period estimated), beside MetaCycle's JTK on its
testable rows (periods 56–70). Times are CPU seconds on one thread. The large
table is simulated, with 60 times × 4 replicates and autocorrelated noise.
"""

import sys
import tempfile
from pathlib import Path

import exprlab
from benchmarks._timing import cpu_seconds, process_cost, r_version, run_r
from exprlab.simulate import rhythm_data
from validation._harness import Row, data_folder

JTK = """
d <- read.delim(args[1], check.names = FALSE); d <- d[rowSums(!is.na(d[, -1])) >= 12, ]
sink(tempfile())
seconds <- cpu(meta2d("alpha", filestyle = "txt", inDF = d, timepoints = seq(0, 119, 7), minper = 56, maxper = 70,
                      cycMethod = "JTK", outputFile = FALSE, outIntegration = "noIntegration"))
sink(); cat(seconds)
"""


def beside_jtk():
    path = data_folder() / "rhythms" / "spellman_alpha.tsv.gz"
    theirs = float(run_r("MetaCycle", JTK, path))
    data = exprlab.read(path)
    call = cpu_seconds(lambda: exprlab.rhythm.detect(data))
    text, peer = (
        f"{call:.2f} s, {theirs / call:.0f}× faster",
        f"{r_version('MetaCycle')}: {theirs:.1f} s",
    )
    return [Row("Library call", text, peer, "≥ 25×", theirs / call >= 25)]


def large_table_cost(n_genes, folder):
    simulated = rhythm_data(n_genes=n_genes, times=range(60), replicates=4, autocorrelation=0.3)
    simulated.data.values.round(3).to_csv(folder / "table.tsv", sep="\t")
    command = sys.executable, "-m", "exprlab", "rhythm", folder / "table.tsv"
    return process_cost(*command, "--out", folder / "out", "--force")


def measure():
    with tempfile.TemporaryDirectory() as scratch:
        gigabytes = large_table_cost(60_000, Path(scratch)).peak_bytes / 1e9
    return [
        *beside_jtk(),
        Row(
            "60,000 × 240 with the report: memory",
            f"{gigabytes:.2f} GB",
            goal="≤ 2 GB",
            met=gigabytes <= 2,
        ),
    ]
