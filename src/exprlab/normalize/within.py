"""Estimate the dye bias of one two-colour array, from log-ratios M and log-intensities A."""

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.averages import weighted_median
from exprlab._stats.lowess import local_curve, lowess
from exprlab._stats.ranks import mid_ranks
from exprlab.normalize.options import Within

MIN_CURVE_SPOTS = 40
"""A curve through fewer spots would follow the spots themselves, and erase their differences."""
_MIN_WINDOW = 12
"""A convention: a local line through fewer spots follows their noise."""
_MAX_EXACT_CONTROLS = 3000
"""A convention that bounds the time of fitting the curve exactly at every spot."""
_RANK_SHIFT = 0.05
"""A convention: a tighter limit lets in fewer changed genes, but leaves fewer spots for the
curve."""


def bias(
    m: Floats, a: Floats, weights: Floats, tips: Ints, controls: Bools, method: Within, span: float
) -> Floats:
    """Return the curve to subtract from M, as limma's ``normalizeWithinArrays`` does."""
    if method == "loess":
        return _whole_array(m, a, weights, span)
    if method == "print-tip":
        return _by_tip(m, a, weights, tips, span)
    if method == "rank-invariant":
        good = np.isfinite(m) & (weights > 0)
        return _extended_curve(m, a, weights, invariant_spots(m, a, good), span)
    shared = _control_curve(m, a, weights, controls, span, lines=method == "control")
    if method == "control":
        return shared
    # Controls are mostly bright, so their curve counts for more among bright spots.
    trust: Floats = (mid_ranks(a) - 1) / np.isfinite(a).sum()
    return trust * shared + (1 - trust) * _by_tip(m, a, weights, tips, span)


def invariant_spots(m: Floats, a: Floats, good: Bools) -> Bools:
    """Keep spots of like rank in both channels, and rank those again until none drops out.

    Changes in one direction shift the ranks of all other spots, so the tolerance starts wide.
    """
    rows = np.flatnonzero(good)
    shift = 0.3
    while True:
        red, green = mid_ranks(np.array([a[rows] + m[rows] / 2, a[rows] - m[rows] / 2]))
        alike = np.abs(red - green) < shift * len(rows)
        if (alike.all() and shift == _RANK_SHIFT) or alike.sum() < MIN_CURVE_SPOTS:
            return np.isin(np.arange(len(m)), rows)
        rows, shift = rows[alike], max(0.8 * shift, _RANK_SHIFT)


def _whole_array(m: Floats, a: Floats, weights: Floats, span: float) -> Floats:
    good = np.isfinite(m) & (weights > 0)
    if good.sum() < MIN_CURVE_SPOTS:
        return np.full(len(m), weighted_median(m[good], weights[good]))
    return lowess(a, m, span=max(span, _MIN_WINDOW / good.sum()), weights=weights)


def _by_tip(m: Floats, a: Floats, weights: Floats, tips: Ints, span: float) -> Floats:
    sizes = np.bincount(tips, np.isfinite(m) & (weights > 0))
    small = (sizes < MIN_CURVE_SPOTS).any()
    fitted = _whole_array(m, a, weights, span) if small else np.empty(len(m))
    for tip in np.flatnonzero(sizes >= MIN_CURVE_SPOTS):
        rows = np.flatnonzero(tips == tip)
        fitted[rows] = _whole_array(m[rows], a[rows], weights[rows], span)
    return fitted


def _control_curve(
    m: Floats, a: Floats, weights: Floats, controls: Bools, span: float, *, lines: bool
) -> Floats:
    good = controls & np.isfinite(m) & (weights > 0)
    if not MIN_CURVE_SPOTS <= good.sum() <= _MAX_EXACT_CONTROLS:
        return _extended_curve(m, a, weights, good, span)
    span = max(span, _MIN_WINDOW / good.sum())
    return local_curve(a[good], m[good], a, span=span, weights=weights[good], lines=lines)


def _extended_curve(m: Floats, a: Floats, weights: Floats, chosen: Bools, span: float) -> Floats:
    """Fit the chosen spots, and carry the curve on in straight lines beyond them."""
    x, first = np.unique(a[chosen], return_index=True)
    y = _whole_array(m[chosen], a[chosen], weights[chosen], span)[first]
    curve: Floats = np.interp(a, x, y)
    if reach := len(x) // 10:
        curve += np.minimum(a - x[0], 0) * (y[reach] - y[0]) / (x[reach] - x[0])
        curve += np.maximum(a - x[-1], 0) * (y[-1] - y[-1 - reach]) / (x[-1] - x[-1 - reach])
    return curve
