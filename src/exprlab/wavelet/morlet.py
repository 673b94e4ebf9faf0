"""A fine picture of which periods one series shows at which times."""

import math

import numpy as np
import pandas as pd
from scipy.fft import fft, fftfreq, ifft

from exprlab._runtime.arrays import Floats

_CYCLES = 6.0
"""The Morlet wavelet's frequency in radians per standard deviation: the customary value."""
_PERIODS_PER_OCTAVE = 8


def morlet_amplitudes(curve: Floats, times: Floats, step: float) -> pd.DataFrame:
    """Return the local amplitude at each time and period, and whether the ends distort it.

    A long sine wave gives its own amplitude, at its own period.
    """
    n_times = len(curve)
    octaves = math.log2(n_times / 2)
    periods = np.geomspace(2, n_times, math.ceil(_PERIODS_PER_OCTAVE * octaves) + 1)
    widths = _CYCLES * periods[:, None] / (2 * np.pi)
    size = 8 * n_times
    windows = 2 * np.exp(-0.5 * (2 * np.pi * fftfreq(size) * widths - _CYCLES) ** 2)
    amplitudes = np.abs(ifft(fft(curve - curve.mean(), size) * windows))[:, :n_times]
    from_end = np.minimum(np.arange(n_times), np.arange(n_times)[::-1])
    columns = {
        "time": np.tile(times, len(periods)),
        "period": np.repeat(periods * step, n_times),
        "amplitude": amplitudes.ravel(),
        "near_end": (from_end < math.sqrt(2) * widths).ravel().astype(int),
    }
    return pd.DataFrame(columns)
