"""Regulators.

Precision is that of the best 500 edges, among factors with a true edge; chance is 1%. The truths are ChIP with conserved motifs (MacIsaac 2006), which flatters motifs, and knock-outs (Hu 2007), which include indirect effects.
Settings were chosen on the five series marked \\*, and on every second experiment of the induced factors. "Motifs alone" ranks by the same affinities without expression.
ULM is decoupler's per-sample score, the t value of a sample's genes on one regulon, computed here by its formula.
Two limits: knock-outs confirm under a fifth of the best edges, and an induced factor is missed more often than it is found. A weaker ridge penalty on fewer sites gains two or three points against knock-outs, and loses up to five against ChIP.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

import exprlab
from exprlab._stats.fdr import adjust
from exprlab.regulators import find
from exprlab.regulators.binding import from_motifs
from validation._harness import ROOT, Row, data_folder

SERIES = {
    "The cdc15 example": None,
    "Nitrogen depletion": "regulators/yeast_nitrogen",
    "Heat shock\\*": "regulators/yeast_heat",
    "α-factor\\*": "rhythms/spellman_alpha",
    "cdc28\\*": "rhythms/spellman_cdc28",
    "Elutriation\\*": "rhythms/spellman_elu",
    "Kelliher's RNA-seq\\*": "rhythms/kelliher2016_counts",
}
GOALS = {("The cdc15 example", "chip"): 0.27, ("Nitrogen depletion", "knockouts"): 0.17}
TRUTHS = {"chip": "ChIP", "knockouts": "knock-outs"}
EXAMPLES = ROOT / "examples"


def read(name, **keywords):
    path = data_folder() / f"{name}.tsv.gz" if name else EXAMPLES / "spellman_cdc15.tsv"
    return exprlab.read(path, **keywords)


def yeast_motifs():
    return {
        "promoters": exprlab.io.read_promoters(EXAMPLES / "yeast_promoters.fa.gz"),
        "known": exprlab.io.read_motifs(EXAMPLES / "fungal_motifs.meme"),
    }


def dorothea(species):
    return exprlab.io.read_regulons(data_folder() / f"regulators/dorothea_{species}.tsv.gz")


def precision(edges, truth, genes):
    """Score edges that come best first."""
    truth = truth[truth["target"].isin(genes) & (truth["regulator"] != truth["target"])]
    edges = edges[["regulator", "target"]].query("regulator != target")
    best = edges[edges["regulator"].isin(truth["regulator"])].head(500)
    return len(best.merge(truth.drop_duplicates())) / 500


def motifs_alone(data, motifs):
    genes = data.gene_index
    binding = from_motifs(*motifs.values(), None, genes, np.ones(len(data.values), dtype=bool))
    best = np.argsort(-binding.loadings, axis=None)[:10_000]
    row, column = np.unravel_index(best, binding.loadings.shape)
    regulators = binding.factors["regulator"].to_numpy()[column]
    return pd.DataFrame({"regulator": regulators, "target": data.values.index[binding.rows[row]]})


def edge_rows(motifs):
    for title, name in SERIES.items():
        found = find(read(name), **motifs)
        alone = motifs_alone(found.data, motifs)
        if name is None:
            first = found.table["symbol"][:8].tolist()
            wanted = ({"MBP1", "SWI4"}, {"FKH1", "FKH2", "HCM1"}, {"MCM1"})
            met = all(family & set(first) for family in wanted)
            yield Row(
                f"{title}: the first eight",
                ", ".join(first),
                "",
                "MBF or SBF, a forkhead, MCM1",
                met,
            )
        for key, label in TRUTHS.items():
            truth = pd.read_csv(data_folder() / f"regulators/yeast_{key}.tsv", sep="\t")
            ours, theirs = (
                precision(e, truth, found.data.values.index) for e in (found.edges, alone)
            )
            goal = max(GOALS.get((title, key), 0), theirs)
            what = f"{title}: precision against {label}"
            yield Row(
                what, f"{ours:.1%}", f"Motifs alone: {theirs:.1%}", f"≥ {goal:.0%}", ours >= goal
            )


def induced_row(motifs):
    sizes = find(read("regulators/yeast_induced"), **motifs).activities.abs()
    ranks = sizes.rank(ascending=False)
    hits = np.array([ranks.loc[name, name] <= 5 for name in ranks if name in ranks.index])
    ours = f"{hits.mean():.0%} of {len(hits)} ({hits[1::2].mean():.0%} of those not used to choose)"
    what = f"The induced factor is among the five most changed of {len(ranks)}"
    return Row(what, ours, f"Chance: {5 / len(ranks):.0%}", "≥ 38%", hits.mean() >= 0.38)


def liver_row():
    first = find(read("courses/zhang_liver"), regulons=dorothea("mouse")).table["symbol"][:3]
    what = "Mouse liver with DoRothEA: the first three"
    return Row(what, ", ".join(first), "", "Arntl or Clock first", first[0] in ("Arntl", "Clock"))


def shuffled_row(motifs, n_runs=10):
    rng, calls = np.random.default_rng(0), []
    for name in (None, "regulators/yeast_nitrogen", "regulators/yeast_induced"):
        data = read(name)
        for _ in range(n_runs):
            values = data.values.set_axis(rng.permutation(data.values.index))
            calls.append(
                len(find(replace(data, values=values, genes=pd.DataFrame()), **motifs).active)
            )
    share = np.mean(np.array(calls) > 0)
    what = f"Genes shuffled against promoters: runs with any regulator, of {len(calls)}"
    return Row(what, f"{share:.0%}", "", "≤ 7%", share <= 0.07)


def ulm_q_values(logs, weights, treated):
    """Compare the groups' ULM scores by t tests."""
    x, y = (m - m.mean(axis=0) for m in (weights, logs - logs.mean(axis=1, keepdims=True)))
    r = (x / np.linalg.norm(x, axis=0)).T @ (y / np.linalg.norm(y, axis=0))
    scores = r * np.sqrt((len(x) - 2) / (1 - r**2))
    return adjust(ttest_ind(scores[:, treated], scores[:, ~treated], axis=1).pvalue)


