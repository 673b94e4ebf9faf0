"""The methods of gene sets that change their rhythms."""

from exprlab._prepare.gene_sets import Q_LIMIT
from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import BH, sets_tested
from exprlab.rhythm.changing_sets import ChangingSets


def write(result: ChangingSets, draft: Draft) -> None:
    draft.add(
        f"Gene sets ({sets_tested(result.table, MIN_SIZE)}) were tested for an excess of gained, "
        "lost, altered and all changed rhythms over all tested genes, by hypergeometric tests.",
        "To allow for correlated genes, each p-value was raised, if that was larger, to three "
        "times the smaller of two others: that of a binomial test on the effective number of "
        "genes, and that of one on the changes that Simes’s test confirmed.",
        f"These p-values were adjusted over sets by {BH} and multiplied by the number of "
        f"comparisons and kinds of change, and sets with q < {Q_LIMIT} were called.",
    )
