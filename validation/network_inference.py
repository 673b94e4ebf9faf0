"""Network inference.

Edges are scored without self-edges, by average precision (AUPR) and AUROC, with default options.
DREAM4 is simulated, and the method was chosen on these networks, as the best of several variants,
so its lead there is optimistic. The peers are the best stored runs of each kind: tree ensembles
built as in dynGENIE3, lagged correlation, and one of the two kinds of model that exprlab combines.

Whole genomes are given a list of factors, and those with a known edge are scored. The settings of
co-expression were chosen on B. subtilis (160 samples), so that lead is optimistic too, and operons
flatter every method there. The yeast courses were not used to choose: with 10 to 24 samples, no method
does much better than guessing. "As z-scores" sets each squared correlation against the others of its
factor and its target, as CLR does. IRMA is a real network of five genes, too small to tell methods
apart; its edges include its two protein interactions.

Simulated networks have 50 genes with up to three inputs, in 10 series of 11 times, ten of each kind.
They come from our own simulator, and no trees were run on them. Independent genes are 12 genes at 24
times, in 50 runs of each kind with 19 surrogates; the sinusoids share a period and have random
phases, and so do their damped, drifting and peaked kinds. With four of them listed as factors, edges at
the same time can be credible, and neither kind of evidence may beat chance.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import zscore

import exprlab
from exprlab.io import read_list
from exprlab.network import binarize, infer
from exprlab.simulate import network_data
from validation._harness import Row, data_folder
from validation._plain_networks import (
    curated_aupr,
    curated_pairs,
    edge_matrix,
    edge_scores,
    independent_genes,
    lagged_correlation,
)

BINARIZATIONS = {"two-means": "kmeans", "first-gap": "firstEdge", "largest-gap": "maxEdge"}
_STORED = {"trees": "^dyngenie3", "lagged correlation": "^lagged", "one model": "^bdeu|^gauss"}


def measure() -> list[Row]:
    folder = data_folder() / "networks"
    genomes = data_folder() / "regulators"
    with exprlab.workers(jobs=1):
        real = [*bacillus(genomes), *yeast(genomes), *irma(folder)]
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


def against_correlation(data, edges, factors, truth):
    """Return the AUPR of the edges, and those of the baselines as text."""
    genes, listed = data.values.index, np.flatnonzero(data.values.index.isin(factors))
    rows = np.nan_to_num(data.values.sub(data.values.mean(axis=1), axis=0))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12
    squares = (rows @ rows[listed].T) ** 2
    clr = np.hypot(*(np.nan_to_num(zscore(squares, axis)).clip(0) for axis in (0, 1)))
    plain, clr = (
        curated_aupr(genes, lambda rows, x=x: x[:, listed.searchsorted(rows)], truth)
        for x in (squares, clr)
    )
    chance = curated_pairs(genes, truth)[1].mean()
    peers = f"correlation {plain:.3f}; as z-scores {clr:.3f}; at random {chance:.3f}"
    return curated_aupr(genes, edges, truth), peers


def bacillus(folder):
    factors = read_list(folder / "bsub_factors.txt")
    truth = pd.read_csv(folder / "bsub_edges.tsv", sep="\t")
    for name, sheet in {"with": folder / "bsub_samples.tsv", "without": None}.items():
        data = exprlab.read(folder / "bsub.tsv.gz", samples=sheet)
        result = infer(data, regulators=factors, surrogates=0)
        ours, peers = against_correlation(data, result.edges, factors, truth)
        what = f"B. subtilis, {len(data.values):,} genes, {name} times"
        yield Row(f"{what}, AUPR", f"{ours:.3f}", peers, "≥ 0.10", ours >= 0.1)
        yield Row(f"{what}, credible edges that are curated", _known(result.credible, truth))


def _known(credible, truth):
    scored = credible[credible["regulator"].isin(truth["regulator"])]
    return f"{len(scored.merge(truth, on=['regulator', 'target'])):,} of {len(scored):,}"


def yeast(folder):
    names = {"ChIP": "yeast_chip.tsv", "knock-outs": "yeast_knockouts.tsv"}
    truths = {name: pd.read_csv(folder / file, sep="\t") for name, file in names.items()}
    factors = sorted({gene for truth in truths.values() for gene in truth["regulator"]})
    example = Path(__file__).parents[1] / "examples/spellman_cdc15.tsv"
    for course, path in {"cdc15": example, "nitrogen": folder / "yeast_nitrogen.tsv.gz"}.items():
        data = exprlab.read(path)
        result = infer(data, regulators=factors, surrogates=0)
        for name, truth in truths.items():
            ours, peers = against_correlation(data, result.edges, factors, truth)
            what = f"Yeast {course}, {len(data.values):,} genes, AUPR against {name}"
            known = f"credible edges known: {_known(result.credible, truth)}"
            yield Row(what, f"{ours:.3f}; {known}", peers)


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
    factors = [f"g{i}" for i in range(4)]
    prior = pd.DataFrame({"regulator": "g0", "target": ["g5", "g6", "g7"], "probability": 0.9})
    for name in ("AR(1) 0.8", "fading pulses"):
        tables = (independent_genes(kinds[name], rng) for _ in range(50))
        share = 1 - _share_beating_chance(tables, "bayes", regulators=factors, prior=prior)
        what = f"Reported as no better than chance: {name}, with factors and a false prior"
        yield Row(what, f"{share:.0%}", goal="≥ 90%", met=share >= 0.9)
    tables = (exprlab.Expression(independent_genes(0, rng).values) for _ in range(50))
    share = 1 - _share_beating_chance(tables, "bayes")
    what = "Reported as no better than chance: white noise without times"
    yield Row(what, f"{share:.0%}", goal="≥ 90%", met=share >= 0.9)
    for n_series, n_times in ((1, 24), (5, 11)):
        design = {"n_series": n_series, "n_times": n_times}
        tables = (network_data(**design, seed=seed).data for seed in range(25))
        what = f"True networks of 12 genes that beat chance, {n_series} series of {n_times} times"
        yield Row(what, f"{_share_beating_chance(tables, 'bayes'):.0%}")


def _share_beating_chance(tables, method, **options):
    runs = (
        infer(x, method=method, surrogates=19, seed=seed, **options)
        for seed, x in enumerate(tables)
    )
    return np.mean([run.worth_showing for run in runs])
