"""The methods of clustering."""

from exprlab._stats.clustering import MOST_CLUSTERS, STABLE, VARIABLE_GENES
from exprlab.cluster.result import Clusters
from exprlab.report.methods.draft import Draft
from exprlab.report.methods.wording import listed, modelled


def write(result: Clusters, draft: Draft) -> None:
    options, n_genes = result.provenance.parameters, len(result.gene_order)
    which = "listed " if len(result.table) < len(result.data.values) else ""
    which = "differentially expressed " if "differing genes" in modelled(result) else which
    counts = {"genes": options["clusters"], "samples": options["sample_clusters"]}
    given = [f"{count} for {what}" for what, count in counts.items() if count != "auto"]
    chosen = [what for what, count in counts.items() if count == "auto"]
    draft.add(
        f"The {n_genes:,} {which}genes were clustered by correlation, and the "
        f"{len(result.samples):,} samples by Euclidean distance over those genes, with Ward’s "
        "method (Ward 1963) refined by k-means.",
        f"The clusters were shaped by no more than the {VARIABLE_GENES:,} most variable genes."
        if n_genes > VARIABLE_GENES
        else "",
        "Stability was measured by refitting without part of the genes or samples.",
        f"The number of clusters was set to {listed(given)}." if given else "",
        f"The number of clusters of {listed(chosen)} was the largest, up to {MOST_CLUSTERS}, at "
        f"which each had a stability of at least {STABLE} and they were more distinct than in "
        "simulated data without clusters; those that fitted no cluster were left unassigned."
        if chosen
        else "",
    )
    draft.describe(result.gene_sets)
    draft.describe(result.motifs)
