"""Variance-stabilizing normalization (Huber and others 2002)."""

import math

import numpy as np

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import blocks
from exprlab._runtime.progress import track
from exprlab._stats.averages import column_medians, row_means

MIN_GENES = 42
"""A convention: fewer values say too little about a sample's offset and scale."""
_FITS = 7
"""The method's convention. The fits end sooner if the genes that are kept stay the same."""
_FITTED_CELLS = 500_000
_FITTED_GENES = 10_000
"""Both bound the time, by convention: two parameters per sample need no more genes than this."""


def vsn(values: Floats, *, keep: float = 0.9) -> Floats:
    """Calibrate linear columns and take a generalized log2, as R's ``vsn2``.

    ``keep`` is the share of genes, those that differ least, that the trimmed fit uses.
    """
    fitted = _fitted_rows(values)
    units = column_medians(np.abs(fitted))
    units = np.where(units > 0, units, np.nanmax(np.abs(fitted), axis=0))
    fitted = fitted / units
    point = np.zeros((2, len(units)))
    kept = np.ones(len(fitted), dtype=bool)
    for _ in track(range(_FITS), label="Fitting vsn", total=_FITS):
        point = _maximise(fitted[kept], point)
        kept, before = _least_different(_transform(fitted, point), keep), kept
        if (kept == before).all():
            break
    point[1] -= np.log(units)
    logs = _transform(values, point)
    logs -= math.log(2) + point[1].mean()
    logs /= math.log(2)
    return logs


def _fitted_rows(values: Floats) -> Floats:
    """Two numbers per column need few genes, so large tables lend an even spread of theirs."""
    rows = np.flatnonzero(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))
    limit = max(_FITTED_GENES, _FITTED_CELLS // values.shape[1])
    if len(rows) > limit:
        rows = rows[np.argsort(row_means(values)[rows])]
        rows = rows[np.linspace(0, len(rows) - 1, limit).astype(int)]
    fitted: Floats = values[rows]
    if (np.abs(fitted) > 0).sum(axis=0).min() < MIN_GENES:
        raise InputError(
            f"vsn needs two or more samples, each with at least {MIN_GENES} non-zero values of "
            f"genes that vary. Choose another {flag('between')}."
        )
    return fitted


def _transform(values: Floats, point: Floats) -> Floats:
    z: Floats = values * np.exp(point[1])
    z += point[0]
    np.arcsinh(z, out=z)
    return z


def _least_different(logs: Floats, keep: float) -> Bools:
    means = row_means(logs)
    misfit = np.nansum((logs - means[:, None]) ** 2, axis=1)
    kept = np.ones(len(logs), dtype=bool)
    for rows in np.array_split(np.argsort(means), 5)[1:]:
        kept[rows] = misfit[rows] <= np.quantile(misfit[rows], keep)
    return kept


def _maximise(values: Floats, start: Floats) -> Floats:
    from scipy.optimize import minimize

    seen = ~np.isnan(values)
    values = np.where(seen, values, 0)

    # Moving all columns together barely changes the likelihood. Stretching that direction, and
    # holding the shift in units of the data, lets the search end in some tens of steps.
    def point_of(search: Floats) -> Floats:
        shift, log_scale = _stretch(search.reshape(2, -1))
        return np.array([start[0] * np.exp(log_scale) + shift, start[1] + log_scale])

    def objective(search: Floats) -> tuple[float, Floats]:
        point = point_of(search)
        value, slopes = _deviance(values, seen, point)
        slopes[1] += slopes[0] * start[0] * np.exp(point[1] - start[1])
        return value, _stretch(slopes).ravel()

    bounds = [(-3, 3)] * start.size
    found = minimize(
        objective,
        np.zeros(start.size),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-12, "gtol": 1e-6, "maxiter": 300, "maxcor": 30},
    )
    return point_of(found.x)


def _stretch(pair: Floats) -> Floats:
    stretched: Floats = pair + 4 * pair.mean(axis=1, keepdims=True)
    return stretched


def _deviance(values: Floats, seen: Bools, point: Floats) -> tuple[float, Floats]:
    """Return minus the profile log likelihood per gene, and its gradient."""
    squares = log_slopes = 0.0
    of_squares, of_slopes = np.zeros((2, *point.shape))
    for rows in blocks(len(values), 30_000 // values.shape[1]):
        scaled, mask = values[rows] * np.exp(point[1]), seen[rows]
        z = scaled + point[0]
        root = np.sqrt(1 + z * z)
        logs = np.copysign(np.log(np.abs(z) + root), z) * mask
        residuals = logs - (logs.sum(axis=1) / mask.sum(axis=1))[:, None]
        slope = mask / root
        squares += float(np.vdot(residuals * mask, residuals))
        log_slopes += float(np.vdot(np.log(root), mask))
        for total, part in ((of_squares, residuals * slope), (of_slopes, z * slope * slope)):
            total += part.sum(axis=0), np.einsum("ij,ij->j", part, scaled)
    counts = seen.sum(axis=0)
    squares = max(squares, 1e-16 * counts.sum())
    value = counts.sum() / 2 * math.log(squares / counts.sum()) + log_slopes - counts @ point[1]
    gradient = counts.sum() / squares * of_squares + of_slopes
    gradient[1] -= counts
    return value / len(values), gradient / len(values)
