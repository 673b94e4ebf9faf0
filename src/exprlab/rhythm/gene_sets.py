"""Which sets of genes cycle together, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from exprlab._data.design import model_columns
from exprlab._data.genes import GeneSets
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._prepare.courses import times_of
from exprlab._prepare.gene_sets import MatchedSets, distinct, match_sets
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import preview
from exprlab._stats.gene_sets import correlated_tail, over_representation, set_waves
from exprlab._stats.harmonic import peak_time, trend_column, waves
from exprlab._stats.projection import centred, orthonormal, outside
from exprlab.rhythm.result import Q_LIMIT, Rhythms

_PERIOD_QUANTILES = np.linspace(0.1, 0.9, 5)
"""Where genes have periods of their own, the middle of each fifth of them is tried for a set."""
_WINDOWS, _WIDTH = 8, 0.25
"""Quarters of the cycle that overlap by half, so that any eighth lies wholly within one."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PeakingSets(Result):
    """Gene sets by peak time: ``table`` has a row per set, best first.

    Times are shares of the cycle if genes have periods of their own; ``cycle`` is then 1.
    """

    command = "run"

    table: pd.DataFrame
    sets: MatchedSets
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
        best = distinct(self.table).head(3)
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

    Those tests take genes to be independent, so a set must also stand out from the noise that its
    genes share: for a quarter, its mean profile must be a wave, and for the whole cycle, correlated
    genes count as fewer. The larger p-value is reported.

    Examples
    --------
    >>> import exprlab
    >>> simulated = exprlab.simulate.rhythm_data(n_genes=500)
    >>> morning = simulated.truth.query("peak_time < 6")["gene"].tolist()
    >>> rhythms = exprlab.rhythm.detect(simulated.data, period=24)
    >>> enrich(rhythms, {"morning": morning}).enriched["set"].tolist()
    ['morning']
    """
    tested = rhythms.table[rhythms.table["status"] == OK]
    matched = match_sets(sets, rhythms.data, tested.index.to_numpy())
    genes, members = tested.loc[matched.rows], matched.members
    phase = (genes["peak_time"] / genes["period"]).where(genes["q_value"] < Q_LIMIT).to_numpy()
    starts = np.arange(_WINDOWS) / _WINDOWS
    windows = np.vstack([~np.isnan(phase), (phase - starts[:, None]) % 1 < _WIDTH])
    observed, expected, tails = over_representation(members, windows)
    p_values = np.minimum(tails * len(windows), 1)
    if windows.any():
        periods = np.unique(np.quantile(genes["period"][windows[0]], _PERIOD_QUANTILES))
        p_values = np.maximum(p_values, _between_samples(rhythms, matched, periods, windows[0]))

    # Where the test between samples makes windows equal, the most enriched is named.
    best = np.lexsort((tails, p_values))[:, 0]
    owners, entries = matched.entries()
    inside, each = windows[best[owners], entries], np.arange(len(best))
    angles = 2 * np.pi * phase[entries]
    sine, cosine = (
        np.bincount(owners, np.where(inside, f(angles), 0)).astype(float) for f in (np.sin, np.cos)
    )
    cycle, start = rhythms.shared_period or 1.0, np.maximum(best - 1, 0) / _WINDOWS
    columns = {
        "p_value": p_values[each, best],
        "peak_time": np.where(observed[each, best] > 0, peak_time(sine, cosine, cycle), np.nan),
        "window_start": start * cycle,
        "window_end": (start + np.where(best, _WIDTH, 1)) * cycle,
        "observed": observed[each, best],
        "expected": expected[each, best],
    }
    return PeakingSets(
        provenance=rhythms.provenance.merge(matched.provenance),
        data=rhythms.data,
        table=matched.table(columns, inside * 1.0, inside, np.zeros_like(best)),
        sets=matched,
        cycle=cycle,
    )


def _between_samples(
    rhythms: Rhythms, matched: MatchedSets, periods: Floats, rhythmic: Bools
) -> Floats:
    """Return sets × windows of p-values that allow for the noise that a set's genes share."""
    data, members = rhythms.data, matched.members
    times, values = times_of(data), data.matrix[matched.rows]
    is_label = {column.name: column.is_label for column in rhythms.provenance.design}
    terms = [model_columns(data.samples[name], is_label=is_label[name]) for name in rhythms.terms]
    trend = [trend_column(times)] if rhythms.trend else []
    design = orthonormal(np.hstack([np.ones((len(times), 1)), *trend, *terms]))
    together = set_waves(values, times, periods, design, members)
    # Genes that peak at all times cancel in the mean, so they are counted as fewer instead.
    residuals = centred(values) @ outside(np.hstack([design, waves(times, np.median(periods))]))
    apart = np.minimum(correlated_tails(members, rhythmic, residuals) * (_WINDOWS + 1), 1)
    return np.column_stack([apart, *[together] * _WINDOWS])


def correlated_tails(members: csr_array, marked: Bools, residuals: Floats) -> Floats:
    """Return each set's chance of so many marked genes, if correlated genes count as fewer."""
    tails, rate = np.ones(members.shape[0]), float(marked.mean())
    for place in np.flatnonzero(members @ marked.astype(float) > rate * members.sum(axis=1)):
        rows = members.indices[members.indptr[place] : members.indptr[place + 1]]
        tails[place] = correlated_tail(int(marked[rows].sum()), rate, residuals[rows])
    return tails
