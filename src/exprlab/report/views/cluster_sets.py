"""The report of the gene sets in clusters."""

from exprlab._prepare.gene_sets import distinct
from exprlab.report.blocks import Block, Section, Table, Text
from exprlab.study.clusters import ClusterSets


def sections(result: ClusterSets) -> list[Section]:
    leaders = distinct(result.table).drop(columns=["status", "represented_by"])
    caption = (
        "These sets say what the clusters consist of, not that samples differ. gene_sets.tsv also "
        "has the overlapping sets that these represent, and those that are not enriched."
    )
    table = Table("Enriched gene sets", leaders, caption)
    block: Block = table if len(leaders) else Text(result.own_findings()[0])
    return [Section("Gene sets in the clusters", [block])]
