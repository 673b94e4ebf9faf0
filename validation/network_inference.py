"""Network inference.

Edges are scored without self-edges, by average precision (AUPR) and AUROC, with default options.
The peer on DREAM4 is a stored run of tree ensembles built as in dynGENIE3. Simulated networks have
50 genes with up to three inputs, in 10 series of 11 times, ten of each kind. Independent genes are
12 genes at 24 times, in 50 runs of each kind with 19 surrogates; the sinusoids share a period and
have random phases, and so do their damped, drifting and peaked kinds. IRMA's edges include its two
protein interactions.
"""

import json

import numpy as np
import pandas as pd

import exprlab
from exprlab.network import binarize, infer
from exprlab.simulate import network_data
from validation._harness import Row, data_folder
from validation._plain_networks import (
    edge_matrix,
    edge_scores,
    independent_genes,
    lagged_correlation,
)

BINARIZATIONS = {"two-means": "kmeans", "first-gap": "firstEdge", "largest-gap": "maxEdge"}


def measure() -> list[Row]:
    folder = data_folder() / "networks"
    with exprlab.workers(jobs=1):
        return [*agreement(folder), *dream4(folder), *irma(folder), *simulated(), *chance()]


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


def dream4(folder):
    stored = pd.read_csv(folder / "reference/dream4_scores.csv")
    trees = stored.query("method == 'dyngenie3_style_allfeatures'").groupby("size")
    for size, goals in {100: (0.24, 0.76), 10: (0.57, None)}.items():
        stems = [folder / f"dream4/size{size}_net{k}" for k in (1, 2, 3)]
        runs = [
            scores_of(exprlab.read(f"{stem}_timeseries.csv"), pd.read_csv(f"{stem}_edges.csv"))
            for stem in stems
        ]
        for name, ours, goal in zip(
            ("aupr", "auroc"), np.mean(runs, axis=0)[0], goals, strict=True
        ):
            yield Row(
                f"DREAM4 size {size}, networks 1–3, mean {name.upper()}",
                f"{ours:.3f}",
                f"trees {trees[name].mean()[size]:.3f}",
                f"≥ {goal}" if goal else "",
                goal and ours >= goal,
            )


def irma(folder):
    edges = pd.read_csv(folder / "irma/edges.csv")
    for name in ("switch_on", "switch_off"):
        data = exprlab.read(folder / f"irma/{name}.csv")
        data = exprlab.Expression(data.values.rename(lambda gene: gene.rstrip(".")), data.samples)
        ours, _, lagged = (f"{a:.2f} / {b:.2f}" for a, b in scores_of(data, edges))
        yield Row(
            f"IRMA {name.replace('_', '-')}, AUPR / AUROC (at random: {len(edges) / 20:.2f} / 0.50)",
            f"{ours}; p = {infer(data).chance.p_value:.2f} against surrogates",
            f"lagged correlation {lagged}",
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
