"""The methods of clusters."""

from exprlab._stats.clustering import MOST_CLUSTERS, STABLE, VARIABLE_GENES
from exprlab.cluster.result import Clusters
from exprlab.report.methods.kinds import paragraphs_of

_METHODS = (
    f"Genes were clustered by correlation, and samples by Euclidean distance, from the (at most "
    f"{VARIABLE_GENES:,}) most variable genes, by Ward's method refined by k-means. Stability was "
    "measured by refitting without part of the genes or samples. Where their number was not given, "
    f"the most clusters (up to {MOST_CLUSTERS}) were chosen that each had a stability of at least "
    f"{STABLE}, and that were tighter than those of simulated tables without clusters."
)


def paragraphs(result: Clusters) -> list[str]:
    return [_METHODS, *paragraphs_of(result.gene_sets), *paragraphs_of(result.motifs)]
