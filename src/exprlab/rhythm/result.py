"""The result of rhythm detection."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._prepare.courses import times_of
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab._stats.harmonic import trend_column
from exprlab._stats.options import Correction
from exprlab._stats.period import Period

Method: TypeAlias = Literal[
    "robust", "spectrum", "fisher", "fourier", "regression", "jtk", "lomb-scargle"
]

Q_LIMIT = 0.05
"""Genes below this q-value are called rhythmic."""

_SOURCES = {
    "given": "as given",
    "clock": "as ZT and CT times imply",
    "estimated": "estimated from the genes that fit best",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rhythms(Result):
    """Rhythmic genes.

    Attributes
    ----------
    table
        A row per gene, best first. Its index is the gene's row in ``data``.
    data
        The log2 values that were tested, with samples in order of time.
    period
        The period or range that was tested, with the scan if it was estimated. None if a
        spectral test searched all its frequencies.
    spectrum
        Genes × frequencies in the order of ``table``, for ``spectrum`` and ``fisher``.
    corrections
        The number of genes that each correction for many tests would call.
    noise
        The autocorrelation that the default test found, by groups of rising variability.
    """

    command = view = "rhythm"

    data: Expression
    table: pd.DataFrame
    method: Method
    period: Period | None
    trend: bool
    fdr: Correction
    corrections: dict[Correction, int]
    spectrum: pd.DataFrame | None = None
    noise: pd.DataFrame | None = None

    @property
    def rhythmic(self) -> pd.DataFrame:
        """The rows with q < 0.05, best first."""
        return self.table[self.table["q_value"] < Q_LIMIT]

    @property
    def shared_period(self) -> float | None:
        """The one period that was tested, if there was only one."""
        return None if self.period is None or self.period.is_range else self.period.low

    def fitted(self, times: Floats) -> Floats:
        """Return each row's wave at the given times, on its mean level and trend."""
        sampled = times_of(self.data)
        rest = self.data.matrix[self.table.index] - self._wave(sampled)
        seen = ~np.isnan(rest)
        count = np.where(seen.any(axis=1), seen.sum(axis=1), np.nan)[:, None]
        level = np.nansum(rest, axis=1, keepdims=True) / count
        curves: Floats = self._wave(times) + level
        if not self.trend:
            return curves
        x = trend_column(sampled)[:, 0]
        centre = (seen @ x)[:, None] / count
        offsets = seen * (x - centre)
        slope = np.nansum(offsets * rest, axis=1) / np.maximum((offsets**2).sum(axis=1), 1e-12)
        new_x = 2 * (times - sampled.min()) / np.ptp(sampled) - 1
        curves += slope[:, None] * (new_x - centre)
        return curves

    def _wave(self, times: Floats) -> Floats:
        amplitude, peak, period = self.table[["amplitude", "peak_time", "period"]].to_numpy().T
        phase = (times - peak[:, None]) / period[:, None]
        wave: Floats = amplitude[:, None] * np.cos(2 * np.pi * phase)
        return wave

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"rhythm": self.table}
        if self.spectrum is not None:
            tables["spectrum"] = self.spectrum
        if self.period is not None and self.period.scan is not None:
            tables["period_scan"] = self.period.scan.table()
        return tables

    def summary(self) -> dict[str, Any]:
        period = self.period
        return {
            "period": self.shared_period,
            "period_range": [period.low, period.high] if period and period.is_range else None,
            "period_source": period.source if period else None,
            "time_unit": self.data.time_unit,
            "n_genes": len(self.table),
            "n_tested": int((self.table["status"] == OK).sum()),
            "n_rhythmic": len(self.rhythmic),
            "n_rhythmic_by_correction": self.corrections,
        }

    def own_findings(self) -> list[str]:
        status, called = self.table["status"], self.rhythmic
        tested = int((status == OK).sum())
        if len(called):
            findings = [
                f"{len(called):,} of {tested:,} tested genes are rhythmic at q < {Q_LIMIT}. "
                f"Expect at most about {Q_LIMIT:.0%} of such calls to be false.",
                self._period_finding(),
                f"The strongest are {preview(list(dict.fromkeys(self.names(called)))[:8], 8)}.",
            ]
        else:
            findings = [f"None of the {tested:,} tested genes is rhythmic at q < {Q_LIMIT}."]
            findings.append(self._period_finding())
        if tested < len(status):
            reasons = status[status != OK].value_counts()
            listed = "; ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
            findings.append(f"{len(status) - tested:,} genes were not tested ({listed}).")
        return findings

    def names(self, rows: pd.DataFrame) -> list[str]:
        """Return names for people: each row's symbol, or else its identifier."""
        return list(self.data.gene_index.symbols[rows.index])

    def _period_finding(self) -> str:
        if self.period is None:
            return "Each gene was tested at the frequency that suits it best."
        text = self.period.describe(self.data.time_unit)
        if self.period.is_range:
            return f"Each gene was tested at its best period from {text}."
        if self.period.source == "estimated" and self.rhythmic.empty:
            return f"The period that fitted best, {text}, may therefore be chance."
        return f"The period is {text}, {_SOURCES[self.period.source]}."
