"""Fit each condition's wave, and test whether the waves differ."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from exprlab._core.arrays import Floats
from exprlab._stats.linear import LinearFit, fit_genes
from exprlab._stats.moderation import Moderated, moderate, spline_trend
from exprlab._stats.precision import precision_weights
from exprlab._stats.projection import project_out, restricted_log_likelihood
from exprlab._stats.timecourse import median_step
from exprlab.rhythm.conditions import Conditions

_AUTOCORRELATIONS = np.arange(0, 0.95, 0.1)
_MIN_GAIN = 5.0
"""The gain in log likelihood, over all genes, that it takes to add to the model of the noise."""
_MIN_DF_FOR_AUTOCORRELATION = 6
_SAMPLED_GENES = 2000


@dataclass(frozen=True, eq=False)
class Differences:
    """Estimates and tests; all but the first two have a column per condition.

    Attributes
    ----------
    p_value
        For any difference between the conditions' waves.
    shared_p_value, own_p_value
        For the average of the conditions' waves, and for each one.
    adjusted
        Genes × samples, less the effects of subjects and covariates.
    """

    p_value: Floats
    shared_p_value: Floats
    own_p_value: Floats
    mean: Floats
    sine: Floats
    cosine: Floats
    adjusted: Floats
    autocorrelation: float


def fit_differences(
    values: Floats, conditions: Conditions, period: float, library_sizes: Floats | None
) -> Differences:
    """Run moderated F-tests. With ``library_sizes``, values are weighted as by voom."""
    design, n_conditions = conditions.design(period), len(conditions.names)
    weights = None
    if library_sizes is not None:
        weights = precision_weights(values, design, library_sizes).weights
    means, sines, cosines = np.split(np.eye(design.shape[1])[: 3 * n_conditions], 3)
    changes = np.vstack([sines[1:] - sines[0], cosines[1:] - cosines[0]])
    fit = fit_genes(values, design, weights=weights, contrasts=changes)
    noise = _moderated(fit, None if library_sizes is not None else np.nanmean(values, axis=1))
    rho = _autocorrelation(values, conditions, design)
    inflation, df_share = _cost_of_correlation(conditions, design, changes, rho)

    def p_values(mean_square: Floats, df: int) -> Floats:
        f = mean_square.T / noise.variance / inflation
        p: Floats = fdtrc(df, noise.df - (1 - df_share) * fit.df, f).T
        return p

    # The last of each is the average wave. The variance of sine + cosine gives their covariance.
    sines, cosines = (np.vstack([part, part.mean(axis=0)]) for part in (sines, cosines))
    contrasts = np.vstack([sines, cosines, sines + cosines, means])
    each = fit_genes(values, design, weights=weights, contrasts=contrasts)
    cuts = (n_conditions + 1) * np.arange(1, 4)
    sine, cosine, _, mean = np.split(each.estimates, cuts, axis=1)
    ss, cc, both, _ = np.split(each.unscaled_variance, cuts, axis=1)
    sc = (both - ss - cc) / 2
    squares = (sine**2 * cc - 2 * sine * cosine * sc + cosine**2 * ss) / (ss * cc - sc**2)
    of_waves = p_values(squares / 2, 2)
    complete = (fit.joint_df == len(changes)) & (fit.df > 0)
    offsets = fit.coefficients[:, 3 * n_conditions :][:, : conditions.offsets.shape[1]]
    return Differences(
        np.where(complete, p_values(fit.joint_ss / len(changes), len(changes)), np.nan),
        of_waves[:, -1],
        of_waves[:, :-1],
        mean,
        sine[:, :-1],
        cosine[:, :-1],
        values - offsets @ conditions.offsets.T,
        rho,
    )


def _moderated(fit: LinearFit, levels: Floats | None) -> Moderated:
    """Share variance between genes: along the level of expression, if it depends on that."""
    # Values that fit exactly, such as a flat line in each condition, leave only rounding error.
    variance = np.maximum(fit.variance, 1e-20)
    usable = (fit.variance > 1e-20) & (fit.df > 0)
    trend = None
    if levels is not None and usable.sum() >= 50:
        trend = spline_trend(levels, usable)
        logs = np.log(variance[usable])
        left = logs - trend[usable] @ np.linalg.lstsq(trend[usable], logs)[0]
        if left.var() >= logs.var() * np.exp(-4 * _MIN_GAIN / len(logs)):
            trend = None
    return moderate(variance, fit.df, trend=trend)


def _correlation(conditions: Conditions, rho: float) -> Floats:
    times, courses = conditions.times, conditions.courses
    step = np.median([median_step(times[conditions.labels == c]) for c in set(conditions.labels)])
    lags = np.abs(times[:, None] - times) / step
    # Samples that nearly coincide would otherwise be taken to have the same noise.
    correlation: Floats = 0.999 * (courses[:, None] == courses) * rho**lags
    np.fill_diagonal(correlation, 1)
    return correlation


def _autocorrelation(values: Floats, conditions: Conditions, design: Floats) -> float:
    """Estimate one autocorrelation for all genes, if each course follows one subject or culture.

    What the conditions share at each time is removed first, so the shape of a rhythm is not taken
    for noise.
    """
    times = conditions.times
    replicated = len(np.unique(np.column_stack([conditions.courses, times]), axis=0)) < len(times)
    if replicated:
        return 0.0
    wider = np.hstack([design, times[:, None] == np.unique(times)])
    if project_out(wider).df >= _MIN_DF_FOR_AUTOCORRELATION:
        design = wider
    elif project_out(design).df < _MIN_DF_FOR_AUTOCORRELATION:
        return 0.0
    projections = [project_out(design, _correlation(conditions, rho)) for rho in _AUTOCORRELATIONS]
    sample = values[:: len(values) // _SAMPLED_GENES + 1]
    fits = restricted_log_likelihood(sample, projections).sum(axis=0)
    return float(_AUTOCORRELATIONS[fits.argmax()]) if fits.max() > fits[0] + _MIN_GAIN else 0.0


def _cost_of_correlation(
    conditions: Conditions, design: Floats, contrasts: Floats, rho: float
) -> tuple[float, float]:
    """Return how much F is inflated, and the share of the residual freedom that is left."""
    if rho == 0:
        return 1.0, 1.0
    correlation, residual = _correlation(conditions, rho), project_out(design)
    tested = np.linalg.qr((contrasts @ np.linalg.pinv(design)).T)[0]
    left = residual.matrix @ correlation
    inflation = np.trace(tested.T @ correlation @ tested) / len(contrasts)
    df = np.trace(left) ** 2 / np.sum(left * left.T)
    return float(inflation * residual.df / np.trace(left)), float(df / residual.df)
