"""Intervals, classes and gene sets of a comparison of rhythms.

Coverage is that of the 95% intervals for the differences in mean, amplitude and peak time, in this
order. Means are judged in all genes, amplitudes in those with a rhythm in either condition, and peak
times in those that have one in both and get an interval. Of 2,000 genes, a tenth each keep, lose,
gain and alter a wave of amplitude 0.3 to 1; a tenth change their mean.

Real noise is samples of three cohorts without a time course, given conditions and times at random,
in 12 runs each. Waves are added to the logs, or drawn by thinning the counts. The two days of Zhang
et al.'s mouse liver serve as conditions with real rhythms that should not differ. The peer is the
plain delta method on each gene's own least-squares fit, as in a cosinor regression that is not told
of subjects or autocorrelation. The cohorts' genes with a median count under 20 are left out. The
form of the test of gene sets, and the times that autocorrelation needs, were chosen on these cohorts.

Gene sets are 40 clusters of co-expressed genes in each cohort, in which nothing was planted but
losses in a random tenth of the genes. The peer is the hypergeometric test.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2
from scipy.signal import lfilter
from scipy.stats import hypergeom, t

import exprlab
from exprlab._stats.fdr import adjust
from validation._harness import Row, data_folder
from validation.rhythm_nulls import COHORTS

FIGURES = ("mean_difference", "amplitude_difference", "peak_time_difference")
N_GENES, RUNS = 2000, 12


def sheet(n_times, n_replicates, days=1):
    levels = ["control", "mutant"], range(n_replicates), np.arange(n_times) * 24 * days / n_times
    names = ["condition", "subject", "time"]
    return pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)


def planted(samples, rng, n_genes=N_GENES, kinds=("same", "loss", "gain", "altered", "mean")):
    """Return genes × samples of log2 signal, and the true differences."""
    kind = rng.choice([*kinds, *["flat"] * (10 - len(kinds))], n_genes)
    before, after = rng.uniform(0.3, 1, (2, n_genes))
    after = np.where(kind == "same", before, after) * np.isin(kind, ["same", "gain", "altered"])
    before *= np.isin(kind, ["same", "loss", "altered"])
    delay = (kind == "altered") * rng.uniform(-12, 12, n_genes)
    shift = (kind == "mean") * rng.normal(0, 0.5, n_genes)
    mutant = (samples["condition"] == "mutant").to_numpy()
    hours = samples["time"].to_numpy() - rng.uniform(0, 24, (n_genes, 1)) - np.outer(delay, mutant)
    signal = np.where(mutant, after[:, None], before[:, None]) * np.cos(2 * np.pi * hours / 24)
    truth = {
        "kind": kind,
        "mean_difference": shift,
        "amplitude_difference": np.where(before + after > 0, after - before, np.nan),
        "peak_time_difference": np.where(before * after > 0, delay, np.nan),
    }
    return signal + np.outer(shift, mutant), pd.DataFrame(truth)


def held(table, truth):
    """Return 1 or 0 for each interval that holds the truth or not, and NaN where none is judged."""
    columns = {}
    for name in FIGURES:
        true, lower, upper = truth[name], table[f"{name}_lower"], table[f"{name}_upper"]
        if "peak" in name:
            true = table[name] + (true - table[name] + 12) % 24 - 12
        columns[name] = true.between(lower, upper).astype(float).where((true + lower).notna())
    return pd.DataFrame(columns)


def delta_method(result):
    """Return the intervals of an unmoderated cosinor regression in a balanced design."""
    values, angles = result.data.matrix, result.data.samples["time"].to_numpy() * np.pi / 12
    fits, rss, n = [], 0, len(angles) // 2
    for own in (result.labels == 0, result.labels == 1):
        design = np.column_stack([np.ones(n), np.cos(angles[own]), np.sin(angles[own])])
        fit = values[:, own] @ np.linalg.pinv(design).T
        fits.append((fit[:, 0], fit[:, 1] + 1j * fit[:, 2] + 1e-12))
        rss += np.square(values[:, own] - fit @ design.T).sum(axis=1)
    (m0, w0), (m1, w1) = fits
    margin = t.ppf(0.975, 2 * n - 6) * np.sqrt(2 * rss / (2 * n - 6) / n)
    turn = np.hypot(1 / abs(w0), 1 / abs(w1)) * 12 / np.pi
    estimates = (m1 - m0, 1), (abs(w1) - abs(w0), 2**0.5), (np.angle(w1 / w0) * 12 / np.pi, turn)
    table = {}
    for name, (value, factor) in zip(FIGURES, estimates, strict=True):
        table |= {name: value, f"{name}_lower": value - factor * margin}
        table[f"{name}_upper"] = value + factor * margin
    return pd.DataFrame(table)


def compared(data, **options):
    return exprlab.rhythm.compare(data, by="condition", period=24, **options)


def _coverage(what, runs):
    ours, peer = [], []
    for result, truth in runs:
        table = result.table.sort_index()
        ours.append(held(table, truth))
        peer.append(
            held(
                delta_method(result)[table["status"].to_numpy() == "ok"].reindex(table.index), truth
            )
        )
    ours, peer = (pd.concat(each).mean() for each in (ours, peer))
    texts = (", ".join(f"{share:.1%}" for share in each) for each in (ours, peer))
    texts = list(texts)[: 1 if "gaps" in what else 2]  # The peer takes no gaps.
    return Row(f"Coverage: {what}", *texts, goal="93–97%", met=ours.between(0.93, 0.97).all())


def simulated(kind, samples, n_genes=20_000):
    rng = np.random.default_rng([len(samples), len(kind)])
    signal, truth = planted(samples, rng, n_genes)
    noise, options = rng.normal(size=signal.shape), {}
    courses = samples.groupby(["condition", "subject"]).ngroup().to_numpy()
    if kind == "AR(1) 0.5":
        long = lfilter([0.75**0.5], [1, -0.5], rng.normal(size=(n_genes, 2, 40)))
        noise = long[..., -len(samples) // 2 :].reshape(signal.shape)
    elif "subjects" in kind:
        noise += rng.normal(size=(n_genes, courses.max() + 1))[:, courses]
        if kind == "paired subjects":
            noise += rng.normal(0, 3, signal.shape)[:, samples["subject"]]
        else:
            samples = samples.assign(subject=courses)
        options = {"subject": "subject"}
    elif kind == "10% gaps":
        noise[rng.random(noise.shape) < 0.1] = np.nan
    values = signal + 0.3 * np.sqrt(10 / rng.chisquare(10, (n_genes, 1))) * noise
    samples = samples if options else samples.drop(columns="subject")
    data = exprlab.Expression(pd.DataFrame(values), samples, scale="log2")
    return compared(data, **options), truth


def with_signal(cohort, samples, signal, rng):
    """Give random samples of a cohort the conditions and times of a sheet, and a signal."""
    data = cohort.take_samples(rng.permutation(len(cohort.samples))[: len(samples)])
    if data.scale == "counts":
        kept = 2 ** (signal - signal.max(axis=1, keepdims=True))
        values = rng.binomial(data.matrix.astype(int), kept).astype(float)
    else:
        values = data.matrix + signal
    samples = samples.drop(columns="subject").set_axis(data.samples.index)
    return replace(data.with_values(values, step="Waves were planted."), samples=samples)


def cohorts():
    rng = np.random.default_rng(0)
    for name in COHORTS:
        cohort = exprlab.read(data_folder() / "cohorts" / f"{name}.tsv.gz")
        # Thinning cannot plant a wave in a count that is mostly zero.
        seen = np.median(cohort.matrix, axis=1) >= (20 if cohort.scale == "counts" else -np.inf)
        yield name, cohort.take_genes(rng.permutation(np.flatnonzero(seen))[:N_GENES])


def _real_noise(loaded):
    rng = np.random.default_rng(0)
    for n_replicates in (1, 2, 3):
        samples, runs, nulls = sheet(6, n_replicates), [], []
        for cohort in loaded.values():
            for _ in range(RUNS):
                signal, truth = planted(samples, rng)
                runs.append((compared(with_signal(cohort, samples, signal, rng)), truth))
                signal = planted(samples, rng, kinds=["same"])[0]
                nulls.append(compared(with_signal(cohort, samples, signal, rng)))
        design = f"real noise, 6 times × {n_replicates}"
        yield _coverage(design, runs)
        tables = pd.concat(
            r.table.assign(kind=truth["kind"], plain=adjust(r.table["p_value"].to_numpy()), run=run)
            for run, (r, truth) in enumerate(runs)
        ).reset_index()
        differs, figures = tables["kind"].isin(["gain", "loss", "altered"]), []
        for called in (tables["q_value"] < 0.05, tables["plain"] < 0.05):
            false = ~differs[called]
            per_run = false.groupby(tables["run"]).mean().sum() / len(runs)
            figures.append([called[differs].mean(), per_run, false.mean()])
        ours, plain = (", ".join(f"{share:.1%}" for share in each) for each in figures)
        what = "Changes found; false discoveries in the mean run, and among all runs' calls"
        met = figures[0][1] <= 0.05
        yield Row(what, ours, f"unweighted q-values {plain}", "≤ 5% in the mean run", met)
        ours = np.mean([len(r.changed) > 0 for r in nulls])
        plain = np.mean([np.nanmin(adjust(r.table["p_value"].to_numpy())) < 0.05 for r in nulls])
        yield Row(
            f"No changes: runs with any call, of {len(nulls)}",
            f"{ours:.1%}",
            f"unweighted q-values {plain:.1%}",
        )
        wrong = (tables["change"][tables["kind"].isin(["gain", "loss"])] == "same").mean()
        kept = (tables["change"][tables["kind"] == "same"] == "same").mean()
        what = "Called `same`: of the kept rhythms, and of those gained or lost"
        yield Row(what, f"{kept:.1%}, {wrong:.2%}", goal="under 1% wrongly", met=wrong < 0.01)


def _liver():
    folder = data_folder() / "courses"
    liver = exprlab.read(folder / "zhang_liver.tsv.gz")
    hours = liver.samples["time"] - liver.samples["time"].min()
    days = pd.DataFrame(
        {"time": hours % 24, "condition": np.where(hours < 24, "control", "mutant")}
    )
    result = compared(replace(liver, samples=days))
    rhythmic = exprlab.rhythm.detect(liver, period=24).table.sort_index()["q_value"] < 0.05
    truth = pd.DataFrame(dict.fromkeys(FIGURES, np.where(rhythmic, 0, np.nan)))
    yield _coverage(
        "mouse liver, the second day against the first, in rhythmic genes", [(result, truth)]
    )
    yield Row("Its changed genes", f"{len(result.changed):,}")

    both = exprlab.read(folder / "reverb.tsv.gz", samples=folder / "reverb_samples.tsv")
    result = exprlab.rhythm.compare(both, by="genotype", period=24)
    change = result.table["change"]
    clock = change[result.table["symbol"] == "Clock"].item()
    yield Row("Rev-erb knock-out: the class of Clock", clock, goal="not same", met=clock != "same")
    before, after = (set(each.rhythmic.index) for each in result.rhythms.values())
    absent = {"loss": after, "gain": before, "arrhythmic": before | after}
    clashes = sum(
        change.index[change == kind].isin(called).sum() for kind, called in absent.items()
    )
    what = "Calls in its conditions' own rhythm tables that the class denies"
    yield Row(what, f"{clashes} of {len(before) + len(after):,}")


def _gene_sets(loaded):
    rng, samples, false, found = np.random.default_rng(0), sheet(6, 2), [], []
    for cohort in loaded.values():
        logs = exprlab.normalize.normalize(cohort).data.matrix
        logs = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
        clusters = kmeans2(logs, 40, minit="++", rng=0)[1]
        sets = {f"m{k}": list(cohort.values.index[clusters == k]) for k in np.unique(clusters)}
        for _ in range(RUNS):
            signal = planted(samples, rng, kinds=["loss"])[0]
            result = compared(with_signal(cohort, samples, signal, rng), gene_sets=sets)
            false.append([len(called) > 0 for called in _called_sets(result)])
            chosen = rng.choice(np.flatnonzero(np.bincount(clusters) >= 20))
            wave = np.cos(samples["time"] * np.pi / 12) * (samples["condition"] == "control")
            signal[(clusters == chosen) & (rng.random(N_GENES) < 0.5)] = wave
            result = compared(with_signal(cohort, samples, signal, rng), gene_sets=sets)
            found.append([f"m{chosen}" in called for called in _called_sets(result)])
    ours, peer = np.mean(false, axis=0)
    what = f"Gene sets: runs with any call, of {len(false)}"
    yield Row(what, f"{ours:.1%}", f"{peer:.1%}", "≤ 7%", ours <= 0.07)
    what = "A set is found if half of its genes lose a wave of amplitude 1"
    yield Row(what, *(f"{share:.0%}" for share in np.mean(found, axis=0)))


def _called_sets(result):
    table = result.gene_sets.table.dropna(subset="p_value")
    totals = table["change"].map(result.counts | {"any": len(result.changed)})
    plain = adjust(hypergeom.sf(table["observed"] - 1, N_GENES, totals, table["size"]))
    return [set(table["set"][q_values < 0.05]) for q_values in (table["q_value"], plain)]


def _simulated():
    for kind, design, samples in (
        ("white noise", "6 times × 1", sheet(6, 1)),
        ("white noise", "6 times × 3", sheet(6, 3)),
        ("10% gaps", "6 times × 3", sheet(6, 3)),
        ("AR(1) 0.5", "12 times", sheet(12, 1, days=2)),
        ("nested subjects", "6 times × 3", sheet(6, 3)),
        ("paired subjects", "6 times × 3", sheet(6, 3)),
    ):
        yield _coverage(f"{kind}, {design}", [simulated(kind, samples)])


def measure():
    loaded = dict(cohorts())
    return [*_simulated(), *_real_noise(loaded), *_liver(), *_gene_sets(loaded)]
