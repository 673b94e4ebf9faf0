"""Natural cubic splines: smooth curves that are straight beyond their outer knots."""

import numpy as np

from exprlab._runtime.arrays import Floats

_FEW_TERMS, _MOST_TERMS = 6, 20
"""Six terms follow three rises and falls, and more would dilute the test of a simple response. Long
courses get more, by the root of their length, up to a convention that bounds the time."""


def natural_spline(x: Floats, knots: Floats) -> Floats:
    """Return a column for each of the ascending knots, the first being the constant."""
    if len(knots) < 2:
        return np.ones((len(x), 1))
    x = np.nan_to_num((x - knots[0]) / np.ptp(knots))[:, None]
    knots = (knots[:-1] - knots[0]) / np.ptp(knots)
    cubics = (np.maximum(x - knots, 0) ** 3 - np.maximum(x - 1, 0) ** 3) / (1 - knots)
    return np.hstack([np.ones_like(x), x, cubics[:, :-1] - cubics[:, -1:]])


def curve_terms(n_times: int, n_samples: int) -> int:
    """Return the terms of a curve, beside its level, that leave half the samples to the noise.

    >>> curve_terms(6, 18), curve_terms(8, 8), curve_terms(14, 42), curve_terms(48, 48)
    (5, 3, 6, 11)
    """
    wanted = min(max(_FEW_TERMS, round(1.6 * n_times**0.5)), _MOST_TERMS)
    return max(min(wanted, n_times - 1, (n_samples - 1) // 2), 1)


def time_curve(times: Floats, n_terms: int) -> Floats:
    """Return samples × terms of a spline without its constant.

    It runs on the order of the times, since people sample densely where they expect fast change.
    """
    distinct, places = np.unique(times, return_inverse=True)
    order = np.arange(len(distinct), dtype=float)
    spline = natural_spline(order, np.linspace(0, order[-1], n_terms + 1))
    curve: Floats = np.linalg.qr(spline)[0][places, 1:] * np.sqrt(len(order))
    return curve
