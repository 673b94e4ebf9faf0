"""Marker selection.

Two seeds are compared after about 2 CPU seconds of sampling each; the budget in proposals comes
from a short timed trial. BoomSpikeSlab's `logit.spike` gets the same standardized genes, with 5
expected in the model, for 40 sweeps: at least our time, and too few for it to converge.
glmnet's cross-validated lasso is much faster than either, and gives one set and no probabilities.
Whole commands include reading, the report and, with an empty cache, compiling. On the breast cohorts,
most of the gain over 0.1.0 comes from settling for a larger Monte Carlo error.
"""

import json
import sys
import tempfile
import time
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from benchmarks._timing import CURRENT, RELEASED, command_cost, process_cost, r_version, run_r
from exprlab._selection import Sampling, select_classes
from exprlab.markers import select
from exprlab.simulate import markers_data
from validation._harness import Row, data_folder
from validation.markers import read_study

_LOAD = "d <- read.delim(args[1]); y <- d[, 1]; x <- as.matrix(d[, -1])\n"
_BOOM = """
x <- cbind(1, x)
for (seed in c(1, 7777)) {
  seconds <- cpu(fit <- logit.spike(y ~ x - 1, niter = 40, ping = 0, seed = seed,
                                    expected.model.size = 5))
  cat(seconds, colMeans(fit$beta[-(1:4), -1] != 0), "\\n")
}
"""
_LASSO = (
    'set.seed(1); options(warn = -1); cat(cpu(cv.glmnet(x, y, family = "binomial", nfolds = 5)))'
)


def _compare(first: np.ndarray, second: np.ndarray) -> tuple[float, int, float]:
    tops = [{j for j in np.argsort(-run)[:20] if run[j] > 0} for run in (first, second)]
    return np.corrcoef(first, second)[0, 1], len(tops[0] & tops[1]), np.abs(first - second).max()


def _agreement(name: str, data: exprlab.Expression, gap_goal: float, scratch: Path) -> list[Row]:
    trial = select(data, group="class", budget=100_000)
    genes, labels = (
        list(trial.model.preprocessing.genes),
        trial.outcome.map(trial.model.classes.index),
    )
    x = trial.model.preprocessing.apply(data.values.loc[genes, labels.index].to_numpy()).T
    prior, y = trial.table.set_index("gene")["prior"][genes].to_numpy(), labels.to_numpy(dtype=int)

    def timed(budget: int, seed: int) -> tuple[np.ndarray, int, float]:
        start, sampling = time.process_time(), Sampling(tolerance=0, budget=budget)
        with exprlab.workers(jobs=1):
            found = select_classes(
                x, y, prior=prior, renormalized=False, sampling=sampling, seed=seed
            )
        return found.probability, found.proposals, time.process_time() - start

    _, proposals, seconds = timed(4_000_000, 0)
    (first, proposals, seconds), (second, _, _) = (
        timed(int(2 * proposals / seconds), s) for s in (1, 2)
    )
    correlation, shared, gap = ours = _compare(first, second)
    table = scratch / f"{name}.tsv"
    pd.DataFrame(np.column_stack([y, x])).to_csv(table, sep="\t", index=False)
    boom = np.loadtxt(StringIO(run_r("BoomSpikeSlab", _LOAD + _BOOM, table)))
    lasso = float(run_r("glmnet", _LOAD + _LASSO, table))
    text = "{:.3f}, {}, {:.3f}".format
    return [
        Row(
            f"{name}, two seeds: correlation, top 20 shared, largest gap",
            f"{text(*ours)} in {seconds:.1f} CPU s ({proposals / 1e6:.0f} million proposals)",
            f"{r_version('BoomSpikeSlab')}: {text(*_compare(*boom[:, 1:]))} in {boom[:, 0].mean():.0f} CPU s",
            f"≥ 0.99, ≥ 17, ≤ {gap_goal}",
            correlation >= 0.99 and shared >= 17 and gap <= gap_goal,
        ),
        Row(
            f"{name}: that time beside the lasso's",
            f"{seconds / lasso:.0f}× as long",
            f"{r_version('glmnet')}: {lasso:.2f} CPU s",
        ),
    ]


