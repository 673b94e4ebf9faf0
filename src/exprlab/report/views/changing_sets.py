"""The report of gene sets by change of rhythm."""

from exprlab.report.blocks import Section, Table
from exprlab.rhythm.changing_sets import ChangingSets


def sections(result: ChangingSets) -> list[Section]:
    caption = (
        "Observed and expected count the set's genes with that kind of change. Sets with no more "
        "than expected are only in compare_gene_sets.tsv."
    )
    table = Table("Gene sets by change", result.table.query("observed > expected"), caption)
    return [Section("Gene sets that change their rhythms", [table])]
