"""The report of the gene sets in clusters."""

import pandas as pd

from exprlab._prepare.gene_sets import distinct
from exprlab.report.blocks import Block, Plot, Section, Text
from exprlab.report.columns import MEANINGS
from exprlab.report.set_tables import SETS_DRAWN, set_bars, sets_table
from exprlab.report.style import colour
from exprlab.study.clusters import ClusterSets

_MEANINGS = {
    "cluster": ("Cluster", "The cluster of genes in which the set was counted."),
    "observed": ("Observed genes", "The set's genes that are in the cluster."),
    "expected": MEANINGS["expected"],
    "genes": ("Genes in the cluster", "The set's genes that are in the cluster."),
}


def sections(result: ClusterSets) -> list[Section]:
    leaders = distinct(result.table).drop(columns=["status", "represented_by"])
    caption = (
        "These sets say what the clusters consist of, not that samples differ. gene_sets.tsv also "
        "has the overlapping sets that these represent, and those that are not enriched."
    )
    blocks: list[Block] = [Text(result.own_findings()[0])]
    if len(leaders):
        table = sets_table("Enriched gene sets", leaders, result.sets, caption, _MEANINGS)
        blocks = [_bars(leaders), table]
    return [Section("Gene sets in the clusters", blocks)]


def _bars(leaders: pd.DataFrame) -> Plot:
    best = leaders.groupby("cluster").head(max(SETS_DRAWN // leaders["cluster"].nunique(), 1))
    best = best.assign(
        label=best["set"],
        length=best["observed"] / best["expected"],
        kind=best["cluster"].map("Cluster {}".format),
    )
    colours = {f"Cluster {number}": colour(number - 1) for number in best["cluster"]}
    caption = "Each cluster's surest sets, the best first."
    return set_bars("Gene sets by cluster", best, "Observed / expected genes", colours, caption)
