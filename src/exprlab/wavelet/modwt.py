"""The maximal-overlap discrete wavelet transform of many series at once.

Time is the last axis. A transform has one more axis in front: the wavelet coefficients of each
level, finest first, and then the scaling coefficients of the last level.
"""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab.wavelet.filters import Filter


def forward(values: Floats, bank: Filter, levels: int) -> Floats:
    """Transform series of any length, wrapping round their ends."""
    coefficients = np.empty((levels + 1, *values.shape))
    for level in range(levels):
        coefficients[level] = _convolve(values, bank.wavelet, 1 << level)
        values = _convolve(values, bank.scaling, 1 << level)
    coefficients[levels] = values
    return coefficients


def inverse(coefficients: Floats, bank: Filter) -> Floats:
    """Undo `forward`."""
    values: Floats = coefficients[-1]
    for level in reversed(range(len(coefficients) - 1)):
        values = _convolve(values, bank.scaling, -(1 << level))
        values += _convolve(coefficients[level], bank.wavelet, -(1 << level))
    return values


def components(coefficients: Floats, bank: Filter) -> Floats:
    """Invert each level alone. The parts add up to the series, and none is shifted in time."""
    levels = len(coefficients) - 1
    parts = coefficients.copy()
    for level in reversed(range(levels)):
        parts[level] = _convolve(parts[level], bank.wavelet, -(1 << level))
        parts[level + 1 :] = _convolve(parts[level + 1 :], bank.scaling, -(1 << level))
    return parts


def aligned(coefficients: Floats, bank: Filter) -> Floats:
    """Return the wavelet coefficients, moved to the times that they describe."""
    details = enumerate(coefficients[:-1], start=1)
    return np.stack([np.roll(detail, -bank.delay(level), axis=-1) for level, detail in details])


def mirrored(values: Floats) -> Floats:
    """Append each series' mirror image, so that its two ends no longer meet."""
    return np.concatenate([values, values[..., ::-1]], axis=-1)


def _convolve(values: Floats, taps: Floats, stride: int) -> Floats:
    total: Floats = taps[0] * values
    for lag in range(1, len(taps)):
        moved = np.roll(values, lag * stride, axis=-1)
        moved *= taps[lag]
        total += moved
    return total
