"""The methods of gene sets in clusters."""

from exprlab._prepare.gene_sets import Q_LIMIT
from exprlab._stats.gene_sets import MIN_SIZE
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import BH, sets_tested
from exprlab.study.clusters import ClusterSets


def write(result: ClusterSets, draft: Draft) -> None:
    draft.add(
        f"Gene sets ({sets_tested(result.table, MIN_SIZE)}) were tested for over-representation "
        "in each cluster by the hypergeometric test, against all analysed genes.",
        f"P-values were adjusted over sets by {BH} and over clusters by Bonferroni’s, and sets "
        f"with q < {Q_LIMIT} were called.",
    )
