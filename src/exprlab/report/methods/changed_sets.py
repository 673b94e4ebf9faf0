"""The methods of gene sets that differ between groups."""

from exprlab._prepare.gene_sets import Q_LIMIT
from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.differential.gene_sets import ChangedSets
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import BH, sets_tested


def write(result: ChangedSets, draft: Draft) -> None:
    draft.add(
        f"Gene sets ({sets_tested(result.table, MIN_SIZE)}) were tested for a difference by the "
        "precision-weighted mean change of their genes, relative to all genes.",
        "One test compared this change with the same mean of the residuals, which allows for "
        "correlation between genes; it was the harmonic mean of the p-values of moderated t "
        "tests with and without the residuals’ main factors.",
        "Another compared it with the spread of all genes’ changes.",
        f"The larger p-value was adjusted over sets by {BH}, and sets with q < {Q_LIMIT} were "
        "called.",
    )
