"""The methods of peaking sets."""

from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.rhythm.gene_sets import PeakingSets

_METHODS = (
    f"Gene sets with at least {MIN_SIZE} tested genes were compared with all tested genes by "
    "hypergeometric tests for rhythmic genes, over the whole cycle and in eight overlapping "
    "quarters of it. Each set's least p-value was Bonferroni-corrected for the nine tests. To "
    "allow for correlated genes, it was raised to that of an F test for a wave in the set's mean "
    "profile or, for the whole cycle, to that of a binomial test on the effective number of genes. "
    "P-values were adjusted over sets by the Benjamini–Hochberg method."
)


def paragraphs(result: PeakingSets) -> list[str]:
    return [_METHODS]
