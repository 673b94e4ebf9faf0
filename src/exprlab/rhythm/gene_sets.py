"""Which sets of genes cycle together, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from exprlab._data.genes import GeneIndex, GeneSets
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, preview
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import peak_time
from exprlab.rhythm.result import Q_LIMIT, Rhythms

MIN_SIZE = 5
_WINDOWS, _WIDTH = 8, 0.25
"""Quarters of the cycle that overlap by half, so that any eighth lies wholly within one."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PeakingSets(Result):
    """Gene sets by peak time: ``table`` has a row per set, best first.

    Times are shares of the cycle if genes have periods of their own; ``cycle`` is then 1.
    """

    command = "run"

    table: pd.DataFrame
    cycle: float

    @property
    def enriched(self) -> pd.DataFrame:
        """The rows with q < 0.05."""
        return self.table[self.table["q_value"] < Q_LIMIT]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"gene_sets": self.table}

    def summary(self) -> dict[str, Any]:
        return {
            "n_sets_tested": int(self.table["p_value"].count()),
            "n_sets_enriched": len(self.enriched),
        }

    def own_findings(self) -> list[str]:
        best = self.enriched.head(3)
        named = [
            f"{name} (peak at {peak:.3g})"
            for name, peak in zip(best["set"], best["peak_time"], strict=True)
        ]
        counted = f"{len(self.enriched):,} of {self.table['p_value'].count():,} gene sets"
        leaders = f", led by {preview(named)}" if named else ""
        return [f"{counted} hold more rhythmic genes than chance would give{leaders}."]


def enrich(rhythms: Rhythms, sets: GeneSets | Mapping[str, Sequence[str]]) -> PeakingSets:
    """Test whether each set holds more rhythmic genes, peaking together, than chance would give.

    The comparison is with the tested genes, by hypergeometric tests: one over the whole cycle
    and eight over overlapping quarters of it. The best p-value is multiplied by nine. Sets may
    name identifiers or annotated symbols; a gene with several rows counts once, by its best.
    Genes are taken to be independent, as in R's ``phyper`` and other over-representation tests.

    Examples
    --------
    >>> import exprlab
    >>> simulated = exprlab.simulate.rhythm_data(n_genes=500)
    >>> morning = simulated.truth.query("peak_time < 6")["gene"].tolist()
    >>> rhythms = exprlab.rhythm.detect(simulated.data, period=24)
    >>> enrich(rhythms, {"morning": morning}).enriched["set"].tolist()
    ['morning']
    """
    sets = sets if isinstance(sets, GeneSets) else GeneSets(sets)
    listed = sorted({gene for genes in sets.members.values() for gene in genes})
    tested = rhythms.table[rhythms.table["status"] == OK]
    match = GeneIndex(tested["gene"], rhythms.data.genes.iloc[tested.index]).find(
        listed, sources=("the gene sets", "the tested genes"), minimum=MIN_SIZE
    )
    # A gene counts once, by its best row, under the kind of name that the sets use most.
    found_as, names = np.array(listed)[match.left], tested["gene"]
    if 2 * len(GeneIndex(names).find(listed, sources=("", ""), minimum=0).left) < len(found_as):
        names = rhythms.data.gene_index.symbols[tested.index]
    genes = tested.set_axis(names.to_numpy())[~names.duplicated().to_numpy()]
    row_of = dict(zip(found_as.tolist(), pd.factorize(names)[0][match.right].tolist(), strict=True))
    phase = (genes["peak_time"] / genes["period"]).where(genes["q_value"] < Q_LIMIT).to_numpy()
    starts = np.arange(_WINDOWS) / _WINDOWS
    windows = np.vstack([~np.isnan(phase), (phase - starts[:, None]) % 1 < _WIDTH])

    cycle = rhythms.shared_period or 1.0
    records = []
    for name, members in sets.members.items():
        rows = np.unique([row_of[gene] for gene in members if gene in row_of]).astype(np.int64)
        found = (
            _best_window(rows, windows, phase, genes.index, cycle) if len(rows) >= MIN_SIZE else {}
        )
        records.append(
            {"set": name, "size": len(rows), "status": OK if found else "too few genes"} | found
        )
    columns = (
        "set size p_value q_value peak_time window_start window_end observed expected status genes"
    )
    table = pd.DataFrame(records).reindex(columns=columns.split())
    if table["p_value"].isna().all():
        raise InputError(f"No gene set has {MIN_SIZE} or more of the tested genes. {match.step}")
    table["q_value"] = adjust(table["p_value"].to_numpy())
    return PeakingSets(
        provenance=rhythms.provenance.merge(sets.provenance).add(steps=[match.step]),
        data=rhythms.data,
        table=table.sort_values("p_value", kind="stable", ignore_index=True),
        cycle=cycle,
    )


def _best_window(
    rows: Ints, windows: Bools, phase: Floats, names: pd.Index, cycle: float
) -> dict[str, Any]:
    observed, totals = windows[:, rows].sum(axis=1), windows.sum(axis=1)
    tails = [
        _upper_tail(*counts, len(rows), len(phase)) for counts in zip(observed, totals, strict=True)
    ]
    best = int(np.argmin(tails))
    members = rows[windows[best, rows]]
    angles = 2 * np.pi * phase[members]
    start, width = ((best - 1) / _WINDOWS, _WIDTH) if best else (0, 1)
    return {
        "p_value": min(tails[best] * len(tails), 1.0),
        "peak_time": peak_time(np.sin(angles).sum(), np.cos(angles).sum(), cycle)
        if len(members)
        else np.nan,
        "window_start": start * cycle,
        "window_end": (start + width) * cycle,
        "observed": observed[best],
        "expected": totals[best] * len(rows) / len(phase),
        "genes": ",".join(names[members]),
    }


def _upper_tail(observed: int, marked: int, drawn: int, population: int) -> float:
    """Return the hypergeometric chance of drawing at least so many marked genes."""
    counts = np.arange(observed, min(marked, drawn) + 1)
    logs = _log_choose(marked, counts) + _log_choose(population - marked, drawn - counts)
    return float(np.exp(logs - _log_choose(population, np.array(drawn))).sum())


def _log_choose(n: int, k: Ints) -> Floats:
    logs: Floats = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return logs
