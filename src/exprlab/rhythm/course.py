"""What every rhythm test takes, and what it gives back."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks
from exprlab._stats.harmonic import trend_column
from exprlab._stats.period import Period, scan_periods
from exprlab._stats.timecourse import average_replicates

_BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Course:
    """The testable genes of one time course, on the log2 scale and in order of time.

    ``period`` is None when a spectral test searches all its frequencies. ``subjects`` numbers
    those that were followed over time.
    """

    values: Floats
    times: Floats
    period: Period | None
    covariates: Floats
    trend: bool
    subjects: Ints | None = None

    @property
    def periods(self) -> Floats:
        """The periods to fit."""
        assert self.period is not None
        return self.period.grid(self.times)

    def typical_period(self) -> float:
        """Return the period or, within a range, the one that most rhythmic genes have."""
        periods = self.periods
        if len(periods) == 1:
            return float(periods[0])
        return scan_periods(self.values, self.times, periods).best

    def by_time(self) -> Self:
        """Average the samples of each time."""
        times, which = np.unique(self.times, return_inverse=True)
        values = average_replicates(self.values, which)
        covariates = average_replicates(self.covariates.T, which).T
        return replace(self, values=values, times=times, covariates=covariates, subjects=None)

    @property
    def nuisance(self) -> Floats:
        """The design without waves: samples × terms."""
        trend = [trend_column(self.times)] if self.trend else []
        return np.column_stack([np.ones(len(self.times)), *trend, self.covariates])


@dataclass(frozen=True)
class Outcome:
    """A test's verdict on each gene of a `Course`.

    Attributes
    ----------
    p_value, period
        NaN where the test could not be made.
    score
        What the table is sorted by. None asks for the amplitude score.
    columns
        The test's own further columns.
    weights
        Prior weights for the false discovery rate.
    variance_inflation
        How much correlated noise widens the intervals, as a factor on the variance.
    coefficients
        Genes × (sine, cosine), if the test has estimates of its own.
    """

    p_value: Floats
    period: Floats
    score: Floats | None
    columns: dict[str, Floats] = field(default_factory=dict)
    weights: Floats | None = None
    variance_inflation: Floats | None = None
    coefficients: Floats | None = None
    spectrum: pd.DataFrame | None = None
    noise: pd.DataFrame | None = None
    steps: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def gene_blocks(values: Floats, *, width: int = 0) -> list[Floats]:
    """Cut genes into tasks, allowing for ``width`` more numbers per gene."""
    return [values[b] for b in blocks(len(values), _BLOCK_CELLS // (values.shape[1] + width))]


def log_score(p_values: Floats) -> Floats:
    """Return -log10 p, finite."""
    return 0.0 - np.log10(np.maximum(p_values, 1e-300))
