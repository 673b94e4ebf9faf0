"""The methods of cluster sets."""

from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.study.clusters import ClusterSets

_METHODS = (
    f"Gene sets with at least {MIN_SIZE} analysed genes were tested for over-representation in "
    "each cluster by the hypergeometric test, against all analysed genes. P-values were adjusted "
    "over sets by the Benjamini–Hochberg method, and over clusters by Bonferroni's."
)


def paragraphs(result: ClusterSets) -> list[str]:
    return [_METHODS]
