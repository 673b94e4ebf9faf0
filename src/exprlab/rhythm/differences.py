"""Fit each condition's wave, and test whether the waves differ."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from exprlab._runtime.arrays import Floats
from exprlab._stats.linear import fit_genes
from exprlab._stats.moderation import Moderated, moderate, spline_trend
from exprlab._stats.precision import precision_weights
from exprlab._stats.projection import project_out
from exprlab.rhythm.condition_noise import condition_variances, learn_correlations
from exprlab.rhythm.conditions import Conditions

_MIN_GAIN = 5.0
"""The gain in log likelihood, over all genes, that it takes to let variance follow the level."""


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
    steps
        What was learnt about the noise.
    """

    p_value: Floats
    shared_p_value: Floats
    own_p_value: Floats
    mean: Floats
    sine: Floats
    cosine: Floats
    adjusted: Floats
    steps: tuple[str, ...]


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
    residuals = values - fit_genes(values, design, weights=weights).coefficients @ design.T
    if weights is not None:
        residuals *= np.sqrt(weights)
    variances, steps = condition_variances(residuals, design, conditions)
    correlations = learn_correlations(values, conditions, variances, period)
    scaled, design = values / np.sqrt(variances), design / np.sqrt(variances)[:, None]
    fit = fit_genes(scaled, design, weights=weights, contrasts=changes)
    effects = np.array([_effects_on_fit(design, changes, c) for c in correlations.covariances])
    _, shrink, df_share = (correlations.posterior @ effects).T
    levels = None if library_sizes is not None else np.nanmean(values, axis=1)
    noise = _moderated(fit.variance / shrink, fit.df * df_share, levels)

    def p_values(mean_square: Floats, df: int) -> Floats:
        """Average the p-values under each correlation, by how likely it is for the gene."""
        p = np.zeros(mean_square.T.shape)
        for weight, (inflation, left, share) in zip(correlations.posterior.T, effects, strict=True):
            own = fit.df * share / np.maximum(fit.df * share + noise.prior_df, 1e-12)
            variance = own * fit.variance / left + (1 - own) * np.nan_to_num(noise.prior_variance)
            f = mean_square.T / inflation / np.maximum(variance, 1e-20)
            p += weight * fdtrc(df, noise.df + fit.df * (share - df_share), f)
        return np.minimum(p.T, 1)

    # The last of each is the average wave. The variance of sine + cosine gives their covariance.
    sines, cosines = (np.vstack([part, part.mean(axis=0)]) for part in (sines, cosines))
    contrasts = np.vstack([sines, cosines, sines + cosines, means])
    each = fit_genes(scaled, design, weights=weights, contrasts=contrasts)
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
        (*steps, *correlations.steps),
    )


def _moderated(variance: Floats, df: Floats, levels: Floats | None) -> Moderated:
    """Share variance between genes: along the level of expression, if it depends on that."""
    # Values that fit exactly, such as a flat line in each condition, leave only rounding error.
    usable = (variance > 1e-20) & (df > 0)
    variance = np.maximum(variance, 1e-20)
    trend = None
    if levels is not None and usable.sum() >= 50:
        trend = spline_trend(levels, usable)
        logs = np.log(variance[usable])
        left = logs - trend[usable] @ np.linalg.lstsq(trend[usable], logs)[0]
        if left.var() >= logs.var() * np.exp(-4 * _MIN_GAIN / len(logs)):
            trend = None
    return moderate(variance, df, trend=trend)


def _effects_on_fit(design: Floats, contrasts: Floats, covariance: Floats) -> list[float]:
    """Return factors on the tested mean square, the residual one, and the residual freedom."""
    residual = project_out(design)
    tested = np.linalg.qr((contrasts @ np.linalg.pinv(design)).T)[0]
    left = residual.matrix @ covariance
    inflation = np.trace(tested.T @ covariance @ tested) / len(contrasts)
    df = np.trace(left) ** 2 / np.sum(left * left.T)
    return [inflation, np.trace(left) / residual.df, df / residual.df]
