"""Whole commands beside whole scripts.

Wall seconds of processes that start, read the same files, test and write a table; the least of several turns, taken in
rotation. exprlab runs with `--no-report` and its defaults, so it also decides the design and checks the samples. The
64,000 rows are Bottomly's 18,088 genes in eight samples, and silent or faint genes as in a full annotation. HapMap has
13,140 genes × 170 samples, and sex is tested beside the study. The peers keep the genes that their manuals advise.
JTK scans periods of 56–70 min in Spellman's alpha series (6,178 genes × 18 times). It is a slow peer: a moderated cosinor in limma,
which scans no period and simulates no null, is faster than exprlab.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._timing import CURRENT, PEER_PYTHON, process_cost, r_version, rscript_with
from validation._harness import Row, data_folder

_COUNTS = """
x <- read.delim(args[1], row.names = 1, check.names = FALSE)
samples <- read.delim(args[2], row.names = 1, stringsAsFactors = TRUE)[colnames(x), , drop = FALSE]
formula <- as.formula(args[3]); design <- model.matrix(formula, samples)
"""
_FILTERED = (
    _COUNTS
    + "y <- DGEList(x); y <- calcNormFactors(y[filterByExpr(y, design), , keep.lib.sizes = FALSE])\n"
)
_R = {
    "voom": (
        "edgeR",
        _FILTERED + "found <- topTable(eBayes(lmFit(voom(y, design), design)), ncol(design), Inf)",
    ),
    "edgeR": (
        "edgeR",
        _FILTERED + "found <- topTags(glmQLFTest(glmQLFit(estimateDisp(y, design), design)), Inf)",
    ),
    "DESeq2": (
        "DESeq2",
        _COUNTS
        + "x <- x[rowSums(x >= 10) >= min(table(samples[[tail(all.vars(formula), 1)]])), ]\n"
        "found <- results(DESeq(DESeqDataSetFromMatrix(x, samples, formula), quiet = TRUE))",
    ),
    "JTK": (
        "MetaCycle",
        """d <- read.delim(args[1], check.names = FALSE); d <- d[rowSums(!is.na(d[, -1])) >= 12, ]
found <- meta2d("alpha", filestyle = "txt", inDF = d, timepoints = seq(0, 119, 7), minper = 56, maxper = 70,
                cycMethod = "JTK", outputFile = FALSE, outIntegration = "noIntegration")$JTK""",
    ),
}
_PYDESEQ2 = """
import sys, pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
counts, samples = (pd.read_csv(path, sep="\\t", index_col=0) for path in sys.argv[1:3])
data = DeseqDataSet(counts=counts[(counts >= 10).sum(axis=1) >= 4].T, metadata=samples, design="~group", quiet=True)
data.deseq2()
tests = DeseqStats(data, contrast=["group", "D2", "B6"], quiet=True)
tests.summary()
tests.results_df.to_csv(sys.argv[-1], sep="\\t")
"""
_TURNS, _SECONDS_FOR_EACH = 7, 25


def usual_counts(folder: Path) -> tuple[Path, Path]:
    """Write a table of 64,000 × 8 counts, and its sheet."""
    real = pd.read_csv(data_folder() / "cohorts" / "bottomly.tsv.gz", sep="\t", index_col=0)
    real = pd.concat([real.filter(like=strain).iloc[:, :4] for strain in ("B6", "D2")], axis=1)
    rng, n_added = np.random.default_rng(0), 64_000 - len(real)
    means = rng.exponential(1, (n_added, 1)) * (rng.random((n_added, 1)) < 0.4)
    names = [f"ENSMUSG1{row:010}" for row in range(n_added)]
    added = pd.DataFrame(rng.poisson(means, (n_added, 8)), names, real.columns)
    counts = pd.concat([real, added]).sample(frac=1, random_state=0)
    counts.to_csv(folder / "counts.tsv", sep="\t", index_label="gene")
    sheet = pd.DataFrame({"sample": real.columns, "group": real.columns.str[:2]})
    sheet.to_csv(folder / "samples.tsv", sep="\t", index=False)
    return folder / "counts.tsv", folder / "samples.tsv"


def _peer(name, folder):
    """Return a peer's name with its version, and the start of its command."""
    if name == "PyDESeq2":
        asked = [PEER_PYTHON, "-c", "import pydeseq2; print(pydeseq2.__version__, end='')"]
        return f"{name} {subprocess.check_output(asked, text=True)}", [PEER_PYTHON, "-c", _PYDESEQ2]
    package, code = _R[name]
    (script := folder / f"{name}.R").write_text(
        f"suppressMessages(library({package})); args <- commandArgs(TRUE)\n{code}\n"
        'write.table(found, tail(args, 1), sep = "\\t", quote = FALSE)\n'
    )
    version = r_version("limma" if name == "voom" else package)
    return version if name == package else f"{name} in {version}", [rscript_with(package), script]


def _race(what, ours, given, goals, folder):
    peers = {name: _peer(name, folder) for name in goals}
    commands = {name: [*start, *given, folder / "found.tsv"] for name, (_, start) in peers.items()}
    commands["exprlab"] = [*CURRENT, *ours, "--no-report", "--out", folder / "out"]
    seconds = {name: [] for name in commands}
    for _ in range(_TURNS):
        shutil.rmtree(folder / "out", ignore_errors=True)
        for name, command in commands.items():
            if sum(seconds[name]) < _SECONDS_FOR_EACH:
                seconds[name].append(process_cost(*command).wall_seconds)
    own = min(seconds["exprlab"])
    for name, goal in goals.items():
        theirs = min(seconds[name])
        text, peer = (
            f"{own:.2f} s, {theirs / own:.1f}× as fast",
            f"{peers[name][0]}: {theirs:.1f} s",
        )
        yield Row(what, text, peer, f"≥ {goal}×", theirs / own >= goal)


def measure():
    cohorts, alpha = data_folder() / "cohorts", data_folder() / "rhythms" / "spellman_alpha.tsv.gz"
    hapmap = cohorts / "hapmap.tsv.gz", cohorts / "hapmap_samples.tsv"
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        for what, (table, sheet), terms, goals in (
            (
                "64,000 × 8",
                usual_counts(folder),
                ["group"],
                {"voom": 1.5, "DESeq2": 10, "PyDESeq2": 10},
            ),
            ("HapMap", hapmap, ["study", "sex"], {"voom": 2, "edgeR": 6, "DESeq2": 20}),
        ):
            ours = "diff", table, "--samples", sheet, "--group", terms[-1]
            rows += _race(
                f"`diff`, {what}", ours, (table, sheet, "~" + "+".join(terms)), goals, folder
            )
        rows += _race("`rhythm`, Spellman alpha", ("rhythm", alpha), [alpha], {"JTK": 15}, folder)
    imports = (sys.executable, "-c", "import numpy, pandas, scipy.special")
    floor = min(process_cost(*imports).wall_seconds for _ in range(_TURNS))
    return [
        *rows,
        Row("Of each command, importing NumPy, pandas and `scipy.special`", f"{floor:.2f} s"),
    ]
