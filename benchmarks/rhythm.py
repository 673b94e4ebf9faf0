"""Rhythm detection.

The default test on Spellman's alpha series (6,178 genes × 18 times, period estimated), beside MetaCycle's JTK on its
testable rows (periods 56–70). Calls are timed in CPU seconds on one thread, commands in wall seconds. The large
table is simulated, with 60 times × 4 replicates and autocorrelated noise. JTK is a slow peer: a moderated cosinor in
limma, which scans no period and simulates no null, is faster than either.
"""

import sys
import tempfile
from pathlib import Path

import exprlab
from benchmarks._timing import command_cost, cpu_seconds, process_cost, r_version, run_r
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
    command = min(command_cost("rhythm", path, "--no-report").wall_seconds for _ in range(3))
    peer = f"{r_version('MetaCycle')}: {theirs:.1f} s"
    return [
        Row(
            what,
            f"{ours:.2f} s, {theirs / ours:.0f}× faster",
            peer,
            f"≥ {goal}×",
            theirs / ours >= goal,
        )
        for what, ours, goal in (
            ("Library call", call, 25),
            ("Whole command, `--no-report`", command, 5),
        )
    ]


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
