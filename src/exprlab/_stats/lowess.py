"""Robust local regression of one variable on another (Cleveland 1979)."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import indices, total, vector_kernel
from exprlab._stats.averages import median, weighted_median

PASSES = 4
"""One plain fit, then three that give outliers less weight."""
_WEIGHTED_ANCHORS = 200
"""As limma's ``weightedLowess``. This and the next three make the curves agree with R's."""
_ANCHOR_STEP = 0.01
"""The share of the range between anchors: the default ``delta`` of R's ``lowess``."""
_OUTLIER = 6
"""A residual of this many times the median size gets no weight, as in Cleveland's method."""
_EDGE = 0.999
"""Points beyond this share of the radius have no weight."""


def lowess(x: Floats, y: Floats, *, span: float, weights: Floats | None = None) -> Floats:
    """Return the smooth of ``y`` at each ``x``, as limma's ``loessFit``. NaN pairs stay NaN.

    Lines are fitted at some 100 to 200 anchors and joined, so time grows linearly. A point of
    zero weight does not shape the curve, but still gets a fitted value.

    >>> x = np.arange(20.0)
    >>> bool(np.allclose(lowess(x, 2 * x, span=0.5), 2 * x))
    True
    """
    fitted = np.full(len(x), np.nan)
    order = _sorted_pairs(x, y)
    if len(order) == 0:
        return fitted
    x, y = x[order], y[order]
    if weights is None or np.ptp(weights) == 0 or np.ptp(weights[order]) == 0:
        fitted[order] = sorted_lowess(x, y, span=span)
    else:
        prior = np.clip(np.nan_to_num(weights[order]), 1e-5, 1e5)
        fitted[order] = _weighted_lowess(x, y, prior, span)
    return fitted


def sorted_lowess(x: Floats, y: Floats, *, span: float, alone: bool = False) -> Floats:
    """Return the smooth of finite values that are sorted by ``x``, as R's ``lowess``.

    A smooth that comes ``alone`` is done before numba would have loaded, so it is not compiled.
    """
    extent = x[-1] - x[0]
    anchors = _anchors(x, _ANCHOR_STEP * extent, beyond=False)
    at, ones = x[anchors], np.ones(len(x))
    radii = _radii(*_windows(x, span), at)

    def smooth(weights: Floats) -> Floats:
        return np.interp(x, at, _fit(x, y, weights, at, radii, 1e-3 * extent, y[anchors], alone))

    return smooth(_robust_weights(y, smooth, ones, median, alone))


def local_curve(
    x: Floats, y: Floats, at: Floats, *, span: float, weights: Floats, lines: bool = True
) -> Floats:
    """Evaluate a robust smooth exactly at any points, as R's ``loess(surface = "direct")``.

    Without ``lines``, each local fit is a constant. There must be a finite pair.
    """
    order = _sorted_pairs(x, y)
    x, y, weights = x[order], y[order], weights[order]
    flat = 1e-7 * (x[-1] - x[0]) if lines else np.inf

    def smooth(robust: Floats, points: Floats = x) -> Floats:
        radii = _radii(*_windows(x, span), points)
        return _fit(x, y, robust, points, radii, flat, np.interp(points, x, y))

    curve = np.full(len(at), np.nan)
    known = np.isfinite(at)
    curve[known] = smooth(_robust_weights(y, smooth, weights, median), at[known])
    return curve


def _weighted_lowess(x: Floats, y: Floats, prior: Floats, span: float) -> Floats:
    delta = 0.0
    if len(x) > _WEIGHTED_ANCHORS:
        # Wide gaps get an anchor anyway, so only the rest of the range is shared out.
        rest = np.cumsum(np.sort(np.diff(x)))[-_WEIGHTED_ANCHORS:]
        delta = np.min(rest / np.arange(1, _WEIGHTED_ANCHORS + 1))
    anchors = _anchors(x, delta, beyond=True)
    at = x[anchors]
    total = np.cumsum(prior)
    ends = total.searchsorted(total - prior + span * total[-1] * (1 - 1e-12))
    radii = _radii(x[ends < len(x)], x[ends[ends < len(x)]], at)
    flat = 1e-7 * (x[-1] - x[0])

    def smooth(weights: Floats) -> Floats:
        return np.interp(x, at, _fit(x, y, weights, at, radii, flat, y[anchors]))

    return smooth(_robust_weights(y, smooth, prior, lambda size: weighted_median(size, prior)))


