"""Clusters, and the gene sets and promoter motifs that each one holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

import exprlab
from exprlab._data.convert import ExpressionLike
from exprlab._data.expression import Expression
from exprlab._data.facts import Modelled
from exprlab._data.genes import GeneSets
from exprlab._data.result import Result
from exprlab._prepare.gene_sets import Q_LIMIT, MatchedSets, distinct, match_sets
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import InputError, preview
from exprlab._runtime.options import documented_by
from exprlab._stats.gene_sets import over_representation
from exprlab.cluster.options import Count
from exprlab.cluster.result import Clusters
from exprlab.normalize.options import Between
from exprlab.study.options import ClusterStudyOptions, ResponseOptions, StudyOptions

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike
    from exprlab.differential import Differences
    from exprlab.timecourse import TimeCourse

Clustered = TypeVar("Clustered", Clusters, "TimeCourse")

FEWEST_DIFFERING = 10
"""Two clusters of five genes."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClusterSets(Result):
    """Gene sets in clusters: ``table`` has, for each cluster in turn, a row per set, best first."""

    command = "cluster"

    table: pd.DataFrame
    sets: MatchedSets

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"gene_sets": self.table}

    def summary(self) -> dict[str, Any]:
        return {"n_sets_enriched": self.table[self.table["q_value"] < Q_LIMIT]["set"].nunique()}

    def own_findings(self) -> list[str]:
        leaders = distinct(self.table).groupby("cluster")["set"]
        named = [f"cluster {number}, {preview(names, 2)}" for number, names in leaders]
        if not named:
            return ["No cluster holds more of a gene set than chance would give."]
        return [f"Gene sets that are enriched: in {'; in '.join(named)}."]


@documented_by(ClusterStudyOptions)
def find_clusters(
    data: ExpressionLike,
    /,
    *,
    clusters: Count = "auto",
    sample_clusters: Count | None = None,
    genes: Sequence[str] | None = None,
    between: Between | None = None,
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None = None,
    promoters: "PromotersLike | None" = None,
    known: "KnownLike" = None,
    seed: int = 0,
) -> Clusters:
    """Do as `exprlab.cluster.find` does, and find the gene sets and motifs of each cluster.

    Each cluster is compared with all the genes of the table that could have been clustered.

    Parameters
    ----------
    data
        Genes × samples, on any scale.

    Examples
    --------
    >>> simulated = exprlab.simulate.cluster_data(n_genes=400)
    >>> module = simulated.truth.query("cluster == 1")["gene"].tolist()
    >>> find_clusters(simulated.data, gene_sets={"module": module}).gene_sets.summary()
    {'n_sets_enriched': 1}
    """
    plan = ClusterStudyOptions.of(locals())
    counts: dict[str, Any] = {"clusters": clusters, "sample_clusters": sample_clusters}
    found = exprlab.cluster.find(data, genes=genes, between=between, seed=seed, **counts)
    return explained(found, found.background, plan)


def cluster_table(table: Expression, plan: StudyOptions) -> Clusters:
    """Cluster a table that has neither groups nor times."""
    found = exprlab.cluster.find(table, between=plan.between, seed=plan.seed)
    return explained(found, found.background, plan, strict=False)


def cluster_differing(differences: "Differences", plan: StudyOptions) -> Clusters:
    """Cluster the genes that differ over all comparisons, on the values that were tested."""
    tests = differences.overall
    differing = tests["gene"][tests["q_value"] < Q_LIMIT].tolist()
    found = exprlab.cluster.find(differences.data, genes=differing, between="none", seed=plan.seed)
    note = (
        "These are the genes that differ between the groups, so samples that cluster by group are "
        "no further evidence of a difference."
    )
    record = found.provenance.add(facts=[Modelled("differing genes")])
    found = replace(found, notes=[note], normalization=None, provenance=record)
    return explained(found, np.flatnonzero(tests["p_value"].notna()), plan, strict=False)


def explained(
    found: Clustered,
    background: Ints,
    plan: StudyOptions | ClusterStudyOptions | ResponseOptions,
    *,
    strict: bool = True,
) -> Clustered:
    """Add gene sets and motifs. Unless ``strict``, one that fails says why and spares the rest."""
    data, labels = found.data, found.table["cluster"].dropna()
    further: dict[str, Any] = {}
    notes = list(found.notes)
    for name, given in (("gene_sets", plan.gene_sets), ("motifs", plan.promoters)):
        if given is None:
            continue
        try:
            if labels.empty:
                notes.append(f"Without clusters of genes, no {name.replace('_', ' ')} were sought.")
            elif name == "gene_sets" and plan.gene_sets is not None:
                further[name] = sets_in_clusters(labels, data, background, plan.gene_sets)
            elif plan.promoters is not None:
                further[name] = _motifs(labels, data, background, plan.promoters, plan.known)
        except InputError as error:
            if strict:
                raise
            notes.append(f"The clusters' {name.replace('_', ' ')} were not found. {error}")
    records = (replace(result.provenance, parameters={}) for result in further.values())
    return replace(found, notes=notes, provenance=found.provenance.merge(*records), **further)


def sets_in_clusters(
    labels: pd.Series,
    data: Expression,
    background: Ints,
    sets: GeneSets | Mapping[str, Sequence[str]],
) -> ClusterSets:
    """Test each set in each cluster, by the hypergeometric test against the background.

    ``labels`` has a cluster by row of ``data``, and ``background`` the rows that could have had
    one. A gene with several rows counts by its most variable, whatever its cluster.
    """
    spread = data.values.iloc[background].std(axis="columns").to_numpy()
    matched = match_sets(sets, data, background[np.argsort(-spread, kind="stable")])
    numbers = np.unique(labels.to_numpy(np.int64))
    inside = labels.reindex(matched.rows).to_numpy(float, na_value=np.nan) == numbers[:, None]
    observed, expected, p_values = over_representation(matched.members, inside)
    genes, parts = matched.entries()[1], []
    for k, number in enumerate(numbers):
        columns = {
            "p_value": p_values[:, k],
            "observed": observed[:, k],
            "expected": expected[:, k],
        }
        listed, one_kind = inside[k, genes], np.zeros(len(observed), dtype=np.int64)
        parts.append(matched.table(columns, listed * 1.0, listed, one_kind, n_tables=len(numbers)))
        parts[-1].insert(0, "cluster", number)
    table = pd.concat(parts, ignore_index=True)
    return ClusterSets(table=table, sets=matched, provenance=matched.provenance)


def _motifs(
    labels: pd.Series,
    data: Expression,
    background: Ints,
    promoters: "PromotersLike",
    known: "KnownLike",
) -> Result:
    names, numbers = data.values.index, labels.astype("category")
    groups = numbers.cat.rename_categories("cluster {}".format).set_axis(names[labels.index])
    groups = groups[~groups.index.duplicated(keep=False)]
    return exprlab.motif.enrich(
        groups, promoters, data=data, between="none", background=names[background], known=known
    )
