"""Which sets of genes gain, lose or alter their rhythms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import bdtrc

from exprlab._data.genes import GeneSets
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._prepare.gene_sets import MatchedSets, distinct, match_sets
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import preview
from exprlab._stats.gene_sets import over_representation
from exprlab._stats.projection import outside, project_out, residuals
from exprlab.rhythm.changes import RhythmChanges
from exprlab.rhythm.conditions import Conditions
from exprlab.rhythm.gene_sets import correlated_tails
from exprlab.rhythm.result import Q_LIMIT

_KINDS = {kind: [kind] for kind in ("gain", "loss", "altered")}
_KINDS["any"] = list(_KINDS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChangingSets(Result):
    """Gene sets by change of rhythm: ``table`` has a row per set, condition and kind of change."""

    command = "rhythm"

    table: pd.DataFrame
    sets: MatchedSets

    @property
    def enriched(self) -> pd.DataFrame:
        """The rows with q < 0.05."""
        return self.table[self.table["q_value"] < Q_LIMIT]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"compare_gene_sets": self.table}

    def summary(self) -> dict[str, Any]:
        return {
            "n_sets_tested": self.table["set"][self.table["p_value"].notna()].nunique(),
            "n_sets_enriched": self.enriched["set"].nunique(),
        }

    def own_findings(self) -> list[str]:
        best = distinct(self.table).drop_duplicates("set").head(3)[["set", "change", "condition"]]
        named = [
            f"{name} ({kind.replace('any', 'changes')} in {at})"
            for name, kind, at in best.to_numpy()
        ]
        counted = "{n_sets_enriched:,} of {n_sets_tested:,} gene sets".format(**self.summary())
        leaders = f", led by {preview(named)}" if named else ""
        return [f"{counted} hold more changed rhythms than chance would give{leaders}."]


def changing_sets(
    changes: RhythmChanges, conditions: Conditions, sets: GeneSets | Mapping[str, Sequence[str]]
) -> ChangingSets:
    """Test whether each set holds more gains, losses or alterations than the tested genes do.

    The hypergeometric test takes genes to be independent, so a set must also stand out from the
    noise that its genes share, in one of two ways: the count holds when correlated genes count as
    fewer, or enough of its changes are beyond doubt however they are correlated.
    """
    tested = changes.table.index[changes.table["status"] == OK].unique()
    matched = match_sets(sets, changes.data, tested.to_numpy())
    members, (_, entries) = matched.members, matched.entries()
    design, values = conditions.design(changes.period.low), changes.data.matrix[matched.rows]
    noise = np.nan_to_num(residuals(values, project_out(design)))
    noise, parts, tables = noise @ outside(design), changes.by_comparison(), []
    for name, part in parts.items():
        p_values = part["p_value"].reindex(matched.rows).to_numpy()
        classes = part["change"].reindex(matched.rows)
        marked = np.array([classes.isin(counted) for counted in _KINDS.values()])
        observed, expected, tails = over_representation(members, marked)
        for k, kind in enumerate(_KINDS):
            fewer = correlated_tails(members, marked[k], noise)
            # The second test can err in two ways, so three in all are paid for.
            either = 3 * np.minimum(fewer, _certain_tails(members, marked[k], p_values))
            columns = {
                "condition": name,
                "change": kind,
                "p_value": np.clip(either, tails[:, k], 1),
                "observed": observed[:, k],
                "expected": expected[:, k],
            }
            inside, kinds = marked[k][entries], np.zeros(members.shape[0], dtype=np.int64)
            table = matched.table(
                columns, inside * 1.0, inside, kinds, n_tables=len(_KINDS) * len(parts)
            )
            tables.append(table.assign(condition=name, change=kind))
    return ChangingSets(
        provenance=changes.provenance.merge(matched.provenance),
        data=changes.data,
        sets=matched,
        table=pd.concat(tables).sort_values("p_value", kind="stable", ignore_index=True),
    )


def _certain_tails(members: csr_array, marked: Bools, p_values: Floats) -> Floats:
    """Return each set's p-value for holding many marked genes that have truly changed.

    For each count, it takes the larger of the chance of so many, and of the p-value that fewer have
    changed. That is Simes's test without the best genes, which holds for correlated genes.
    """
    tails, rate = np.ones(members.shape[0]), float(marked.mean())
    for place in np.flatnonzero(members @ marked.astype(float) > rate * members.sum(axis=1)):
        rows = members.indices[members.indptr[place] : members.indptr[place + 1]]
        ordered = np.sort(p_values[rows[marked[rows]]])
        for skipped, by_chance in enumerate(bdtrc(np.arange(len(ordered)), len(rows), rate)):
            rest = ordered[skipped:]
            simes = (len(rows) - skipped) * np.min(rest / np.arange(1, len(rest) + 1))
            tails[place] = min(tails[place], max(by_chance, simes))
            if simes >= by_chance:  # From here on, it only grows.
                break
    return tails
