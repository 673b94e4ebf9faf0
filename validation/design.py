"""The design, and the checks of samples.

Samples are drawn from one population (Pickrell's counts, or leukaemia arrays), 6 to 40 at a time, and a tenth of the
genes get a change or a rhythm in two runs of three. Ten random columns go in the sheet, three of them named like a batch or a
patient. A run is harmed if one is fitted or stops the analysis. The limits of the tests were set with these two populations in view.

For repeated subjects, each of six leukaemias is measured three times with added noise, and the groups are random. limma gets
`duplicateCorrelation`. For swaps, a tenth of the genes change fourfold, and two samples trade labels.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from benchmarks._timing import run_r
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._prepare.question import Question
from validation._harness import Row, data_folder

_IDLE = ["batch", "lane", "patient", *"abcdefg"]
_LIMMA = """
subject <- rep(1:6, each = 3); design <- cbind(1, subject > 3)
for (path in args) {
  y <- as.matrix(read.delim(path, row.names = 1))
  rho <- duplicateCorrelation(y[seq(1, nrow(y), 10), ], design, block = subject)$consensus.correlation
  p <- eBayes(lmFit(y, design, block = subject, correlation = rho))$p.value[, 2]
  cat(sum(p.adjust(p, "BH") < 0.05), "")
}
"""


def measure():
    folder = data_folder() / "cohorts"
    whole = [exprlab.read(folder / f"{name}.tsv.gz") for name in ("pickrell", "all_bneg")]
    populations = [data.take_genes(np.arange(0, len(data.values), 4)) for data in whole]
    return [*_idle(populations), _subjects(populations[1]), _swaps(populations), *_real(folder)]


def _drawn(population, rng, n_samples, effect, **sheet):
    values = population.matrix[:, rng.choice(len(population.samples), n_samples, replace=False)]
    changed = len(values) // 10
    change = effect(rng.random((changed, 1)))
    values[:changed] = (
        values[:changed] + change
        if population.scale == "log2"
        else np.round(values[:changed] * 2**change)
    )
    frame = pd.DataFrame(values).add_prefix("s")
    return exprlab.Expression(frame, pd.DataFrame(sheet, frame.columns), scale=population.scale)


def _idle(populations):
    rng = np.random.default_rng(0)
    for timed, runs in (False, 500), (True, 100):
        harmed = flagged = 0
        for run in range(runs):
            n, size = rng.choice([12, 18, 24, 36] if timed else [6, 8, 12, 24, 40]), run % 3
            sheet = {
                name: rng.permutation(np.arange(n) % rng.choice([2, 3, 4, n // 2]))
                for name in _IDLE
            }
            times, group = np.arange(n) // rng.integers(1, 4) * 4.0, np.arange(n) % 2
            sheet |= {"time": times} if timed else {"group": group}

            def effect(draw, times=times, group=group, size=size, timed=timed):
                return size * (
                    np.cos(2 * np.pi * (times / 24 - draw)) / 2
                    if timed
                    else np.sign(draw - 0.5) * group
                )

            needs = Needs(courses="one") if timed else Needs(question=Question(group="group"))
            try:
                ready = prepare(_drawn(populations[run % 2], rng, n, effect, **sheet), needs)
            except exprlab.InputError:
                harmed += 1
                continue
            harmed += bool(ready.design.covariates or ready.design.subject)
            flagged += bool(ready.data.provenance.sample_checks()[0])
        what = f"Ten idle columns, {'time course' if timed else 'two groups'}: runs of {runs} harmed; with a sample named"
        yield Row(what, f"{harmed}; {flagged}", goal="≤ 5%", met=max(harmed, flagged) <= runs / 20)


def _subjects(population, runs=30):
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(6), 3)
    noise, ours, paths = 0.3 * population.matrix.std(axis=1, keepdims=True) ** 0.4, [], []
    with tempfile.TemporaryDirectory() as scratch:
        for run in range(runs):
            values = population.matrix[
                :, rng.choice(len(population.samples), 6, replace=False)[subject]
            ]
            frame = pd.DataFrame(values + noise * rng.normal(size=values.shape)).add_prefix("s")
            frame.to_csv(path := Path(scratch) / f"{run}.tsv", sep="\t")
            sheet = pd.DataFrame({"group": subject > 2, "x": subject}, frame.columns)
            result = exprlab.differential.compare(
                exprlab.Expression(frame, sheet, scale="log2"), group="group"
            )
            ours.append(result.summary()["n_significant"])
            paths.append(path)
        theirs = list(map(int, run_r("limma", _LIMMA, *paths).split()))
    shown = [f"{np.count_nonzero(calls)}; {np.mean(calls):.1f}" for calls in (ours, theirs)]
    what = f"Repeated subjects in a column `x`: runs of {runs} with any call; mean calls"
    return Row(what, shown[0], f"limma, told of them: {shown[1]}", "fewer", sum(ours) < sum(theirs))


def _swaps(populations, runs=20):
    rng, found = np.random.default_rng(0), []
    for n in 6, 12, 24:
        group, hits = np.arange(n) % 2, 0
        for run in range(runs):
            labels = np.concatenate([[1, 0], group[2:]])
            data = _drawn(
                populations[run % 2],
                rng,
                n,
                lambda draw, g=group: 2 * np.sign(draw - 0.5) * g,
                group=labels,
            )
            alerts = " ".join(exprlab.io.inspect(data, group="group").findings())
            hits += "s0 (" in alerts and "s1 (" in alerts
        found.append(str(hits))
    return Row(f"Swaps found in {runs} runs, among 6, 12 and 24 samples", ", ".join(found))


def _real(folder):
    data = exprlab.read(
        folder / "confounded_null.tsv.gz", samples=folder / "confounded_null_samples.tsv"
    )
    ours, without = (
        exprlab.differential.compare(
            exprlab.as_expression(data, ignore=ignore), group="group"
        ).summary()["n_significant"]
        for ignore in ([], ["study"])
    )
    yield Row(
        "Calls between made-up groups that follow two real studies",
        str(ours),
        f"With the study ignored: {without}",
        "≤ 5",
        ours <= 5,
    )
    samples = exprlab.io.inspect(exprlab.read(folder / "yeast_wt.tsv.gz")).quality.samples
    named, bad = (
        {int(name[-2:]) for name in samples.index[samples["outlier"]]},
        {21, 22, 25, 28, 34, 36},
    )
    yield Row(
        "Yeast libraries named, of the 6 that their authors rejected; of the other 42",
        f"{len(named & bad)}; {len(named - bad)}",
    )