def _golub_command(scratch: Path) -> Row:
    folder = data_folder() / "selection"
    arguments = folder / "golub_expression.tsv.gz", "--samples", folder / "golub_samples.tsv"
    arguments += "--group", "class", "--test", "split=test"
    env = {"NUMBA_CACHE_DIR": str(scratch / "cache")}
    first, later = (command_cost("markers", *arguments, env=env) for _ in range(2))
    ours = "; ".join(f"{c.wall_seconds:.1f} s ({c.cpu_seconds:.1f} CPU s)" for c in (first, later))
    return Row(
        "Golub, whole command: first run; later runs", ours, "", "≤ 20 s", first.wall_seconds <= 20
    )


def _breast_commands(scratch: Path) -> Row:
    folder, found = data_folder() / "cohorts", []
    old, new = (
        (folder / f"breast_{name}.tsv.gz", "--samples", folder / f"breast_{name}_samples.tsv")
        for name in ("vdxs", "expos")
    )
    for program in (CURRENT, RELEASED):
        # A short run first compiles the samplers.
        for extra in (("--budget", 100_000), ()):
            out = scratch / f"breast{len(found)}{len(extra)}"
            fit = process_cost(*program, "markers", *old, "--group", "er", *extra, "--out", out)
        use = process_cost(*program, "predict", out / "model.json", *new, "--out", f"{out}new")
        sampling = json.loads((out / "run.json").read_text("utf-8"))["summary"]["sampling"]
        found.append((fit.cpu_seconds, use.cpu_seconds, sampling["largest_error"]))
    ours, before = ("{:.1f} + {:.1f} CPU s; {:.3f}".format(*each) for each in found)
    return Row(
        "Breast cohorts, `markers` + `predict`; largest Monte Carlo error",
        ours,
        f"exprlab 0.1.0: {before}",
        "a quarter of 0.1.0's time",
        4 * sum(found[0][:2]) <= sum(found[1][:2]),
    )


def _large(n_genes: int, n_classes: int, scratch: Path) -> Row:
    simulated = markers_data(n_genes=n_genes, n_samples=500, n_markers=5, n_classes=n_classes)
    folder = exprlab.report.write(simulated, scratch / f"{n_genes}_{n_classes}", report=False)
    arguments = folder / "expression.tsv", "--samples", folder / "samples.tsv", "--group", "class"
    out, env = folder / "out", {"NUMBA_CACHE_DIR": str(folder / "cache")}
    cost = process_cost(
        sys.executable, "-m", "exprlab", "markers", *arguments, "--out", out, env=env
    )
    named = set(pd.read_csv(out / "markers.tsv", sep="\t").query("probability > 0.5")["gene"])
    agreed = json.loads((out / "run.json").read_text("utf-8"))["summary"]["sampling"]["agreed"]
    found = len(named & set(simulated.truth["gene"]))
    ours = (
        f"{found} of 5 found, {len(named) - found} others; runs {'agree' if agreed else 'differ'}; "
        f"{cost.wall_seconds:.0f} s ({cost.cpu_seconds:.0f} CPU s), {cost.peak_bytes / 1e9:.2f} GB"
    )
    what = f"500 samples × {n_genes:,} genes, {n_classes} classes: whole command, first run"
    met = found == 5 and agreed and cost.wall_seconds <= 120 and cost.peak_bytes <= 1e9
    return Row(what, ours, "", "all found, ≤ 120 s, ≤ 1 GB", met)


def measure() -> list[Row]:
    golub = exprlab.as_expression(read_study("golub"), where={"split": "train"})
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        return [
            *_agreement("Golub", golub, 0.015, scratch),
            *_agreement("Alon", read_study("alon"), 0.04, scratch),
            _golub_command(scratch),
            _breast_commands(scratch),
            *(_large(*size, scratch) for size in ((2000, 2), (20_000, 2), (20_000, 4))),
        ]
