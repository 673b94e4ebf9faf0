"""Normalization, imputation and differential expression.

Agreement is the largest absolute difference from stored answers of limma 3.54.1, impute 1.72.3
and vsn 3.75.0, on the swirl, GenePix, khan and kidney data. edgeR and voom are run on the pasilla
counts, with the genes that our filter keeps. `--impute auto` was chosen on these hidden khan entries.

Methods without a reference are run on four simulated dye-swapped arrays of 4,000 spots, with noise
of SD 0.15 and true log2 changes of 2. Each simulation has the very fault that its method removes,
so it shows that the method works, and not that it is the better choice on real arrays. In the last
rows every change goes one way: when many genes do that, no normalization here keeps calls true.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from benchmarks._timing import r_version, run_r
from exprlab.io import read_spots
from exprlab.normalize import SpotOptions, normalize
from exprlab.simulate import diff_data
from exprlab.study.differences import find_differences
from tests.fixtures.arrays import biased_arrays, spots_of, table_of
from validation._harness import Row, data_folder
from validation._limma import CHECKS, f_with_gaps, gap, masked_khan

SIGNS = np.array([1, -1, 1, -1])

_VOOM = """
suppressMessages(library(limma))
counts <- calcNormFactors(DGEList(as.matrix(read.csv(args[1]))))
design <- model.matrix(~ I(condition == "treated") + type, read.csv(args[2]))
cat(sprintf("%.15g", c(counts$samples$norm.factors, eBayes(lmFit(voom(counts, design)))$t[, 2])))
"""


def _agreement(data):
    for name, (check, tolerance) in CHECKS.items():
        worst = max(check(data).values())
        yield Row(f"Agreement: {name}", f"{worst:.1e}", "", f"< {tolerance:g}", worst < tolerance)
    apart = (f_with_gaps(data) - 1).abs()
    yield Row(
        "The exact F that tests khan genes with gaps, beside limma's approximation",
        f"{apart.median():.1%} apart at the median, {apart.max():.0%} at most",
    )
    swirl = read_spots(data / "mixtures/swirl/SwirlSample.txt")
    n = find_differences(swirl, within="print-tip", between="scale", method="limma").summary()[
        "n_significant"
    ]
    stored = pd.read_csv(data / "mixtures/reference/preprocess/de_priors.csv", index_col=0)
    peer = stored["n_bh05"]["swirl"]
    yield Row(
        "Swirl from raw files: spots at q < 0.05", f"{n}", f"limma {peer}", "equal", n == peer
    )
    found = masked_khan(data, "auto")
    ours, peer = (_rms(found[name] - found["truth"]) for name in ("ours", "knn_exact"))
    yield Row(
        "RMSE of hidden khan entries, `--impute auto`",
        f"{ours:.3f}",
        f"{peer:.3f} (impute.knn)",
        "≤ 0.43",
        ours <= 0.43,
    )


def _counts(data):
    sheet = data / "files/pasilla_sample_annotation.csv"
    counts = exprlab.read(data / "files/pasilla_gene_counts.tsv", samples=sheet)
    result = find_differences(
        counts, group="condition", baseline="untreated", covariates="type", method="limma"
    )
    kept = result.normalization.expressed
    with tempfile.TemporaryDirectory() as scratch:
        files = (Path(scratch) / "counts.csv", Path(scratch) / "samples.csv")
        counts.values[kept].to_csv(files[0], index=False)
        counts.samples.to_csv(files[1])
        factors, t = np.split(
            np.array(run_r("edgeR", _VOOM, *files).split(), float), [len(counts.samples)]
        )
    for name, worst, peer in (
        ("TMM factors", gap(result.normalization.sample_table["factor"], factors), "edgeR"),
        ("t after voom", gap(result.table["t"][kept], t), "limma"),
    ):
        yield Row(f"Agreement: {name}", f"{worst:.1e}", r_version(peer), "< 1e-4", worst < 1e-4)
    rates = []
    for seed in range(30):
        simulation = diff_data(seed=seed)
        called = (
            find_differences(
                simulation.data, group="group", covariates="batch", method="limma"
            ).table["q_value"]
            < 0.05
        )
        changed = simulation.truth["changed"]
        rates.append([1 - changed[called].mean(), called[changed].mean()])
    false, power = np.mean(rates, axis=0)
    yield Row(
        "Simulated counts, 4 against 4, at q < 0.05 (30 runs)",
        f"{false:.1%} of calls false; {power:.0%} of changes found",
    )


def _rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def _recovery(name, change, ours, peer_name, peer):
    def scores(m):
        signed = m * SIGNS
        return _rms(signed[change == 0]), float(
            (signed[change != 0].mean(axis=1) / change[change != 0]).mean()
        )

    (error, kept), form = (
        scores(ours),
        "unchanged spots {:.2f} from zero (RMS); {:.0%} of changes kept",
    )
    met = error < 0.17 and abs(kept - 1) < 0.05
    return Row(
        name,
        form.format(error, kept),
        f"{peer_name}: {form.format(*scores(peer))}",
        "bias removed, changes kept",
        met,
    )


def _simulated():
    def ratios(spots, /, **options):
        return normalize(spots, **{"within": "none", "between": "none"} | options).data.matrix

    for share in (0.05, 0.3):
        spots, change = biased_arrays(
            lambda level: np.exp((7 - level) / 2), changed=share, one_sided=True
        )
        name = f"Rank-invariant: curved dye bias, {share:.0%} of genes up"
        yield _recovery(
            name,
            change,
            ratios(spots, within="rank-invariant"),
            "loess",
            ratios(spots, within="loess"),
        )
    rng = np.random.default_rng(1)
    spots, change = biased_arrays(
        lambda _: rng.normal(0, 0.5, (4000, 1)) + np.array([1, 0.2, -0.5, 0.7])
    )
    name = "ANOVA: dye effects of arrays and genes"
    yield _recovery(
        name, change, ratios(spots, between="anova"), "loess", ratios(spots, within="loess")
    )

    # Each gene has three spots, and one spot in twenty is spoilt, in one of three ways.
    clean, change = biased_arrays(lambda _: 0)
    red, green = (np.repeat(clean.foreground[colour], 3, axis=0) for colour in ("red", "green"))
    fault = rng.integers(0, 60, red.shape)
    red[fault == 0] *= 8
    red[fault == 1] = 65535
    red[fault == 2], green[fault == 2] = rng.uniform(1, 30, (2, (fault == 2).sum()))
    noise = dict.fromkeys(("red", "green"), np.full(red.shape, 20.0))
    names = list(pd.Index(clean.genes.index).repeat(3))
    spots = spots_of(red, green, names=names, flags=-100.0 * (fault == 0), background_sd=noise)
    on = SpotOptions(saturation=65535, min_snr=2, max_cv=0.5, average_replicates=True)
    off = SpotOptions(min_flag=-100, average_replicates=True)
    name = "Spot filters: flagged, saturated and faint spots among triplicates"
    yield _recovery(name, change, ratios(spots, spots=on), "no filters", ratios(spots, spots=off))


def _defaults(share):
    """Intensities of 6 against 6, with a gain that follows the groups and ``share`` of genes up."""
    rng, second = np.random.default_rng(0), np.repeat([0, 1], 6)
    changed = rng.random(5000) < share
    logs = rng.normal(8, 2, (5000, 1)) + np.outer(2 * changed + 0.3, second)
    data = table_of(2 ** rng.normal(logs, 0.2), "linear", group=second)
    methods = ("scale", "quantile", "cyclic-loess")
    ours, *peers = (
        1
        - changed[
            find_differences(data, group="group", between=m, method="limma").table["q_value"] < 0.05
        ].mean()
        for m in (None, *methods)
    )
    return Row(
        f"Simulated intensities, 6 against 6, with {share:.0%} of genes up: calls at q < 0.05 that are false",
        f"{ours:.0%}",
        "; ".join(f"{name} {false:.0%}" for name, false in zip(methods, peers, strict=True)),
    )


def measure():
    data = data_folder()
    return [*_agreement(data), *_counts(data), *_simulated(), *map(_defaults, (0.05, 0.3))]
