"""Match genes to their promoters, by whichever names the two have in common."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from exprlab._data.genes import GeneIndex, Match
from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import preview
from exprlab._sequence.promoters import PromotersLike, as_promoters, usable
from exprlab.motif.promoter_set import PromoterSet


@dataclass(frozen=True, eq=False)
class Matched:
    """Every usable promoter, named as the genes spell it where they have it."""

    names: pd.Index
    index: GeneIndex
    promoters: PromoterSet
    provenance: Provenance

    def locate(self, genes: Iterable[str] | GeneIndex, *, source: str, minimum: int) -> Match:
        """Find the promoters of genes. Several probes may share one."""
        match = self.index.find(genes, sources=(source, "the promoters"), minimum=minimum)
        missing = f" Without a promoter: {preview(match.missing, 4)}." if match.missing else ""
        return replace(match, step=match.step + missing)

    def by_promoter(self, values: pd.DataFrame, match: Match | None = None) -> pd.DataFrame:
        """Return a row for each promoter: the mean of its genes' rows, or NaN without any."""
        match = match or self.locate(values.index, source="the table", minimum=0)
        return values.iloc[match.left].groupby(match.right).mean().reindex(range(len(self.names)))


def match_promoters(
    genes: pd.DataFrame, promoters: PromotersLike, *, length: int | None, source: str, minimum: int
) -> Matched:
    """Match the rows of an annotation, and refuse too small an overlap before any heavy work."""
    given, genes = as_promoters(promoters), genes.sort_index()
    wanted, sources = GeneIndex(genes.index, genes), (source, "the promoters")
    own = pd.Index(list(given.sequences))
    names = pd.DataFrame({"promoter": own, **given.aliases}, own, dtype=object)
    spellings = {kind: names[kind].fillna(names["promoter"]).drop_duplicates() for kind in names}

    def overlap(kind: str) -> int:
        return len(GeneIndex(spellings[kind]).find(wanted, sources=sources, minimum=0).left)

    kind = max(map(str, names), key=overlap) if given.aliases else "promoter"
    chosen, record = spellings[kind], given.provenance
    match = GeneIndex(chosen).find(wanted, sources=sources, minimum=minimum)
    if kind != "promoter":
        step = f"Promoters were named by their {kind}, which matches the most genes."
        record = record.add(steps=[step])
    if len(match.left) < 0.5 * min(len(genes), len(chosen)):
        warning = (
            f"Only {match.step} Left over in {source}: {preview(match.missing, 4)}. Among the "
            f"promoters: {preview(np.delete(chosen.to_numpy(), match.right), 4)}. Check that both "
            "use one kind of identifier."
        )
        record = record.add(warnings=[warning])
    # A promoter takes the name and annotation of its first gene, and answers to the others too.
    rows = pd.Series(genes.index[match.left], chosen.index[match.right])
    later = rows.index.duplicated()
    names["probe IDs"] = rows[later].groupby(level=0).agg("|".join)
    chosen = rows[~later].combine_first(chosen).drop_duplicates()
    renamed = {str(name): given.sequences[str(old)] for old, name in chosen.items()}
    given = usable(replace(given, sequences=renamed, provenance=record), length)
    kept = pd.Index(list(given.sequences), name="gene")
    names = names.loc[chosen.index].set_axis(pd.Index(chosen)).loc[kept]
    annotation = genes.reindex(kept).combine_first(names).loc[kept]
    packed = PromoterSet.of(given.sequences.values())
    return Matched(kept, GeneIndex(kept, annotation), packed, given.provenance)
