"""The report of gene sets by change of rhythm."""

from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.report.blocks import Section, Table
from exprlab.rhythm.changing_sets import ChangingSets

_METHODS = (
    f"Gene sets with at least {MIN_SIZE} tested genes were compared with all tested genes by "
    "hypergeometric tests for gained, lost, altered and all changed rhythms. To allow for "
    "correlated genes, each p-value was raised to three times the smaller of two: that of a "
    "binomial test on the effective number of genes, and that of one on the changes that Simes's "
    "test confirms. P-values were adjusted over sets by the Benjamini–Hochberg method, and "
    "multiplied by the number of comparisons and kinds of change."
)


def sections(result: ChangingSets) -> list[Section]:
    caption = (
        "Observed and expected count the set's genes with that kind of change. Sets with no more "
        "than expected are only in compare_gene_sets.tsv."
    )
    table = Table("Gene sets by change", result.table.query("observed > expected"), caption)
    return [Section("Gene sets that change their rhythms", [table], _METHODS)]