def _sorted_pairs(x: Floats, y: Floats) -> Ints:
    usable = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    return usable[np.argsort(x[usable])]


def _windows(x: Floats, span: float) -> tuple[Floats, Floats]:
    """Return both ends of every run that holds the share ``span`` of the points."""
    size = min(max(int(span * len(x) + 1e-7), 2), len(x))
    return x[: len(x) - size + 1], x[size - 1 :]


def _anchors(x: Floats, delta: float, beyond: bool) -> Ints:
    """Step to the last point within ``delta`` or, with ``beyond``, to the first point past it."""
    points: Any = x.data
    anchors = [0]
    while (here := points[anchors[-1]]) < points[-1]:
        reached = bisect_right(points, here + delta, hi=len(x) - beyond) - (not beyond)
        anchors.append(reached if points[reached] > here else bisect_right(points, here))
    return np.array(anchors)


def _radii(low: Floats, high: Floats, at: Floats) -> Floats:
    """Return the least distance from each point of ``at`` that takes in a whole window."""
    after = (low + high).searchsorted(2 * at)
    windows = np.clip([after - 1, after], 0, len(low) - 1)
    radii: Floats = np.maximum(at - low[windows], high[windows] - at).min(axis=0)
    return radii


def _robust_weights(
    y: Floats,
    smooth: Callable[[Floats], Floats],
    prior: Floats,
    centre: Callable[[Floats], float],
    alone: bool = False,
) -> Floats:
    weights = prior
    for _ in range(PASSES - 1):
        size = np.abs(y - smooth(weights))
        limit = _OUTLIER * centre(size)
        if limit * len(size) <= 1e-7 * size.sum():
            break
        weights = (_bisquare.interpreted if alone else _bisquare)(size, limit, prior)
    return weights


@vector_kernel
def _bisquare(size: Floats, limit: float, prior: Floats) -> Floats:
    """Turn the sizes of residuals into weights, in place."""
    for i in indices(len(size)):
        near = (1 - (size[i] / limit) ** 2) * (size[i] < limit)
        size[i] = prior[i] * near * near
    return size


def _fit(
    x: Floats,
    y: Floats,
    weights: Floats,
    at: Floats,
    radii: Floats,
    flat: float,
    fallback: Floats,
    alone: bool = False,
) -> Floats:
    """Fit a line at each point, or a constant where the local SD of ``x`` is at most ``flat``."""
    fitted = fallback.copy()
    starts, stops = x.searchsorted(at - _EDGE * radii), x.searchsorted(at + _EDGE * radii, "right")
    fit_windows = _fit_windows.interpreted if alone else _fit_windows
    fit_windows(x, y, weights, at, radii, starts, stops, flat, fitted)
    return fitted


@vector_kernel
def _fit_windows(
    x: Floats,
    y: Floats,
    weights: Floats,
    at: Floats,
    radii: Floats,
    starts: Ints,
    stops: Ints,
    flat: float,
    fitted: Floats,
) -> None:
    for k in range(len(at)):
        start, stop, centre = starts[k], stops[k], at[k]
        xs, ys, ws = x[start:stop], y[start:stop], weights[start:stop]
        inverse = 1 / radii[k] if radii[k] > 0 else 0.0
        mass = sum_x = sum_xx = sum_y = sum_xy = 0.0
        for i in indices(len(xs)):
            offset = xs[i] - centre
            u = abs(offset) * inverse
            near = 1 - u * u * u
            weight = near * near * near * ws[i]
            moment = weight * offset
            mass += total(weight)
            sum_x += total(moment)
            sum_xx += total(moment * offset)
            sum_y += total(weight * ys[i])
            sum_xy += total(moment * ys[i])
        if mass > 0:
            mean_x, mean_y = sum_x / mass, sum_y / mass
            spread = sum_xx / mass - mean_x * mean_x
            fitted[k] = mean_y
            if spread > flat * flat and spread > 1e-12 * mean_x * mean_x:
                fitted[k] -= mean_x * (sum_xy / mass - mean_x * mean_y) / spread
