"""Fisher's exact g test on the periodogram."""

import math

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._stats.timecourse import average_replicates
from exprlab.rhythm.course import Course, Outcome
from exprlab.rhythm.grid import allowed_periods, g_statistic, require_grid, spectrum_table

_CERTAIN = 18.0
"""If this many ordinates are expected above g, p is within e⁻¹⁸ of 1, and its series cancels."""


def fisher_test(course: Course) -> Outcome:
    """Test complete series, as GeneCycle's ``fisher.g.test``. Replicates are averaged."""
    positions, step = require_grid(course.times, "fisher")
    n = int(positions.max()) + 1
    if len(np.unique(positions)) < n or n < 5:
        raise InputError(
            f"{flag('method')} fisher needs at least five evenly spaced times with none skipped. "
            "Use spectrum or robust."
        )
    series = average_replicates(course.values, positions)
    harmonics = np.arange(1, (n - 1) // 2 + 1)
    spectra = np.abs(np.fft.rfft(series - series.mean(axis=1, keepdims=True))[:, harmonics]) ** 2
    periods = n * step / harmonics
    allowed = allowed_periods(periods, course.period)
    g = g_statistic(spectra, allowed)
    return Outcome(
        fisher_p_value(g, len(harmonics), len(allowed)),
        periods[allowed[spectra[:, allowed].argmax(axis=1)]],
        score=g,
        columns={"g": g},
        spectrum=spectrum_table(spectra, 1 / periods),
    )


def fisher_p_value(g: Floats, n_ordinates: int, n_searched: int) -> Floats:
    """Return the chance that one of the searched ordinates of white noise holds a share over g.

    >>> fisher_p_value(np.array([0.75]), 2, 2).tolist()
    [0.5]
    """
    share = g.astype(np.longdouble)
    total = np.zeros_like(share)
    for j in range(1, min(n_searched, 100) + 1):
        term = float(math.comb(n_searched, j)) * np.maximum(1 - j * share, 0) ** (n_ordinates - 1)
        total += term if j % 2 else -term
    certain = n_searched * (1 - share) ** (n_ordinates - 1) > _CERTAIN
    return np.where(certain, 1, np.clip(total, 0, 1)).astype(float)