def pickrell_rows(n_runs=60, size=5, n_planted=5, fold=1.4):
    """Draw random groups. To plant a factor, thin the counts of half its targets in one group."""
    counts = read("cohorts/pickrell").values
    symbols = pd.read_csv(data_folder() / "cohorts/human_symbols.tsv.gz", sep="\t", index_col=0)
    counts = counts.groupby(symbols.iloc[:, 0]).sum().astype(int)
    counts = counts[counts.mean(axis="columns") >= 10]
    edges = dorothea("human").edges
    weights = edges.pivot_table("weight", "target", "source").reindex(counts.index).fillna(0)
    weights = weights.loc[:, (weights != 0).sum() >= 5]
    plantable = weights.columns[(weights != 0).sum() >= 15]
    rng, treated = np.random.default_rng(0), np.arange(2 * size) >= size

    def calls(table):
        sheet = pd.DataFrame({"group": np.where(treated, "treated", "control")}, table.columns)
        found = find(
            exprlab.Expression(table, sheet, scale="counts"), regulons=edges, group="group"
        )
        peer = ulm_q_values(found.data.matrix, weights.to_numpy(), treated)
        return set(found.active["regulator"]), set(weights.columns[peer < 0.05])

    false, true = [], []
    for _ in range(n_runs):
        table = counts[rng.choice(counts.columns, 2 * size, replace=False)]
        false.append([bool(names) for names in calls(table)])
        planted = rng.choice(plantable, n_planted, replace=False)
        moves = (weights[planted] * (rng.random((len(table), n_planted)) < 0.5)).sum(axis=1)
        kept = fold ** np.minimum(np.outer(moves, np.where(treated, 1, -1)), 0)
        thinned = pd.DataFrame(rng.binomial(table, kept), table.index, table.columns)
        true.append([len(names & set(planted)) / n_planted for names in calls(thinned)])
    (ours, peer), (found, peer_found) = np.mean(false, axis=0), np.mean(true, axis=0)
    what = f"Random groups of {size} of Pickrell's people, DoRothEA: runs with any regulator, of {n_runs}"
    yield Row(what, f"{ours:.0%}", f"t test on ULM: {peer:.0%}", "≤ 7%", ours <= 0.07)
    what = (
        f"The same, with half the targets of {n_planted} factors changed {fold}-fold: factors found"
    )
    met = found >= 1.5 * peer_found
    yield Row(what, f"{found:.0%}", f"t test on ULM: {peer_found:.0%}", "1.5× the peer", met)


def measure():
    motifs = yeast_motifs()
    return [
        *edge_rows(motifs),
        induced_row(motifs),
        liver_row(),
        shuffled_row(motifs),
        *pickrell_rows(),
    ]
