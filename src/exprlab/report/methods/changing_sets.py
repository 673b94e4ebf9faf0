"""The methods of changing sets."""

from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.rhythm.changing_sets import ChangingSets

_METHODS = (
    f"Gene sets with at least {MIN_SIZE} tested genes were compared with all tested genes by "
    "hypergeometric tests for gained, lost, altered and all changed rhythms. To allow for "
    "correlated genes, each p-value was raised to three times the smaller of two: that of a "
    "binomial test on the effective number of genes, and that of one on the changes that Simes's "
    "test confirms. P-values were adjusted over sets by the Benjamini–Hochberg method, and "
    "multiplied by the number of comparisons and kinds of change."
)


def paragraphs(result: ChangingSets) -> list[str]:
    return [_METHODS]
