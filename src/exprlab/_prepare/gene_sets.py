"""From named gene sets to a matrix over a table's genes, and back to a table of results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex, GeneSets
from exprlab._data.provenance import Provenance
from exprlab._data.status import OK
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._stats.fdr import adjust
from exprlab._stats.gene_sets import MIN_SIZE, representatives

Q_LIMIT = 0.05
"""The conventional false discovery rate."""


@dataclass(frozen=True, eq=False)
class MatchedSets:
    """Gene sets among the tested genes.

    Attributes
    ----------
    sizes
        The number of tested genes in every set, by name.
    rows, genes, symbols
        Each tested gene's row in the table, its name as the sets give it, and its symbol.
    members
        The sets with enough genes to be tested × genes.
    """

    sizes: pd.Series
    rows: Ints
    genes: pd.Index
    symbols: pd.Index
    members: csr_array
    provenance: Provenance

    def entries(self) -> tuple[Ints, Ints]:
        """Return the set and the gene of each entry of ``members``."""
        sets = np.repeat(np.arange(self.members.shape[0]), np.diff(self.members.indptr))
        return sets, self.members.indices.astype(np.int64)

    def by_set(self) -> dict[str, list[str]]:
        """Return the genes of each set that was tested."""
        genes = self.genes.to_numpy(dtype=object)[self.members.indices].tolist()
        spans = zip(
            self.sizes.index[self.sizes >= MIN_SIZE], pairwise(self.members.indptr), strict=True
        )
        return {name: genes[start:end] for name, (start, end) in spans}

    def table(
        self,
        columns: Mapping[str, object],
        signal: Floats,
        listed: Bools,
        kinds: Ints,
        *,
        n_tables: int = 1,
    ) -> pd.DataFrame:
        """Return a row for every set, best first, from ``columns`` for those that were tested.

        For each of the `entries`, ``signal`` is the gene's part in its set's result, and ``listed``
        says whether ``genes`` names it. Only sets of one kind can represent each other. The
        q-values pay for ``n_tables`` such tables.
        """
        names = self.sizes.index[self.sizes >= MIN_SIZE]
        table = pd.DataFrame(dict(columns), index=names)
        p_values = table["p_value"].to_numpy(dtype=float)
        q_values = np.minimum(adjust(p_values) * n_tables, 1)
        table.insert(list(table).index("p_value") + 1, "q_value", q_values)
        order = np.argsort(p_values, kind="stable")
        sets, genes = self.entries()
        parts = csr_array((signal, (sets, genes)), shape=self.members.shape)
        leaders = representatives(self.members, parts, order[q_values[order] < Q_LIMIT], kinds)
        strongest = np.lexsort((-signal[listed], sets[listed]))
        shown = self.genes.to_numpy(dtype=object)[genes[listed][strongest]].tolist()
        ends = np.searchsorted(sets[listed], np.arange(len(names) + 1)).tolist()
        table = table.assign(
            status=np.where(np.isnan(p_values), "too few samples", OK),
            genes=[",".join(shown[start:end]) for start, end in pairwise(ends)],
            represented_by=names[leaders].where(leaders >= 0),
        )
        table = table.reindex(self.sizes.index).fillna({"status": "too few genes"})
        table.insert(0, "size", self.sizes)
        return table.sort_values("p_value", kind="stable").rename_axis("set").reset_index()


def match_sets(
    sets: GeneSets | Mapping[str, Sequence[str]], data: Expression, rows: Ints
) -> MatchedSets:
    """Find the sets' genes among some rows of a table. A gene counts once, by its first row."""
    sets = sets if isinstance(sets, GeneSets) else GeneSets(sets)
    codes, listed = pd.factorize(np.array([*chain(*sets.members.values())], dtype=object))
    names = data.values.index[rows]
    match = GeneIndex(names, data.genes.iloc[rows]).find(
        listed, sources=("the gene sets", "the tested genes"), minimum=MIN_SIZE
    )
    # Genes go by the kind of name that the sets use most.
    if 2 * len(GeneIndex(names).find(listed, sources=("", ""), minimum=0).left) < len(match.left):
        names = pd.Index(data.gene_index.symbols.iloc[rows])
    place = np.full(len(listed), -1)
    place[match.left] = pd.factorize(names)[0][match.right]
    owners = np.repeat(np.arange(len(sets.members)), [*map(len, sets.members.values())])
    genes, first = place[codes], ~names.duplicated()
    pairs = owners[genes >= 0], genes[genes >= 0]
    members = csr_array((np.ones(len(pairs[0])), pairs), shape=(len(sets.members), first.sum()))
    members.data[:] = 1  # Two names in a set may be one gene.
    sizes = np.diff(members.indptr).astype(np.int64)
    if sizes.max() < MIN_SIZE:
        raise InputError(f"No gene set has {MIN_SIZE} or more of the tested genes. {match.step}")
    return MatchedSets(
        pd.Series(sizes, list(sets.members)),
        rows[first],
        names[first],
        pd.Index(data.gene_index.symbols.iloc[rows[first]]),
        members[np.flatnonzero(sizes >= MIN_SIZE)],
        sets.provenance.add(steps=[match.step]),
    )


def distinct(table: pd.DataFrame) -> pd.DataFrame:
    """Return the called sets that no better set represents."""
    return table[table["set"] == table["represented_by"]]
