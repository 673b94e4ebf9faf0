"""The methods of changed sets."""

from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.differential.gene_sets import ChangedSets

_METHODS = (
    f"For each gene set with at least {MIN_SIZE} tested genes, the precision-weighted mean change "
    "of its genes was compared with that of all genes. It was tested against the same mean of the "
    "residuals, which allows for correlation between genes, by moderated t tests with and without "
    "the residuals' main factors; and against the spread of all genes' changes. The larger p-value "
    "was adjusted over sets by the Benjamini–Hochberg method."
)


def paragraphs(result: ChangedSets) -> list[str]:
    return [_METHODS]
