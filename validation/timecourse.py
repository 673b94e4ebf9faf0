"""Time courses without a rhythm.

The peer is limma with a natural spline of time for each condition (five degrees of freedom, or a mean for each of up to six
times), with voom for counts and a variance trend for logs. Real noise is samples of one population (Pickrell's cell lines and
wild-type yeast as counts, leukaemias on arrays), drawn at random and given uneven times; each run has 2,000 random genes.
Responses are planted in a fifth of them, by thinning or addition: pulses, steps and ramps of 1 to 4 in log2 for the cell
lines, and half that for the others. Calls are at q < 0.05. The subjects' noise is simulated, and the peer gives each a level.
No constant of the tests was chosen on these runs.

Limit: with one or two samples a time, random times give some call in a tenth to a sixth of runs, as they do with limma. Real
genes are often on in only some samples, and among thousands, one such gene can fill whole times by chance. Two of the
yeast's poor replicates at one time pass for a response there, and such runs hold most of the false calls. A nonparametric
prior for the variances hardly lowered that, and cost true calls.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from benchmarks._timing import run_r
from exprlab.timecourse import analyse
from exprlab.timecourse.shapes import landmarks
from validation._harness import Row, data_folder
from validation.differences import COHORTS

NULL_RUNS, PLANTED_RUNS = 40, 5
TIMES = np.array([0, 0.5, 1, 2, 4, 6, 8, 12, 18, 24, 36, 48])
DESIGNS = {"6 × 1": (6, 1, 1), "8 × 1": (8, 1, 1), "4 × 2": (4, 2, 1), "12 × 1": (12, 1, 1)}
DESIGNS |= {"6 × 2": (6, 2, 1), "8 × 3": (8, 3, 1), "two conditions of 6 × 2": (6, 2, 2)}

LIMMA = """
spline_test <- function(y, sheet, counts) {
  n <- length(unique(sheet$time)); each <- nrow(sheet) / length(unique(sheet$group))
  df <- min(5, n - 1, (each - 1) %/% 2)
  curve <- if (df == n - 1) model.matrix(~ factor(sheet$time))[, -1] else splines::ns(sheet$time, df)
  group <- factor(sheet$group)
  design <- if (nlevels(group) > 1) model.matrix(~ group * curve) else model.matrix(~ curve)
  if (!is.null(sheet$subject)) design <- cbind(design, model.matrix(~ factor(sheet$subject))[, -1])
  kept <- if (counts) filterByExpr(y, design) else rep(TRUE, nrow(y))
  values <- if (counts) voom(calcNormFactors(DGEList(y[kept, ])), design) else y
  fit <- eBayes(lmFit(values, design), trend = !counts); found <- matrix(NA, nrow(y), 2)
  for (k in seq_len(min(nlevels(group), 2))) {
    terms <- grep(c("curve", "^group")[k], colnames(design))
    found[kept, k] <- topTable(fit, terms, Inf, sort.by = "none")$adj.P.Val
  }
  found
}
"""
_EACH = """
for (path in args) {
  y <- as.matrix(read.delim(path, row.names = 1)); sheet <- read.delim(paste0(path, ".sheet"))
  write.table(spline_test(y, sheet, endsWith(path, "counts")), paste0(path, ".q"), row.names = FALSE, col.names = FALSE)
}
"""


def measure():
    cohorts = {name: exprlab.read(data_folder() / "cohorts" / f"{name}.tsv.gz") for name in COHORTS}
    return [*_fission(), *_influenza(), *_null(cohorts), *_planted(cohorts), *_subjects()]


def limma_q(tables):
    """Return for each table genes × 2 of q-values: for a change, and for a difference."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch) / f"{number}.{data.scale}" for number, data in enumerate(tables)]
        for data, path in zip(tables, paths, strict=True):
            data.values.reset_index(drop=True).to_csv(path, sep="\t")
            sheet = data.samples.assign(group=data.samples.get("group", "all"))
            sheet.to_csv(f"{path}.sheet", sep="\t", index=False)
        run_r("edgeR", LIMMA + _EACH, *paths)
        return [pd.read_csv(f"{path}.q", sep=" ", header=None).to_numpy(float) for path in paths]


def _ours(data):
    found = analyse(data, group="group" if "group" in data.samples else None)
    return found.table.sort_index().reindex(columns=["q_value", "q_difference"]).to_numpy(), found


