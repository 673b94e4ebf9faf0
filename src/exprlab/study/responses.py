"""A response over time, and the gene sets, motifs and regulators behind each of its shapes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import exprlab
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.genes import GeneSets
from exprlab._runtime.options import documented_by
from exprlab._stats.options import Correction
from exprlab._stats.projection import centred
from exprlab.normalize.options import Between
from exprlab.study.options import ResponseOptions, StudyOptions
from exprlab.study.stages import binding_for
from exprlab.timecourse import TimeCourse
from exprlab.timecourse.options import TimeCourseOptions

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike
    from exprlab.regulators import Regulators
    from exprlab.regulators.binding import RegulonsLike

_FEWEST_TARGETS, _ENRICHED = 5, 2.0
"""Conventions: a factor is listed for a cluster that holds this many of its probable targets, and
this many times its due."""


@documented_by(ResponseOptions)
def find_responses(
    data: ExpressionLike,
    /,
    *,
    group: str | None = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] | str = (),
    subject: str | None = None,
    terms: int | None = None,
    clusters: int | None = None,
    fdr: Correction = "bh",
    between: Between | None = None,
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None = None,
    promoters: "PromotersLike | None" = None,
    known: "KnownLike" = None,
    regulons: "RegulonsLike | None" = None,
) -> TimeCourse:
    """Do as `exprlab.timecourse.analyse` does, and explain each cluster of shapes.

    Gene sets and motifs are sought in each cluster against all tested genes. Regulators come from
    `exprlab.regulators.find`, and are listed for the clusters that hold their targets.

    Parameters
    ----------
    data
        Genes × samples with a time per sample, on any known scale.

    Examples
    --------
    >>> simulated = exprlab.simulate.timecourse_data(n_genes=500)
    >>> late = simulated.truth.query("shape == 'late rise'")["gene"].tolist()
    >>> found = find_responses(simulated.data, group="strain", gene_sets={"late": late})
    >>> found.gene_sets.summary()
    {'n_sets_enriched': 1}
    """
    plan, table = ResponseOptions.of(locals()), as_table(data)
    found = exprlab.timecourse.analyse(table, **TimeCourseOptions.of(plan.keywords()).keywords())
    found = with_sets_and_motifs(found, plan)
    if binding := binding_for(plan, found.motifs):
        design: dict[str, Any] = {
            "group": group,
            "baseline": baseline,
            "covariates": covariates,
            "subject": subject,
        }
        regulators = exprlab.regulators.find(table, between=between, **design, **binding)
        record = found.provenance.merge(replace(regulators.provenance, parameters={}))
        found = replace(with_regulators(found, regulators), provenance=record)
        found = replace(found, regulators=replace(regulators, normalization=None))
    return found


def with_sets_and_motifs(
    found: TimeCourse, plan: StudyOptions | ResponseOptions, *, strict: bool = True
) -> TimeCourse:
    """Add what the plan asks for. Unless ``strict``, a part that fails says why."""
    if plan.gene_sets is None and plan.promoters is None:
        return found
    from exprlab.study.clusters import explained

    tested = np.sort(found.table.index[found.table["p_value"].notna()])
    return explained(found, tested, plan, strict=strict)


def with_regulators(found: TimeCourse, regulators: "Regulators") -> TimeCourse:
    """List, for each cluster, the responding factors whose probable targets gather in it.

    Targets are probable partly for following the factor, so this describes and tests nothing.
    """
    from exprlab.regulators.result import PROBABLE

    factors = pd.concat([regulators.changing, regulators.active]).drop_duplicates("regulator")
    tested = found.table.dropna(subset="p_value").drop_duplicates("gene")
    clusters, edges = tested.set_index("gene")["cluster"], regulators.edges
    edges = edges[
        (edges["probability"] >= PROBABLE) & edges["regulator"].isin(factors["regulator"])
    ]
    edges = edges.assign(cluster=edges["target"].map(clusters).astype("Int64"))
    table = edges.groupby(["cluster", "regulator"]).size().rename("n_targets").reset_index()
    due = table["regulator"].map(edges["regulator"].value_counts()).astype(float)
    due *= table["cluster"].map(clusters.value_counts() / len(clusters)).astype(float)
    table = table[(table["n_targets"] >= _FEWEST_TARGETS) & (table["n_targets"] >= _ENRICHED * due)]
    table = table.sort_values(["cluster", "n_targets"], ascending=[True, False], kind="stable")
    table.insert(2, "symbol", table["regulator"].map(factors.set_index("regulator")["symbol"]))
    values = found.data.values[regulators.activities.columns].to_numpy()
    members = found.table.groupby("cluster").groups
    profiles = {number: centred(values[rows]).mean(axis=0) for number, rows in members.items()}
    table["correlation"] = [
        np.corrcoef(profiles[number], regulators.activities.loc[name])[0, 1]
        for number, name in zip(table["cluster"], table["regulator"], strict=True)
    ]
    named = table.groupby("cluster")["symbol"]
    told = "; ".join(f"cluster {number}, {', '.join(names[:2])}" for number, names in named)
    notes = [*found.notes, f"The regulators with most targets: in {told}."] if told else found.notes
    targets = edges.groupby(["cluster", "regulator"])["target"].agg(list).iloc[table.index].tolist()
    table = table.reset_index(drop=True)
    return replace(found, cluster_regulators=table, cluster_targets=targets, notes=notes)
