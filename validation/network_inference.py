"""Network inference.

Edges are scored without self-edges, by average precision (AUPR) and AUROC, with default options.
DREAM4 is simulated, and the method was chosen on these networks, as the best of several variants,
so its lead there is optimistic. The peers are the best stored runs of each kind: tree ensembles
built as in dynGENIE3, lagged correlation, and one of the two kinds of model that exprlab combines.

On real series of a whole genome, plain correlation ranks edges better than exprlab does. B. subtilis
has 160 samples and a list of factors, of which those with a curated edge are scored; "as z-scores"
sets each squared correlation against the others of its factor and its target, as CLR does. IRMA is a real
network of five genes, too small to tell methods apart; its edges include its two protein interactions.

Simulated networks have 50 genes with up to three inputs, in 10 series of 11 times, ten of each kind.
They come from our own simulator, and no trees were run on them. Independent genes are 12 genes at 24
times, in 50 runs of each kind with 19 surrogates; the sinusoids share a period and have random
phases, and so do their damped, drifting and peaked kinds.
"""

import json

import numpy as np
import pandas as pd
from scipy.stats import zscore

import exprlab
from exprlab.io import read_list
from exprlab.network import binarize, infer
from exprlab.simulate import network_data
from validation._harness import Row, data_folder
from validation._plain_networks import (
    average_precision,
    edge_matrix,
    edge_scores,
    independent_genes,
    lagged_correlation,
)

BINARIZATIONS = {"two-means": "kmeans", "first-gap": "firstEdge", "largest-gap": "maxEdge"}
_STORED = {"trees": "^dyngenie3", "lagged correlation": "^lagged", "one model": "^bdeu|^gauss"}


def measure() -> list[Row]:
    folder = data_folder() / "networks"
    with exprlab.workers(jobs=1):
        real = [*bacillus(data_folder() / "regulators"), *irma(folder)]
        return [*agreement(folder), *dream4(folder), *real, *simulated(), *chance()]


def agreement(folder):
    equal = total = 0
    for n in (12, 50, 100, 200):
        reference = json.loads((folder / f"reference/bestfit_n{n}.json").read_text())["genes"]
        rules = infer(exprlab.read(folder / f"bestfit/noisy_n{n}.csv"), surrogates=0).rules
        for gene, rows in rules.groupby("target"):
            theirs = reference[gene]
            expected = {
                (gene, ",".join(x["regulators"]), x["table"], theirs["min_error"])
                for x in theirs["solutions"]
            }
            equal += set(rows.itertuples(index=False, name=None)) == expected
        total += n
    what = "Genes whose Best-Fit error, tied sets and tables equal BoolNet's"
    yield Row(what, f"{equal} of {total}", goal="all", met=equal == total)

    reference, gaps = json.loads((folder / "reference/binarize.json").read_text()), []
    for path in ("yeast4_timeseries", "dream4/size10_net1_timeseries"):
        for ours, theirs in BINARIZATIONS.items():
            cuts = binarize(exprlab.read(folder / f"{path}.csv"), method=ours).genes["threshold"]
            expected = pd.Series(reference[path.split("/")[-1]][theirs]["thresholds"])
            gaps.append((cuts - expected).abs().max(skipna=False))
    what = "Largest difference from BoolNet's thresholds, three rules"
    yield Row(what, f"{max(gaps):.0e}", goal="≤ 1e-9", met=max(gaps) <= 1e-9)


def scores_of(data, true_edges):
    """Return (AUPR, AUROC) of the score, the probability alone, and lagged correlation."""
    result = infer(data, surrogates=0)
    genes = result.network.genes
    rankings = [edge_matrix(genes, result.edges, column) for column in ("score", "probability")]
    truth = edge_matrix(genes, true_edges)
    return np.array([edge_scores(x, truth) for x in (*rankings, lagged_correlation(data))])


def correlation(data):
    """Return the absolute correlation of genes at the same time."""
    return np.abs(np.corrcoef(data.matrix))


def dream4(folder):
    stored = pd.read_csv(folder / "reference/dream4_scores.csv").groupby(["size", "method"])
    means = stored[["aupr", "auroc"]].mean()[stored.size() == 3]
    for size, goals in {100: (0.24, 0.76), 10: (0.57, None)}.items():
        stems = [folder / f"dream4/size{size}_net{k}" for k in (1, 2, 3)]
        runs = [
            scores_of(exprlab.read(f"{stem}_timeseries.csv"), pd.read_csv(f"{stem}_edges.csv"))
            for stem in stems
        ]
        for name, ours, goal in zip(
            ("aupr", "auroc"), np.mean(runs, axis=0)[0], goals, strict=True
        ):
            peers = means[name][size]
            yield Row(
                f"DREAM4 size {size}, networks 1–3, mean {name.upper()}",
                f"{ours:.3f}",
                "; ".join(f"{k} {peers.filter(regex=v).max():.3f}" for k, v in _STORED.items()),
                f"≥ {goal}" if goal else "",
                goal and ours >= goal,
            )


