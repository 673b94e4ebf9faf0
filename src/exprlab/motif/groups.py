"""Motifs of groups of genes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike
from exprlab._data.provenance import Provenance
from exprlab._prepare.pipeline import Prepared
from exprlab._runtime.arrays import Bools
from exprlab._runtime.errors import InputError, preview
from exprlab._runtime.options import documented_by
from exprlab._sequence.matrix import KnownLike, as_known
from exprlab._sequence.promoters import PromotersLike
from exprlab.motif.discovery import MIN_GENES, discover_in_sets
from exprlab.motif.enrichment import SET_SIZES, Ranking
from exprlab.motif.matching import Matched, match_promoters
from exprlab.motif.options import MAX_GROUPS, EnrichOptions, SearchOptions
from exprlab.motif.result import Motifs
from exprlab.motif.table import logged
from exprlab.motif.tabulation import Scored, score
from exprlab.normalize.options import Between

SMALLEST_GROUP = 3
"""A convention: a word that only one or two promoters hold is no evidence of a shared motif."""
_FEWEST_OTHERS = 20
"""A convention: fewer genes outside a group say too little about how common a motif is."""


@documented_by(EnrichOptions)
def enrich(
    groups: pd.Series,
    promoters: PromotersLike,
    /,
    *,
    data: ExpressionLike | None = None,
    background: Iterable[str] | None = None,
    known: KnownLike = None,
    length: int | None = None,
    between: Between | None = None,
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

    Examples
    --------
    >>> from exprlab.simulate.motifs import planted_promoters
    >>> promoters, sites = planted_promoters({"TGACTCA": 30}, n_genes=300, length=200)
    >>> genes = sites.index[sites["TGACTCA"] > 0]
    >>> enrich(pd.Series("induced", genes), promoters).table["consensus"][0]
    'TGACTCA'
    """
    options = EnrichOptions.of(locals())
    if not isinstance(groups, pd.Series):
        raise InputError(f"Expected a Series of labels by gene, not {type(groups).__name__}.")
    labels = groups.set_axis(groups.index.astype(str)).dropna().astype("category")
    logs = None if data is None else logged(data, between)
    genes = logs.data.genes if logs else pd.DataFrame(index=labels.index.unique())
    source = "the table" if logs else "the list"
    matched = match_promoters(
        genes, promoters, length=length, source=source, minimum=SMALLEST_GROUP
    )
    match = matched.locate(labels.index, source="the list", minimum=SMALLEST_GROUP)
    pairs = pd.DataFrame({"place": match.right, "group": labels.array[match.left]})
    if len(both := labels.index[labels.astype(str).groupby(level=0).transform("nunique") > 1]):
        raise InputError(
            f"Genes are in more than one group: {preview(both.unique())}. Give each one label."
        )
    # Probes of one gene that fall into different groups say nothing about its promoter.
    members = pairs.drop_duplicates().drop_duplicates("place", keep=False).set_index("place")
    matched = replace(matched, provenance=matched.provenance.add(steps=[match.step]))
    return enrich_matched(members, matched, logs, options, background)


def enrich_matched(
    members: pd.DataFrame,
    matched: Matched,
    logs: Prepared | None,
    options: SearchOptions,
    background: Iterable[str] | None = None,
) -> Motifs:
    """Test each ``group`` of promoters (by place) whole and, given a ``merit``, its best ones."""
    known, members = as_known(options.known), members.sort_index()
    members["group"] = members["group"].cat.remove_unused_categories().cat.rename_categories(str)
    universe, compared = _universe(matched, logs, background)
    universe[members.index] = True
    rankings, warnings = _rankings(members, universe)
    longest = matched.promoters.dna.longest
    found = discover_in_sets(matched.promoters.take(universe), rankings, known, longest=longest)
    labels = members["group"].astype(object).reindex(range(len(universe))).rename("group")
    homes = [motif.enriched.ranking.label for motif in found.motifs if motif.enriched]
    inside = labels.to_numpy() == np.array(homes, dtype=object)[:, None]
    scored = score(matched, found, known, list(np.where(universe, inside, np.nan)))
    enrichment = _enrichment(scored, labels.to_numpy(), [r.label for r in rankings], universe)
    own = scored.table.merge(enrichment, left_on=["motif", "gene_set"], right_on=["motif", "group"])
    fields = scored.fields({"effect": own["log2_enrichment"].to_numpy(dtype=float)}, logs)
    fields["table"] = fields["table"].drop(columns=["regression_probability", "set_probability"])
    record = logs.data.provenance if logs else Provenance()
    record = record.merge(matched.provenance, known.provenance)
    grouped = pd.DataFrame({"gene": matched.names[members.index], "group": members["group"].array})
    steps = [f"Each group was compared with {compared}."]
    return Motifs(
        **fields,
        targets=scored.targets(inside.T.astype(float), labels),
        groups=matched.index.with_symbols(grouped),
        enrichment=enrichment[enrichment["motif"].isin(fields["scores"].columns)],
        subject=rankings[0].label if len(rankings) == 1 else f"the {len(rankings)} groups",
        n_genes=int(universe.sum()),
        provenance=record.add(steps=steps, warnings=warnings).with_options(options),
    )


def _universe(
    matched: Matched, logs: Prepared | None, background: Iterable[str] | None
) -> tuple[Bools, str]:
    """Return the promoters that groups are compared with, and what to call them."""
    places = np.arange(len(matched.names))
    if background is not None:
        listed = matched.locate(background, source="the background", minimum=MIN_GENES).right
        return np.isin(places, listed), "the other genes of the background"
    if logs is not None:
        expressed = logs.data.values.notna().any(axis="columns").to_frame()
        shares = matched.by_promoter(expressed).to_numpy(dtype=float)[:, 0]
        if np.isfinite(shares).mean() >= 0.5:
            return shares > 0, "the other expressed genes of the table"
    return places >= 0, "all other promoters"


def _rankings(members: pd.DataFrame, universe: Bools) -> tuple[list[Ranking], list[str]]:
    places, rankings, small = np.cumsum(universe) - 1, [], []
    if (count := members["group"].nunique()) > MAX_GROUPS:
        raise InputError(f"There are {count:,} groups, and the limit is {MAX_GROUPS}. Merge some.")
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
        rankings.append(Ranking(str(label), places[group.index], sizes))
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
