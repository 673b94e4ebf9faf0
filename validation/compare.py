"""Rhythms compared and combined.

The comparison is `simulate compare` with 20,000 genes: two conditions, six times, three batches.
The peer is limma's moderated F-test of the condition × wave terms beside means and batches, after
edgeR's TMM and voom for counts. Calls are at p < 0.05. The harder cases have one sample every 4
hours for two days. For sharp peaks limma gets a second harmonic and tests it too, and then has
more power than exprlab. It is not told of autocorrelation.

The yeast experiments are those of Spellman et al. 1998, with default options, beside stored results.
The score was chosen on these series and genes, and ranks them no better than amplitude alone.
"""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import exprlab
from benchmarks._timing import run_r
from validation._harness import Row, data_folder, roc_auc

_LIMMA = """
y <- as.matrix(read.delim(args[1], row.names = 1)); s <- read.delim(args[2])
angles <- outer(2 * pi * s$time / 24, seq_len(as.integer(args[4])))
waves <- cbind(sin(angles), cos(angles))
design <- model.matrix(~ s$condition * waves)
tested <- tail(seq_len(ncol(design)), ncol(waves))
if (!is.null(s$batch)) design <- cbind(design, model.matrix(~ factor(s$batch))[, -1])
invisible(loadNamespace("edgeR"))
seconds <- cpu({
  if (args[3] == "counts") y <- voom(edgeR::calcNormFactors(edgeR::DGEList(y)), design)
  found <- topTable(eBayes(lmFit(y, design)), tested, Inf, sort.by = "none")
})
cat(seconds, found$P.Value, sep = "\\n")
"""
_COMBINED = {
    "amplitude alone": "amplitude (with trend term)",
    "moderated cosinor": "moderated cosinor F",
    "JTK": "JTK, Fisher-combined",
}


def measure():
    return [*_simulated(counts=False), *_simulated(counts=True), *_harder(), *_combined()]


def limma_test(data, harmonics=1):
    """Return limma's CPU seconds and its p-values."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = Path(scratch) / "values.tsv", Path(scratch) / "samples.tsv"
        data.values.to_csv(paths[0], sep="\t")
        data.samples.to_csv(paths[1], sep="\t")
        printed = np.loadtxt(io.StringIO(run_r("limma", _LIMMA, *paths, data.scale, harmonics)))
    return printed[0], printed[1:]


def _calls(data, harmonics=1, **options):
    """Return our calls and limma's, and our table."""
    ours = exprlab.rhythm.compare(data, by="condition", period=24, **options).table.sort_index()
    return pd.DataFrame(
        {"ours": ours["p_value"], "limma": limma_test(data, harmonics)[1]}
    ) < 0.05, ours


def _simulated(*, counts):
    simulation = exprlab.simulate.compare_data(n_genes=20_000, counts=counts)
    truth, kind = simulation.truth, "Counts" if counts else "Arrays"
    calls, table = _calls(simulation.data, covariates=["batch"])
    equal = truth["change"].isin(["same", "arrhythmic"])
    shifted = truth["mean_difference"] != 0
    for means, rows in (("equal", equal & ~shifted), ("different", equal & shifted)):
        ours, peer = calls[rows].mean()
        what = f"{kind}: false calls, equal rhythms and {means} means"
        yield Row(what, f"{ours:.1%}", f"{peer:.1%}", "3.5–6.5%", 0.035 <= ours <= 0.065)
    ours, peer = calls[~equal].mean()
    yield Row(f"{kind}: power", f"{ours:.2%}", f"{peer:.2%}", "at least limma's", ours >= peer)
    decided = table["change"] != "undecided"
    right = (table["change"] == truth["change"])[decided].mean()
    what = f"{kind}: genes that are decided, and of those, in their true class"
    yield Row(what, f"{decided.mean():.1%}, {right:.1%}")


def _harder():
    random = np.random.default_rng(0)
    levels = [["a", "b"], np.arange(0.0, 48, 4)]
    samples = pd.MultiIndex.from_product(levels, names=["condition", "time"]).to_frame(False)
    angles = 2 * np.pi * (samples["time"].to_numpy() / 24 + random.random((5000, 1)))
    later = np.outer(np.arange(5000) < 500, samples["condition"] == "b")

    def calls(values, harmonics=1):
        return _calls(exprlab.Expression(pd.DataFrame(values), samples, scale="log2"), harmonics)[0]

    drifting = lfilter([1], [1, -0.5], random.normal(0, 0.4, (5000, 2, 40)))[..., -12:]
    ours, peer = calls(np.cos(angles) + drifting.reshape(5000, -1)).mean()
    goal = "3.5–6.5%", 0.035 <= ours <= 0.065
    yield Row("Autocorrelation 0.5: false calls", f"{ours:.1%}", f"{peer:.1%}", *goal)
    noise = random.normal(0, 0.4, (5000, 24))
    strays = (random.random(noise.shape) < 0.03) * random.normal(0, 3, noise.shape)
    gaps = np.where(random.random(noise.shape) < 0.1, np.nan, 0)
    for what, fault in (("3% stray values", strays), ("10% missing values", gaps)):
        ours, peer = calls(np.cos(angles) + noise + fault).mean()
        yield Row(f"{what}: false calls", f"{ours:.1%}", f"{peer:.1%}")
    sharp = calls(
        random.normal(2 * np.exp(2 * (np.cos(angles - 0.6 * later) - 1)), 0.3), harmonics=2
    )
    for what, rows in (("false calls", slice(500, None)), ("power", slice(500))):
        ours, peer = sharp[rows].mean()
        yield Row(f"Sharp peaks: {what}", f"{ours:.1%}", f"{peer:.1%}")


def _combined():
    folder = data_folder() / "rhythms"
    known = pd.read_csv(folder / "yeast_labels.tsv", sep="\t").query("B1 == 1")["gene"]
    results = {
        name: exprlab.rhythm.detect(exprlab.read(folder / f"spellman_{name}.tsv.gz"))
        for name in ("alpha", "cdc15", "cdc28")
    }
    table = exprlab.rhythm.combine(results).table.dropna(subset="score")
    positive = table["gene"].isin(known).to_numpy()
    auc = roc_auc(table["score"].to_numpy(), positive)
    peers = pd.read_csv(folder / "reference" / "auc.csv")
    peers = peers.query("data == 'alpha+cdc15+cdc28' and labels == 'B1'").set_index("method")
    peers = peers.loc[list(_COMBINED.values())].set_axis(list(_COMBINED))
    aucs = "; ".join(f"{name} {figure:.3f}" for name, figure in peers["auc"].items())
    tops = "; ".join(f"{name} {figure}" for name, figure in peers["in_top300"].items())
    what = "alpha, cdc15 and cdc28 combined: known cycling genes (B1)"
    yield Row(f"{what}, AUC", f"{auc:.3f}", aucs, "≥ 0.95", auc >= 0.95)
    yield Row(f"{what} in the top 300", f"{positive[:300].sum()}", tops)
