"""The result of clustering."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.design import level_codes, level_names
from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import describe_status
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import flag, preview
from exprlab._stats.clustering import STABLE, adjusted_rand

NO_CLUSTER = "fits no cluster"
_FOLLOWS = 0.5
"""An adjusted Rand index half way from chance to identity."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clusters(Result):
    """Clusters of genes and of samples, numbered from 1.

    Attributes
    ----------
    table
        A row per gene, in the order of the input: ``gene``, ``cluster``, ``stability`` and
        ``status``. Its index is the gene's row in ``data``.
    samples
        A row per sample: ``sample``, ``cluster`` and ``stability``.
    gene_order, sample_order
        The rows and columns of ``data`` that were clustered, in the order of the heat map.
    background
        The rows of ``data`` that could have been clustered, had they been listed.
    stability
        For each number of ``clusters`` that was tried, the stability of the least stable cluster
        of ``genes`` and of ``samples``.
    gene_sets, motifs
        What `exprlab.study.find_clusters` found in the clusters of genes.
    notes
        Findings that a chain of analyses added.
    """

    command = "cluster"

    data: Expression
    table: pd.DataFrame
    samples: pd.DataFrame
    gene_order: Ints
    sample_order: Ints
    background: Ints
    stability: pd.DataFrame
    gene_sets: Result | None = None
    motifs: Result | None = None
    notes: list[str] = field(default_factory=list)

    def tables(self) -> dict[str, pd.DataFrame]:
        sets = self.gene_sets.tables() if self.gene_sets else {}
        return {"gene_clusters": self.table, "sample_clusters": self.samples, **sets}

    def stages(self) -> dict[str, Result]:
        return {"motifs": self.motifs} if self.motifs else {}

    def summary(self) -> dict[str, Any]:
        further = {"gene_sets": self.gene_sets, "motifs": self.motifs}
        return {
            "n_genes": len(self.gene_order),
            "n_samples": len(self.samples),
            "n_gene_clusters": self.table["cluster"].nunique(),
            "n_sample_clusters": self.samples["cluster"].nunique(),
            "n_genes_in_clusters": int(self.table["cluster"].count()),
        } | {name: result.summary() for name, result in further.items() if result}

    def own_findings(self) -> list[str]:
        genes = self.table.loc[self.gene_order]
        lines = [
            _finding("genes", genes, "clusters"),
            _finding("samples", self.samples, "sample_clusters") + self._agreement(),
            *self.notes,
            *(self.gene_sets.own_findings() if self.gene_sets else []),
            *(self.motifs.own_findings()[:2] if self.motifs else []),
        ]
        if reasons := describe_status(self.table["status"].drop(self.gene_order)):
            lines.append(f"Genes not clustered: {reasons}.")
        return lines

    def _agreement(self) -> str:
        """Name the columns of the sample sheet that the clusters of samples follow."""
        labels, agreeing = self.samples["cluster"].to_numpy(float, na_value=np.nan), []
        for name, column in self.data.samples.items():
            known = ~np.isnan(labels) & (level_names(column) != "").to_numpy()
            index = adjusted_rand(labels[known].astype(np.int64), level_codes(column)[known])
            if index >= _FOLLOWS:
                agreeing.append((-index, f"'{name}' (adjusted Rand index {index:.2f})"))
        return f" They follow {preview(text for _, text in sorted(agreeing))}." if agreeing else ""


def _finding(what: str, members: pd.DataFrame, keyword: str) -> str:
    clusters = members.groupby("cluster")["stability"]
    if clusters.ngroups == 0:
        return (
            f"The {len(members):,} {what} form no clusters that are stable and distinct. "
            f"To divide them all the same, give a number with {flag(keyword)}."
        )
    sizes = preview(map(str, clusters.size()), 12)
    inside, counted = members["cluster"].count(), f"{len(members):,} {what}"
    subject = f"The {counted}" if inside == len(members) else f"{inside:,} of the {counted}"
    formed = f"{clusters.ngroups} clusters (sizes {sizes})" if clusters.ngroups > 1 else "1 cluster"
    line = f"{subject} form {formed}"
    if inside < len(members):
        line += f"; no cluster fits the other {len(members) - inside:,}"
    if shaky := [str(name) for name, mean in clusters.mean().items() if mean < STABLE]:
        line += f". Resampling often changes cluster {preview(shaky, 12)}"
    return f"{line}."
