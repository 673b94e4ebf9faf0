"""The result of rhythm detection."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import OK, describe_status
from exprlab._prepare.courses import times_of
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab._stats.harmonic import trend_column
from exprlab._stats.options import Correction
from exprlab._stats.pattern import Pattern
from exprlab._stats.period import Period
from exprlab.rhythm.options import Method

Q_LIMIT = 0.05
"""Genes below this q-value are called rhythmic."""

_SOURCES = {
    "given": "as given",
    "clock": "as ZT and CT times imply",
    "estimated": "estimated from the genes that fit best",
}
_PATTERNS = {
    "response": "Genes change over time but are not seen to repeat, so this counts as a response.",
    "none": "No gene clearly changes over time.",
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
        spectral test searched all its frequencies, or if none could be estimated.
    pattern
        ``rhythm`` if some genes are rhythmic; ``response`` if genes change over time but are not
        seen to repeat; otherwise ``none``.
    repeated
        Whether the rhythms were seen to repeat, which takes one and a half cycles.
    n_one_off
        The genes that passed the test of a wave but do not repeat. Their q-value is set to 1.
    untested
        Why no period could be estimated, if so. No gene has a p-value then.
    too_small
        Whether nothing was called in a design too small to call a lone rhythm.
    terms
        The columns of the sample sheet that were allowed for.
    spectrum
        Genes × frequencies in the order of ``table``, for ``spectrum`` and ``fisher``.
    corrections
        The number of genes that each correction for many tests would call.
    noise
        The autocorrelation that the default test found, by groups of rising variability.
    gene_sets
        The tests of gene sets, if any were given, as `enrich` returns them.
    """

    command = "rhythm"

    data: Expression
    table: pd.DataFrame
    method: Method
    period: Period | None
    trend: bool
    fdr: Correction
    terms: list[str]
    corrections: dict[Correction, int]
    pattern: Pattern
    repeated: bool
    n_one_off: int = 0
    untested: str | None = None
    too_small: bool = False
    spectrum: pd.DataFrame | None = None
    noise: pd.DataFrame | None = None
    gene_sets: Result | None = None

    @property
    def rhythmic(self) -> pd.DataFrame:
        """The rows with q < 0.05, best first."""
        return self.table[self.table["q_value"] < Q_LIMIT]

    @property
    def shared_period(self) -> float | None:
        """The one period that was tested, if there was only one."""
        return None if self.period is None or self.period.is_range else self.period.low

    @property
    def period_interval(self) -> tuple[float, float] | None:
        """The 95% interval of a shared period that was estimated from rhythmic genes."""
        scan = self.period.scan if self.period and self.pattern == "rhythm" else None
        return scan.interval if scan else None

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
        return tables | (self.gene_sets.tables() if self.gene_sets else {})

    def summary(self) -> dict[str, Any]:
        period = self.period
        return {
            "pattern": self.pattern,
            "repeated": self.repeated,
            "too_small": self.too_small,
            "period": self.shared_period,
            "period_range": [period.low, period.high] if period and period.is_range else None,
            "period_interval": list(interval) if (interval := self.period_interval) else None,
            "period_source": period.source if period else None,
            "time_unit": self.data.time_unit,
            "n_genes": len(self.table),
            "n_tested": int((self.table["status"] == OK).sum()),
            "n_rhythmic": len(self.rhythmic),
            "n_rhythmic_by_correction": self.corrections,
        } | (self.gene_sets.summary() if self.gene_sets else {})

    def own_findings(self) -> list[str]:
        status, called = self.table["status"], self.rhythmic
        tested = int((status == OK).sum())
        if self.untested:
            return [_PATTERNS[self.pattern], f"No gene was tested for a rhythm. {self.untested}"]
        if len(called):
            findings = [
                f"{len(called):,} of {tested:,} tested genes are rhythmic at q < {Q_LIMIT}. "
                f"Expect at most about {Q_LIMIT:.0%} of such calls to be false.",
                self._period_finding(),
                f"The strongest are {preview(list(dict.fromkeys(self.names(called)))[:8], 8)}.",
            ]
            if not self.repeated:
                findings.append(
                    "Repetition was not seen: the times follow under one and a half cycles, in "
                    "which a rhythm cannot be told from a single rise and fall."
                )
        else:
            findings = [f"None of the {tested:,} tested genes is rhythmic at q < {Q_LIMIT}."]
            if self.too_small:
                findings = [
                    f"This design is too small for the test: with {len(self.data.samples)} samples "
                    f"of {tested:,} genes, even a clear rhythm can go uncalled, and none was "
                    "called. That is no evidence that rhythms are absent."
                ]
            if self.pattern == "response":
                findings.insert(0, _PATTERNS["response"])
            findings.append(self._period_finding())
        if self.n_one_off:
            findings.append(
                f"{self.n_one_off:,} genes fit a wave better than a flat line, but were not "
                "called, since they do not repeat."
            )
        findings += self.gene_sets.own_findings() if self.gene_sets else []
        if tested < len(status):
            findings.append(f"Not tested: {describe_status(status)}.")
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
        if interval := self.period_interval:
            text += " (95% interval {:.4g} to {:.4g})".format(*interval)
        return f"The period is {text}, {_SOURCES[self.period.source]}."
