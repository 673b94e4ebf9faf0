"""Fisher's exact g test on the periodogram, and what other tests of spectra share with it."""

import math

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.period import Period
from exprlab._stats.timecourse import average_replicates, common_grid
from exprlab.rhythm.course import Course, Outcome

_CERTAIN = 18.0
"""If this many ordinates are expected above g, p is within e⁻¹⁸ of 1, and its series cancels."""


def require_grid(times: Floats, method: str) -> tuple[Ints, float]:
    """Return each sample's grid position and the step, or refuse uneven times."""
    grid = common_grid(times)
    if grid is None or grid[0].max() + 1 > 2 * len(np.unique(times)):
        listed = preview((f"{time:g}" for time in np.unique(times)), 10)
        raise InputError(
            f"{flag('method', method)} needs evenly spaced times, with at most half of them "
            f"skipped, but the times are {listed}. Use robust, regression, fourier or "
            "lomb-scargle."
        )
    return grid


def allowed_periods(available: Floats, period: Period | None) -> Ints:
    """Return the positions of the periods in the range or, if it holds none, of the nearest."""
    if period is None:
        return np.arange(len(available))
    inside = (available >= period.low * (1 - 1e-9)) & (available <= period.high * (1 + 1e-9))
    centre = (1 / period.low + 1 / period.high) / 2
    nearest = np.abs(1 / available - centre).argmin()
    return np.flatnonzero(inside) if inside.any() else np.array([nearest])


def g_statistic(spectra: Floats, allowed: Ints) -> Floats:
    """Return the share of each spectrum that its largest allowed ordinate holds."""
    total = spectra.sum(axis=1)
    g: Floats = spectra[:, allowed].max(axis=1) / np.where(total > 0, total, np.nan)
    return g


def spectrum_table(spectra: Floats, frequencies: Floats) -> pd.DataFrame:
    """Name the columns of genes × frequencies, in cycles per unit of time."""
    return pd.DataFrame(spectra, columns=[f"{frequency:.8g}" for frequency in frequencies])


def fisher_test(course: Course) -> Outcome:
    """Test complete series, as GeneCycle's ``fisher.g.test``. Replicates are averaged."""
    positions, step = require_grid(course.times, "fisher")
    n = int(positions.max()) + 1
    if len(np.unique(positions)) < n or n < 5:
        raise InputError(
            f"{flag('method', 'fisher')} needs at least five evenly spaced times with none "
            "skipped. Use spectrum or robust."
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
