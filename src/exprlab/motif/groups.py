"""Motifs of groups of genes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Bools
from exprlab._runtime.errors import InputError, preview
from exprlab.motif.discovery import MIN_GENES, discover_in_sets
from exprlab.motif.enrichment import SET_SIZES, Ranking
from exprlab.motif.matching import Joined, join
from exprlab.motif.matrix import KnownLike, KnownMotifs, as_known
from exprlab.motif.promoters import PromotersLike
from exprlab.motif.result import Motifs
from exprlab.motif.table import MAX_CLUSTERS, logged
from exprlab.motif.tabulation import Scored, score

SMALLEST_GROUP = 3
_FEWEST_OTHERS = 20


def enrich(
    groups: pd.Series,
    promoters: PromotersLike,
    /,
    *,
    data: ExpressionLike | None = None,
    background: Iterable[str] | None = None,
    known: KnownLike = None,
    length: int | None = None,
) -> Motifs:
    """Find the motifs of each group of genes, against all the other genes.

    Each group is compared with promoters of like length and GC share, and the prior counts every
    candidate in every group. Nothing is random. STREME and HOMER answer the same question.

    Parameters
    ----------
    groups
        A label by gene. A gene whose label is missing is in no group. Categories keep their order.
    promoters
        Upstream DNA by gene.
    data
        A table, for each motif's activity in its samples.
    background
        The genes to compare with, such as all that were tested. By default they are the table's
        expressed genes, or all promoters if there is no table or it covers under half of them.
    known
        Matrices that join the candidates and give the motifs their names.
    length
        Use only this many bases next to each gene.

    Examples
    --------
    >>> from exprlab.simulate.motifs import planted_promoters
    >>> promoters, sites = planted_promoters({"TGACTCA": 30}, n_genes=300, length=200)
    >>> genes = sites.index[sites["TGACTCA"] > 0]
    >>> enrich(pd.Series("induced", genes), promoters).table["consensus"][0]
    'TGACTCA'
    """
    if not isinstance(groups, pd.Series):
        raise InputError(f"Expected a Series of labels by gene, not {type(groups).__name__}.")
    collection = as_known(known)
    labels = groups.set_axis(groups.index.astype(str)).dropna().astype("category")
    members = labels.rename("group").rename_axis("gene").reset_index().drop_duplicates()
    if members["gene"].duplicated().any():
        repeated = preview(members["gene"][members["gene"].duplicated()])
        raise InputError(
            f"These genes are in more than one group: {repeated}. Give each one label."
        )
    table = None if data is None else logged(as_expression(data))
    genes, source = (table.values, "the table") if table else (labels, "the list")
    names = list(genes.index.unique())
    joined = join(names, promoters, length=length, source=source, minimum=SMALLEST_GROUP)
    step = joined.locate(members["gene"], source="the list", minimum=SMALLEST_GROUP)[2]
    joined = replace(joined, provenance=joined.provenance.add(steps=[step]))
    return enrich_joined(members.set_index("gene"), joined, table, collection, background)


def enrich_joined(
    members: pd.DataFrame,
    joined: Joined,
    table: Expression | None,
    known: KnownMotifs,
    background: Iterable[str] | None = None,
) -> Motifs:
    """Test each ``group`` of ``members`` whole and, given a ``merit``, its best genes too."""
    left, right, _ = joined.locate(members.index, source="the list", minimum=SMALLEST_GROUP)
    members = members.iloc[left].set_axis(right).sort_index()
    members["group"] = members["group"].cat.remove_unused_categories().cat.rename_categories(str)
    universe, compared = _universe(joined, table, background)
    universe[right] = True
    rankings, warnings = _rankings(members, universe)
    cohort = joined.cohort
    found = discover_in_sets(cohort.take(universe), rankings, known, longest=cohort.dna.longest)
    labels = members["group"].astype(object).reindex(range(len(universe))).rename("group")
    homes = [motif.enriched.ranking.label for motif in found.motifs if motif.enriched]
    inside = labels.to_numpy() == np.array(homes, dtype=object)[:, None]
    scored = score(joined, found, known, list(np.where(universe, inside, np.nan)))
    enrichment = _enrichment(scored, labels.to_numpy(), [r.label for r in rankings], universe)
    own = scored.table.merge(enrichment, left_on=["motif", "gene_set"], right_on=["motif", "group"])
    fields = scored.fields({"effect": own["log2_enrichment"].to_numpy(dtype=float)}, table)
    fields["table"] = fields["table"].drop(columns=["regression_probability", "set_probability"])
    provenance = (table.provenance if table else Provenance()).merge(
        joined.provenance, known.provenance
    )
    return Motifs(
        **fields,
        targets=scored.targets(inside.T.astype(float), labels),
        groups=pd.DataFrame({"gene": joined.names[members.index], "group": members["group"].array}),
        enrichment=enrichment[enrichment["motif"].isin(fields["scores"].columns)],
        subject=rankings[0].label if len(rankings) == 1 else f"the {len(rankings)} groups",
        n_genes=int(universe.sum()),
        data=table,
        provenance=provenance.add(steps=[compared], warnings=warnings),
    )


def _universe(
    joined: Joined, table: Expression | None, background: Iterable[str] | None
) -> tuple[Bools, str]:
    if background is not None:
        universe = np.zeros(len(joined.names), dtype=bool)
        universe[joined.locate(background, source="the background", minimum=MIN_GENES)[1]] = True
        return universe, "Each group was compared with the other genes of the background."
    if table is None or joined.names.isin(table.values.index).mean() < 0.5:
        return np.ones(len(joined.names), bool), "Each group was compared with all other promoters."
    expressed = joined.names.isin(table.values.dropna(how="all").index)
    return expressed, "Each group was compared with the other expressed genes of the table."


def _rankings(members: pd.DataFrame, universe: Bools) -> tuple[list[Ranking], list[str]]:
    places, rankings, small = np.cumsum(universe) - 1, [], []
    if (count := members["group"].nunique()) > MAX_CLUSTERS:
        raise InputError(
            f"There are {count:,} groups, and the limit is {MAX_CLUSTERS}. Merge some."
        )
    for label, group in members.groupby("group", observed=True):
        if universe.sum() - len(group) < _FEWEST_OTHERS:
            raise InputError(
                f"{len(group):,} of the {universe.sum():,} genes are in {label}, which leaves too "
                "few to compare with. Give the whole table and the promoters of all genes."
            )
        if len(group) < SMALLEST_GROUP:
            small.append(label)
            continue
        sizes = [len(group)]
        if "merit" in group:
            group = group.sort_values("merit", ascending=False, kind="stable")
            sizes[:0] = [size for size in SET_SIZES[1:] if size <= len(group) / 2]
        rankings.append(Ranking(label, places[group.index], sizes))
    if not rankings:
        raise InputError(f"No group has {SMALLEST_GROUP} genes with a promoter. Merge the groups.")
    warning = f"Groups of under {SMALLEST_GROUP} genes were not tested: {preview(small)}."
    return rankings, [warning] if small else []


def _enrichment(
    scored: Scored, labels: np.ndarray, groups: list[str], universe: Bools
) -> pd.DataFrame:
    parts: list[dict[str, Any]] = []
    for group in groups:
        inside = labels == group
        outside = universe & ~inside
        # Half a site keeps the ratio finite for a motif that one side lacks.
        means = [(scored.scores[side].sum(axis=0) + 0.5) / side.sum() for side in (inside, outside)]
        parts.append(
            {
                "motif": scored.table["motif"],
                "group": group,
                "n_genes": inside.sum(),
                "share": (scored.counts[inside] > 0).mean(axis=0),
                "share_elsewhere": (scored.counts[outside] > 0).mean(axis=0),
                "log2_enrichment": np.log2(means[0] / means[1]),
            }
        )
    return pd.concat(map(pd.DataFrame, parts)).sort_index(kind="stable").reset_index(drop=True)