def bacillus(folder):
    data = exprlab.read(folder / "bsub.tsv.gz", samples=folder / "bsub_samples.tsv")
    genes, factors = data.values.index, read_list(folder / "bsub_factors.txt")
    truth = edge_matrix(genes, pd.read_csv(folder / "bsub_edges.tsv", sep="\t")) > 0
    scored = truth.any(axis=0) & genes.isin(factors) & ~np.eye(len(genes), dtype=bool)
    # Edges are ranked with two inputs at most, so a third would only slow the search for rules.
    edges = infer(data, regulators=factors, max_inputs=2, surrogates=0).edges
    plain = correlation(data)
    listed, clr = genes.isin(factors), np.zeros_like(plain)
    clr[:, listed] = np.hypot(*(zscore(plain[:, listed] ** 2, axis).clip(0) for axis in (0, 1)))
    rankings = edge_matrix(genes, edges, "score"), plain, clr
    ours, plain, clr = (average_precision(x[scored], truth[scored]) for x in rankings)
    chance = truth[scored].mean()
    yield Row(
        f"Real B. subtilis series, {len(genes):,} genes, AUPR (at random: {chance:.3f})",
        f"{ours:.3f}",
        f"correlation {plain:.3f}; as z-scores {clr:.3f}",
        "twice chance",
        ours >= 2 * chance,
    )


def irma(folder):
    edges = pd.read_csv(folder / "irma/edges.csv")
    for name in ("switch_on", "switch_off"):
        data = exprlab.read(folder / f"irma/{name}.csv")
        data = exprlab.Expression(data.values.rename(lambda gene: gene.rstrip(".")), data.samples)
        same_time = edge_scores(correlation(data), edge_matrix(data.values.index, edges))
        ours, _, lagged, plain = (
            f"{a:.2f} / {b:.2f}" for a, b in (*scores_of(data, edges), same_time)
        )
        yield Row(
            f"IRMA {name.replace('_', '-')}, AUPR / AUROC (at random: {len(edges) / 20:.2f} / 0.50)",
            f"{ours}; p = {infer(data).chance.p_value:.2f} against surrogates",
            f"correlation {plain}; lagged {lagged}",
        )


def simulated():
    for hubs in (True, False):
        design = {"n_genes": 50, "n_series": 10, "max_inputs": 3, "hubs": hubs}
        runs = [network_data(**design, seed=100 + seed) for seed in range(10)]
        ours, plain, lagged = np.mean([scores_of(x.data, x.truth) for x in runs], axis=0)[:, 0]
        kind = "with hubs" if hubs else "without hubs"
        peer = f"lagged correlation {lagged:.3f}"
        yield Row(f"Simulated, {kind}, AUPR", f"{ours:.3f}", peer, "above the peer", ours > lagged)
        change = ours / plain - 1
        goal = ("", None) if hubs else ("above −5%", change > -0.05)
        yield Row(f"Change in AUPR from favouring hubs, {kind}", f"{change:+.1%}", "", *goal)


def chance():
    kinds = {"white noise": 0, "AR(1) 0.5": 0.5, "AR(1) 0.8": 0.8, "sinusoids": "sinusoids"}
    kinds |= {name: name for name in ("damped sinusoids", "drifting sinusoids", "fading pulses")}
    for name, kind in kinds.items():
        rng = np.random.default_rng(100)
        for method in ("bayes", "best-fit"):
            tables = (independent_genes(kind, rng) for _ in range(50))
            share = 1 - _share_beating_chance(tables, method)
            what = f"Reported as no better than chance: {name}, {method}"
            yield Row(what, f"{share:.0%}", goal="≥ 90%", met=share >= 0.9)
    for n_series, n_times in ((1, 24), (5, 11)):
        design = {"n_series": n_series, "n_times": n_times}
        tables = (network_data(**design, seed=seed).data for seed in range(25))
        what = f"True networks of 12 genes that beat chance, {n_series} series of {n_times} times"
        yield Row(what, f"{_share_beating_chance(tables, 'bayes'):.0%}")


def _share_beating_chance(tables, method):
    runs = (infer(x, method=method, surrogates=19, seed=seed) for seed, x in enumerate(tables))
    return np.mean([run.chance.beaten for run in runs])