def _course(name, group):
    folder = data_folder() / "courses"
    data = exprlab.read(folder / f"{name}.tsv.gz", samples=folder / f"{name}_samples.tsv")
    return replace(data, samples=data.samples.rename(columns={group: "group"}))


def _fission():
    data = _course("fission", "strain")
    (ours, found), (peer,) = _ours(data), limma_q([data])
    counts = [int((q[:, 0] < 0.05).sum()) for q in (ours, peer)]
    what = "Fission yeast under stress: genes that change in either strain"
    yield Row(what, *(f"{n:,}" for n in counts), "≥ 3,500", counts[0] >= 3500)
    row = data.values.index.get_loc("SPBC2F12.09c")
    place = int(found.table["p_difference"].rank(method="min")[row])
    peer_place = f"{int((peer[:, 1] < peer[row, 1]).sum()) + 1}"
    what = "The place of the deleted atf21 among the genes that differ between the strains"
    yield Row(what, str(place), peer_place, "≤ 5", place <= 5)


def _influenza():
    data, parts, rests = _course("influenza", "Group"), [], []
    for group in ("C", "K"):
        own = data.take_samples((data.samples["group"] == group).to_numpy())
        first = own.samples["Replicate"].to_numpy()[:, None] == np.arange(1, 4)
        own = replace(own, samples=own.samples[["time"]])
        parts += [own.take_samples(column) for column in first.T]
        rests += [own.take_samples(~column) for column in first.T]
    confirmed = np.array([q[:, 0] < 0.05 for q in limma_q(rests)])
    texts = []
    for found in ([_ours(part)[0] for part in parts], limma_q(parts)):
        called = np.array([q[:, 0] < 0.05 for q in found])
        texts.append(f"{(called & confirmed).sum():,} of {called.sum():,}")
    what = "Influenza, six series of one mouse a time: calls that limma confirms in the other mice"
    yield Row(what, *texts)


def draw(cohort, design, rng, size=0.0):
    """Return real noise with times, and genes × samples of the planted log2 changes."""
    n_times, n_replicates, n_groups = design
    group, step, _ = np.indices((n_groups, n_times, n_replicates)).reshape(3, -1)
    values = cohort.values.iloc[rng.permutation(len(cohort.values))[:2000]]
    values = values.iloc[:, rng.permutation(values.shape[1])[: len(step)]]
    x, (middle, width, kind) = step / (n_times - 1), rng.random((3, len(values), 1))
    shapes = np.exp(-0.5 * ((x - 0.2 - 0.6 * middle) / (0.1 + 0.2 * width)) ** 2)
    shapes = np.where(kind < 1 / 3, 1 / (1 + np.exp(-(x - 0.2 - 0.6 * middle) / 0.08)), shapes)
    shapes = np.where(kind > 5 / 6, x, shapes)
    sizes = size * rng.uniform(1, 4, kind.shape) * rng.choice([-1, 1], kind.shape)
    changes = shapes * sizes * (rng.random(kind.shape) < 0.2)
    changes *= (group == 0) | (rng.random(kind.shape) < 0.5)
    if cohort.scale == "counts":
        kept = 2 ** (changes - changes.max(axis=1, keepdims=True))
        values = pd.DataFrame(rng.binomial(values.astype(int), kept), *values.axes)
    else:
        values = values + changes
    sheet = pd.DataFrame({"time": TIMES[step]}, values.columns)
    sheet = sheet.assign(group=np.array(["control", "treated"])[group]) if n_groups > 1 else sheet
    return exprlab.Expression(values, sheet, scale=cohort.scale), changes


def _null(cohorts):
    rng = np.random.default_rng(0)
    for name, design in DESIGNS.items():
        tables = [draw(c, design, rng)[0] for c in cohorts.values() for _ in range(NULL_RUNS)]
        found = [_ours(data)[0] for data in tables], limma_q(tables)
        ours, peer = ((np.array(q) < 0.05).any(axis=1).mean(axis=0) for q in found)
        for k, test in enumerate(["change", "difference"][: design[2]]):
            what = f"Random times, {name}: any {test}, of {len(tables)} runs"
            yield Row(what, f"{ours[k]:.1%}", f"{peer[k]:.1%}")


