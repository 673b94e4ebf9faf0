"""Least squares for every gene at once, each with its own missing values and noise."""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Bools, Floats

MAX_CONDITION = 1e5
"""A design with a larger condition number is singular for all practical purposes."""


def outer_rows(design: Floats) -> Floats:
    """Return each row's outer product, flattened, so that weighted Gram matrices are a product."""
    return (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)


def weighted_grams(weights: Floats | Bools, design: Floats) -> Floats:
    """Return Aᵀ·diag(w)·A for each row w of ``weights``."""
    k = design.shape[1]
    return (weights @ outer_rows(design)).reshape(-1, k, k)


def full_rank(grams: Floats) -> Bools:
    """Tell which Gram matrices can be inverted."""
    roots = np.linalg.eigvalsh(grams)
    regular: Bools = roots[..., 0] > roots[..., -1] / MAX_CONDITION**2
    return regular


def inverse_grams(seen: Bools, design: Floats) -> Floats:
    """Return (AᵀA)⁻¹ over each gene's observed samples; NaN where they are too few or too alike."""
    k = design.shape[1]
    inverses = np.tile(np.linalg.inv(design.T @ design), (len(seen), 1, 1))
    partial = np.flatnonzero(~seen.all(axis=1))
    grams = weighted_grams(seen[partial], design)
    usable = full_rank(grams) & (seen[partial].sum(axis=1) > k)
    inverses[partial] = np.nan
    inverses[partial[usable]] = np.linalg.inv(grams[usable])
    return inverses


@dataclass(frozen=True)
class LinearFit:
    """Coefficients (genes × terms), (AᵀA)⁻¹ per gene, and fitted values and residuals.

    A gene that cannot be fitted has NaN throughout. Residuals are 0 where a value is missing.
    """

    coefficients: Floats
    inverses: Floats
    fitted: Floats
    residuals: Floats
    seen: Bools


def fit_linear(values: Floats, design: Floats) -> LinearFit:
    """Regress each row of ``values`` on ``design``, leaving out missing values."""
    seen = np.isfinite(values)
    known = np.where(seen, values, 0)
    inverses = inverse_grams(seen, design)
    coefficients = np.einsum("gij,gj->gi", inverses, known @ design)
    fitted = coefficients @ design.T
    known -= fitted
    known *= seen
    return LinearFit(coefficients, inverses, fitted, known, seen)


def propagate(fit: LinearFit, design: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Return the covariance of the coefficients and the variance of each residual.

    ``variances`` gives the noise of each value, and is 0 where the value is missing.
    """
    outer = outer_rows(design)
    covariance = fit.inverses @ weighted_grams(variances, design) @ fit.inverses
    residual = (1 - 2 * (fit.inverses.reshape(len(variances), -1) @ outer.T)) * variances
    residual += covariance.reshape(len(variances), -1) @ outer.T
    return covariance, residual


def leverages(design: Floats) -> Floats:
    """Return the diagonal of the hat matrix."""
    diagonal: Floats = np.sum(design * np.linalg.pinv(design).T, axis=1)
    return diagonal


def mean_levels(values: Floats) -> Floats:
    """Return each gene's mean absolute value; 0 if it has no values."""
    seen = np.isfinite(values)
    levels: Floats = np.abs(values).sum(axis=1, where=seen) / np.maximum(seen.sum(axis=1), 1)
    return levels
