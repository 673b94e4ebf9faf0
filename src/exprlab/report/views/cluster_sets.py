"""The report of the gene sets in clusters."""

from exprlab._prepare.gene_sets import distinct
from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.report.blocks import Block, Section, Table, Text
from exprlab.study.clusters import ClusterSets

_METHODS = (
    f"Gene sets with at least {MIN_SIZE} analysed genes were tested for over-representation in "
    "each cluster by the hypergeometric test, against all analysed genes. P-values were adjusted "
    "over sets by the Benjamini–Hochberg method, and over clusters by Bonferroni's."
)


def sections(result: ClusterSets) -> list[Section]:
    leaders = distinct(result.table).drop(columns=["status", "represented_by"])
    caption = (
        "These sets say what the clusters consist of, not that samples differ. gene_sets.tsv also "
        "has the overlapping sets that these represent, and those that are not enriched."
    )
    table = Table("Enriched gene sets", leaders, caption)
    block: Block = table if len(leaders) else Text(result.own_findings()[0])
    return [Section("Gene sets in the clusters", [block], _METHODS)]