def _planted(cohorts):
    rng, errors = np.random.default_rng(1), []
    for name in ("8 × 1", "6 × 2", "8 × 3", "two conditions of 6 × 2"):
        design = DESIGNS[name]
        drawn = [
            draw(cohort, design, rng, COHORTS[key])
            for key, cohort in cohorts.items()
            for _ in range(PLANTED_RUNS)
        ]
        ours, results = zip(*(_ours(data) for data, _ in drawn), strict=True)
        peer, changes = limma_q([data for data, _ in drawn]), np.array([c for _, c in drawn])
        halves = np.split(changes, design[2], axis=2)
        truths = {
            "change": changes.any(axis=2),
            "difference": (halves[0] != halves[-1]).any(axis=2),
        }
        for k, test in enumerate(list(truths)[: design[2]]):
            called = [np.array(q)[:, :, k] < 0.05 for q in (ours, peer)]
            false = [c & ~truths[test] for c in called]
            typical = [
                np.median(f.sum(1) / np.maximum(c.sum(1), 1))
                for f, c in zip(false, called, strict=True)
            ]
            texts = [
                f"{(c & ~f).sum() / len(drawn):.0f}; {share:.1%}; {f.sum() / max(c.sum(), 1):.1%}"
                for c, f, share in zip(called, false, typical, strict=True)
            ]
            what = f"Planted, {name}, a {test}: true calls a run; false in the median run; false of all"
            yield Row(what, *texts, "≤ 7% false in the median run", typical[0] <= 0.07)
        if name == "8 × 3":
            errors = np.hstack([_timing(r, c) for r, c in zip(results, changes, strict=True)])
    what = "Planted, 8 × 3: mean error of onset and peak, in sampling steps (peer: of the means)"
    means = errors.mean(axis=1)
    yield Row(what, "{:.2f}, {:.2f}".format(*means[:2]), "{:.2f}, {:.2f}".format(*means[2:]))


def _timing(result, changes):
    """Return the errors of our onset and peak, and of those of the times' means."""
    called = result.changing[changes.any(axis=1)[result.changing.index]]
    times, steps = np.unique(result.data.samples["time"]), np.arange(8.0)
    true = landmarks(changes[called.index][:, ::3], steps)
    plain = landmarks(result.data.matrix[called.index].reshape(-1, 8, 3).mean(axis=2), steps)
    ours = [np.interp(called[name], times, steps) for name in ("onset_time", "peak_time")]
    return np.abs(np.array([*ours, *plain[1:]]) - np.array([*true[1:], *true[1:]]))


def followed(rng, n_genes=2000, n_subjects=6, n_times=8):
    """Return subjects whose noise persists, from not at all to an autocorrelation of 0.8."""
    rho, noise = rng.uniform(0, 0.8, (n_genes, 1)), rng.normal(size=(n_times, n_genes, n_subjects))
    for step in range(1, n_times):
        noise[step] = rho * noise[step - 1] + np.sqrt(1 - rho**2) * noise[step]
    noise += rng.normal(size=(n_genes, n_subjects)) * rng.uniform(0, 2, (n_genes, 1))
    logs = noise.transpose(1, 0, 2).reshape(n_genes, -1) * rng.lognormal(-1.2, 0.3, (n_genes, 1))
    step, subject = np.indices((n_times, n_subjects)).reshape(2, -1)
    frame = pd.DataFrame(logs + rng.normal(8, 1.5, (n_genes, 1))).add_prefix("s")
    sheet = pd.DataFrame(
        {"time": TIMES[step], "subject": [f"p{n}" for n in subject]}, frame.columns
    )
    return exprlab.Expression(frame.add_prefix("g", axis=0), sheet, scale="log2")


def _subjects():
    rng = np.random.default_rng(2)
    tables = [followed(rng) for _ in range(3 * NULL_RUNS)]
    found = [_ours(data)[0] for data in tables], limma_q(tables)
    ours, peer = ((np.array(q)[:, :, 0] < 0.05).any(axis=1).mean() for q in found)
    what = (
        f"Six subjects at eight times, with noise that persists: any change, of {len(tables)} runs"
    )
    yield Row(what, f"{ours:.1%}", f"{peer:.1%}", "≤ 10%", ours <= 0.1)
    arms = np.tile(np.repeat(["control", "treated"], 3), 8)
    tables = [replace(data, samples=data.samples.assign(group=arms)) for data in tables]
    ours = np.mean([(_ours(data)[0][:, 1] < 0.05).any() for data in tables])
    yield Row("The same in two arms: any difference", f"{ours:.1%}", "", "≤ 10%", ours <= 0.1)
