"""What the tests that need evenly spaced times have in common."""

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.period import Period
from exprlab._stats.timecourse import common_grid


def require_grid(times: Floats, method: str) -> tuple[Ints, float]:
    """Return each sample's grid position and the step, or refuse uneven times."""
    grid = common_grid(times)
    if grid is None or grid[0].max() + 1 > 2 * len(np.unique(times)):
        listed = preview((f"{time:g}" for time in np.unique(times)), 10)
        raise InputError(
            f"{flag('method')} {method} needs evenly spaced times, with at most half of them "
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
