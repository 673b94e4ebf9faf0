"""Which sets of genes differ between groups.

The test is that of `_stats.gene_sets`, whatever the method for single genes. A gene with several
rows counts once, and a gap takes its gene's mean.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.genes import GeneSets
from exprlab._data.result import Result
from exprlab._prepare.gene_sets import Q_LIMIT, MatchedSets, distinct, match_sets
from exprlab._prepare.pipeline import Prepared
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab._stats.gene_sets import set_changes
from exprlab.differential.model import Model

_COMPARISONS_TOLD = 10
_CLEAR = 2.0
"""In standard errors. A gene leads its set if it moves this far, or further than the set does."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChangedSets(Result):
    """Gene sets that differ between groups.

    Attributes
    ----------
    table
        For each comparison in turn, a row per set, best first: ``set``, ``size``, ``direction``,
        ``p_value``, ``q_value``, ``log2_fold_change``, ``comparison``, ``status``, the leading
        ``genes``, and the set that it is ``represented_by``.
    sets
        Each set's tested genes, as ``sets.by_set()``.
    """

    command = "diff"

    table: pd.DataFrame
    sets: MatchedSets

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"gene_sets": self.table}

    def summary(self) -> dict[str, Any]:
        return {
            "n_sets_tested": self.table.dropna(subset="p_value")["set"].nunique(),
            "n_sets_enriched": self.table[self.table["q_value"] < Q_LIMIT]["set"].nunique(),
        }

    def own_findings(self) -> list[str]:
        parts = list(self.table.groupby("comparison", sort=False))
        return [_finding(str(name), part) for name, part in parts[:_COMPARISONS_TOLD]]


def _finding(name: str, part: pd.DataFrame) -> str:
    called, leaders = (part["q_value"] < Q_LIMIT).sum(), distinct(part)
    line = f"{name}: {called:,} of {part['p_value'].count():,} gene sets differ at q < {Q_LIMIT}"
    if called == 0:
        return f"{line}."
    merged = f", or {len(leaders):,} without overlaps" if len(leaders) < called else ""
    return f"{line}{merged}: {preview(leaders['set'] + ' (' + leaders['direction'] + ')', 3)}."


def changed_sets(
    ready: Prepared, model: Model, shifts: Floats, sets: GeneSets | Mapping[str, Sequence[str]]
) -> ChangedSets:
    """Test each set in each comparison. A gene with several rows counts by its brightest."""
    rows = np.flatnonzero(ready.usable)
    matched = match_sets(sets, ready.data, rows[np.argsort(-ready.levels[rows], kind="stable")])
    values, members = ready.data.matrix[matched.rows], matched.members
    owners, genes = matched.entries()
    parts = []
    zeros = shifts[matched.rows].T
    for name, contrast, zero in zip(model.comparisons, model.contrasts, zeros, strict=True):
        found = set_changes(values, model.matrix, contrast, members, model.subjects, zero)
        signs = np.where(found.change > 0, 1, -1)
        signal = found.z[genes] * signs[owners]
        typical = np.bincount(owners, signal) / np.bincount(owners)
        columns = {
            "direction": np.where(np.isnan(found.change), "", np.where(signs > 0, "up", "down")),
            "p_value": found.p_value,
            "log2_fold_change": found.change,
            "comparison": name,
        }
        leading = signal > np.minimum(typical, _CLEAR)[owners]
        parts.append(matched.table(columns, signal, leading, signs).assign(comparison=name))
    return ChangedSets(
        table=pd.concat(parts, ignore_index=True),
        sets=matched,
        provenance=matched.provenance,
    )
