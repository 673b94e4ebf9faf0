"""Join genes to their promoters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import preview
from exprlab.motif.cohort import Cohort
from exprlab.motif.promoters import Promoters, PromotersLike, as_promoters, usable


@dataclass(frozen=True, eq=False)
class Joined:
    """Every usable promoter, named as the genes spell it where they have it."""

    names: pd.Index
    cohort: Cohort
    provenance: Provenance

    def locate(self, genes: Iterable[str], *, source: str, minimum: int) -> tuple[Ints, Ints, str]:
        """Return positions among the genes and among the promoters, and a sentence about them."""
        match = GeneIndex(self.names).find(
            genes, sources=(source, "the promoters"), minimum=minimum
        )
        missing = f" Without a promoter: {preview(match.missing, 4)}." if match.missing else ""
        return match.left, match.right, match.step + missing


def join(
    genes: Sequence[str], promoters: PromotersLike, *, length: int | None, source: str, minimum: int
) -> Joined:
    """Match by name, and refuse too small an overlap before any heavy work."""
    given = usable(_best_named(as_promoters(promoters), genes), length)
    names = np.array(list(given.sequences), dtype=object)
    match = GeneIndex(names).find(genes, sources=(source, "the promoters"), minimum=minimum)
    provenance = given.provenance
    if len(match.left) < 0.5 * min(len(genes), len(names)):
        spare = np.delete(names, match.right)
        warning = (
            f"Only {match.step} Left over in {source}: {preview(match.missing, 4)}. Among the "
            f"promoters: {preview(spare, 4)}. Check that both use one kind of identifier."
        )
        provenance = provenance.add(warnings=[warning])
    names[match.right] = np.asarray(genes, dtype=object)[match.left]
    return Joined(pd.Index(names, name="gene"), Cohort.of(given.sequences.values()), provenance)


def _best_named(promoters: Promoters, genes: Sequence[str]) -> Promoters:
    def overlap(names: Iterable[str]) -> int:
        return len(GeneIndex(names).find(genes, sources=("", ""), minimum=0).left)

    best, most = promoters, overlap(promoters.sequences)
    for kind, aliases in promoters.aliases.items():
        renamed: dict[str, str] = {}
        for name, text in promoters.sequences.items():
            renamed.setdefault(aliases.get(name, name), text)
        if (shared := overlap(renamed)) > most:
            step = f"Promoters were named by their {kind}, which matches the most genes."
            best, most = Promoters(renamed, promoters.provenance.add(steps=[step])), shared
    return best
