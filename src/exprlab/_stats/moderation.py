"""Empirical Bayes moderation of per-gene variances (Smyth 2004)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

from exprlab._runtime.arrays import Bools, Floats
from exprlab._stats.splines import natural_spline

_FLOOR = 1e-5
"""Of the median variance. As in limma, it keeps the log of an exact fit from setting the prior."""
_GENES_FOR_KNOTS = (3, 6, 30)
"""The genes that each further knot of the trend needs, so that results agree with limma's."""
_MIN_GAIN, _MIN_TREND_GENES = 10.0, 50
"""A trend must gain this much log likelihood, which chance gives in under one table in 1,000."""


@dataclass(frozen=True)
class Moderated:
    """Per-gene variances after shrinkage, and the prior that they were shrunk towards."""

    variance: Floats
    df: Floats
    prior_variance: Floats
    prior_df: float


def moderate(variance: Floats, df: Floats, *, trend: Floats | None = None) -> Moderated:
    """Shrink variances towards a common prior, as limma's ``squeezeVar`` does.

    Parameters
    ----------
    variance, df
        Residual variance and degrees of freedom per gene. Genes without either get the prior.
    trend
        A design, genes × terms and spanning the intercept, for the log of the prior variance.
    """
    usable = np.isfinite(variance) & (df > 0)
    design = np.ones((len(variance), 1)) if trend is None else trend
    if usable.sum() <= design.shape[1]:
        return Moderated(variance, df, np.full(len(variance), np.nan), 0.0)
    half, which = np.unique(df[usable] / 2, return_inverse=True)
    floored = np.maximum(variance[usable], _FLOOR * (np.median(variance[usable]) or 1.0))
    logs = np.log(floored) - digamma(half)[which] + np.log(half)[which]
    coefficients, _, rank, _ = np.linalg.lstsq(design[usable], logs)
    centre = design @ coefficients
    chance = polygamma(1, half)[which].mean()
    excess = np.sum((logs - centre[usable]) ** 2) / (len(logs) - rank) - chance
    pooled_df = np.full(len(variance), df[usable].sum())
    if excess <= 0:
        prior = np.full(len(variance), floored.mean()) if trend is None else np.exp(centre)
        return Moderated(prior, pooled_df, prior, np.inf)
    prior_df = 2 * _inverse_trigamma(excess)
    prior = np.exp(centre + digamma(prior_df / 2) - np.log(prior_df / 2))
    own_df = np.where(usable, df, 0)
    shrunk = (prior_df * prior + own_df * np.where(usable, variance, 0)) / (prior_df + own_df)
    return Moderated(shrunk, np.minimum(own_df + prior_df, pooled_df), prior, prior_df)


def spline_trend(levels: Floats, usable: Bools) -> Floats:
    """Return a natural cubic spline in ``levels``, as a ``trend`` for `moderate`.

    Its knots are the extremes and terciles of the usable genes; fewer, if those are few.
    """
    known = levels[usable]
    n_knots = 1 + sum(len(known) >= least for least in _GENES_FOR_KNOTS)
    knots = np.unique(np.quantile(known, np.linspace(0, 1, n_knots))) if len(known) else known
    return natural_spline(levels, knots)


def evident_trend(variance: Floats, levels: Floats, usable: Bools) -> Floats | None:
    """Return `spline_trend` if the usable genes' variances plainly depend on their levels."""
    if usable.sum() < _MIN_TREND_GENES:
        return None
    trend = spline_trend(levels, usable)
    logs = np.log(np.maximum(variance[usable], _FLOOR * (np.median(variance[usable]) or 1.0)))
    left = logs - trend[usable] @ np.linalg.lstsq(trend[usable], logs)[0]
    return trend if left.var() < logs.var() * np.exp(-2 * _MIN_GAIN / len(logs)) else None


def _inverse_trigamma(value: float) -> float:
    """Newton's method on 1/trigamma, which is nearly a straight line."""
    x = 0.5 + 1 / value
    for _ in range(100):
        trigamma = polygamma(1, x)
        step = trigamma * (1 - trigamma / value) / polygamma(2, x)
        x += step
        if abs(step) < 1e-12 * x:
            break
    return float(x)
