"""The methods of gene sets by peak time."""

from exprlab._prepare.gene_sets import Q_LIMIT
from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import BH, sets_tested
from exprlab.rhythm.gene_sets import PeakingSets


def write(result: PeakingSets, draft: Draft) -> None:
    draft.add(
        f"Gene sets ({sets_tested(result.table, MIN_SIZE)}) were tested for an excess of rhythmic "
        "genes over all tested genes, by hypergeometric tests over the whole cycle and in eight "
        "overlapping quarters of it, with Bonferroni’s correction for the nine tests.",
        "To allow for correlated genes, each p-value was raised, if that was larger, to that of "
        "a test for a wave in the set’s mean profile or, for the whole cycle, to that of a "
        "binomial test on the effective number of genes.",
        f"Each set’s smallest p-value was adjusted over sets by {BH}, and sets with q < {Q_LIMIT} "
        "were called.",
    )
