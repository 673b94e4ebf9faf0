"""Background correction of one channel of one array."""

import math

import numpy as np
from scipy.special import erfcx, log_ndtr

from exprlab._runtime.arrays import Floats
from exprlab.normalize.options import Background

NORMEXP_OFFSET = 50.0
"""A convention: it damps the noisy ratios of faint spots, and shrinks their true changes too."""
_NO_NOISE = 1e-10
"""Stands for a standard deviation of 0, which a search over its logarithm cannot reach."""
_CLEAR = 9.0
"""This many noise SDs above the background, a value is certainly signal."""


def correct(foreground: Floats, background: Floats, method: Background) -> Floats:
    """Return corrected intensities, as limma's ``backgroundCorrect`` without an offset."""
    if method == "none":
        return foreground
    net = foreground - background
    if method == "half":
        return np.maximum(net, 0.5)
    if method == "minimum" and (net > 0).any():
        return np.where(net <= 0, net[net > 0].min() / 2, net)
    return normexp(net) if method == "normexp" else net


def normexp(net: Floats) -> Floats:
    """Return the expected signal, if values are normal noise plus an exponential signal."""
    seen = net[~np.isnan(net)]
    if len(seen) < 4 or np.ptp(seen) == 0:
        return np.maximum(net, 0.5)
    mean, sd, signal = fit_normexp(seen)
    z = (net - mean) / sd - sd / signal
    # Far below zero, z and the ratio cancel, and their sum tends to -1/z.
    return sd * np.where(z < -1e4, -1 / np.minimum(z, -1), z + _mills(z))


def fit_normexp(values: Floats) -> tuple[float, float, float]:
    """Return the noise mean, noise SD and signal mean of highest exact likelihood."""
    from scipy.optimize import minimize

    lowest = values.min()
    unit = values.mean() - lowest
    x = np.sort(values - lowest) / unit
    mean = min(np.quantile(x, 0.05), 0.5)
    sd = max(math.sqrt(np.mean((x[x <= mean] - mean) ** 2)), 1e-4)
    # The mean is searched in SDs above the lowest value, which straightens the valley that
    # leads to noiseless fits; the signal mean is scaled to a like curvature.
    stretch = math.sqrt(len(x))
    point = np.array([mean / sd, math.log(sd), stretch * math.log(1 - mean)])
    # No noise at all is always a local optimum, of deviance 0. Short strides in the SD do not
    # leap over a proper one on the way there.
    while (floor := point[1] - 1) > math.log(_NO_NOISE):
        best = minimize(
            _deviance,
            point,
            args=(x, stretch),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-10, 1e3), (floor, 3), (-10 * stretch, 3 * stretch)],
            options={"ftol": 1e-15, "gtol": 1e-8},
        )
        point = best.x
        if point[1] > floor:
            if best.fun >= 0:
                break
            sd = unit * math.exp(point[1])
            return lowest + point[0] * sd, sd, unit * math.exp(point[2] / stretch)
    return lowest, unit * _NO_NOISE, unit


def _deviance(point: Floats, x: Floats, stretch: float) -> tuple[float, Floats]:
    """Return minus the log likelihood, up to a constant, of sorted ``x`` with mean 1."""
    shift, sd, log_signal = point[0], math.exp(point[1]), point[2] / stretch
    n, ratio = len(x), sd / math.exp(log_signal)
    faint = x[: x.searchsorted(sd * (shift + ratio + _CLEAR))] / sd
    z = faint - shift - ratio
    mills = _mills(z)
    pull, excess = mills.sum(), math.expm1(-log_signal)
    value = n * (log_signal + excess - shift * ratio - ratio**2 / 2) - log_ndtr(z).sum()
    common = ratio * (pull - n * (shift + ratio))
    slopes = [pull - n * ratio, common + mills @ faint, (-n * excess - common) / stretch]
    return value, np.array(slopes)


def _mills(z: Floats) -> Floats:
    """Return the normal density over the normal distribution function."""
    ratio: Floats = math.sqrt(2 / math.pi) / erfcx(-z / math.sqrt(2))
    return ratio
