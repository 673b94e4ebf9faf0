"""Cluster the genes and the samples of a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.status import OK
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._stats.clustering import Clustering, cluster_profiles, cluster_samples
from exprlab.cluster.options import ClusterOptions, Count
from exprlab.cluster.result import NO_CLUSTER, Clusters
from exprlab.normalize.options import Between

_FEWEST = 3
"""Over two samples, every profile is one of two shapes."""


@documented_by(ClusterOptions)
def find(
    data: ExpressionLike,
    /,
    *,
    clusters: Count = "auto",
    sample_clusters: Count | None = None,
    genes: Sequence[str] | None = None,
    between: Between | None = None,
    seed: int = 0,
) -> Clusters:
    """Find clusters of genes with like profiles, and of like samples, or say that there are none.

    Ward's tree is cut and refined by k-means: on the correlation between genes, and on the distance
    between samples. A number of clusters is accepted if members that were left out of the fit
    return to their cluster, and if tables without clusters give none as tight. The sample sheet is
    not used, so clusters may follow a batch as readily as biology. In R, the nearest are
    ``hclust``, ``kmeans`` and consensus clustering.

    Parameters
    ----------
    data
        Genes × samples, on any scale.

    Examples
    --------
    >>> import exprlab
    >>> found = find(exprlab.simulate.cluster_data(n_genes=400).data)
    >>> found.summary()["n_gene_clusters"], found.summary()["n_sample_clusters"]
    (4, 3)
    """
    options = ClusterOptions.of(locals())
    ready = prepare(as_table(data), Needs(scale="any", min_present=0.5, between=between))
    table, rows = ready.data, np.arange(len(ready.status))
    if options.genes is not None:
        match = table.gene_index.find(options.genes, sources=("the list", "the table"))
        table, rows = table.noted(steps=[match.step]), np.unique(match.every_right)
    # Sorting by name keeps the layout of the file out of the random draws.
    used = rows[ready.usable[rows]]
    used = used[np.argsort(table.values.index[used].to_numpy(str), kind="stable")]
    columns = np.argsort(table.values.columns.to_numpy(str), kind="stable")
    if min(len(used), len(columns)) < _FEWEST:
        raise InputError(
            f"Clusters need {_FEWEST} or more samples, and as many genes that vary, but there are "
            f"{len(columns):,} samples and {len(used):,} such genes."
        )
    if sample_clusters is None:
        sample_clusters = "auto" if clusters == "auto" or 2 * clusters > len(columns) else clusters
    gene_count = _count("clusters", clusters, len(used), "genes that vary")
    sample_count = _count("sample_clusters", sample_clusters, len(columns), "samples")
    values = table.matrix[np.ix_(used, columns)]
    of_genes = cluster_profiles(values, gene_count, selected=genes is not None, seed=seed)
    of_samples = cluster_samples(values, sample_count, seed=seed)

    gene_table = _members("gene", table.values.index, used, of_genes).loc[rows]
    unplaced = gene_table["cluster"].isna() & (ready.status[rows] == OK)
    gene_table["status"] = np.where(unplaced, NO_CLUSTER, ready.status[rows])
    by_count = {"genes": pd.Series(of_genes.by_count), "samples": pd.Series(of_samples.by_count)}
    stability = pd.DataFrame(by_count)
    stability.insert(0, "clusters", stability.index + 2)
    return Clusters(
        data=table,
        table=table.gene_index.with_symbols(gene_table),
        samples=_members("sample", table.values.columns, columns, of_samples),
        gene_order=used[of_genes.order],
        sample_order=columns[of_samples.order],
        background=np.flatnonzero(ready.usable),
        stability=stability,
        normalization=ready.normalization,
        provenance=table.provenance.with_options(options, sample_clusters=sample_clusters),
    )


def _count(keyword: str, asked: Count, available: int, what: str) -> int | None:
    if asked == "auto":
        return None
    if asked >= available:
        raise InputError(
            f"{available:,} {what} are too few for {asked} clusters. Lower {flag(keyword)}."
        )
    return asked


def _members(kind: str, names: pd.Index, places: Ints, found: Clustering) -> pd.DataFrame:
    numbers = pd.Series(found.labels + 1, places, dtype="Int64").where(found.labels >= 0)
    columns = {"cluster": numbers, "stability": pd.Series(found.stability, places)}
    return pd.DataFrame({kind: names}).assign(**columns)
