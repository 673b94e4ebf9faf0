"""Share variance between genes, under a prior of any shape.

limma's prior is an inverse gamma distribution, whose tail can be too thin for real genes: the
noisiest are then called falsely. Here the prior is a mixture on a grid of variances, fitted by
maximum likelihood, and a gene's p-value is averaged over its posterior.
"""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.moderation import spline_trend

_MIN_GENES_FOR_TREND = 200
"""A convention: 50 genes for each term of the spline."""
_PSEUDO_GENES = 0.3
"""Added to each unit of log variance. Alone they give the ordinary F test, so a table of a few
genes shares next to nothing, and no variance is ever ruled out."""
_PSEUDO_FOR_FEW_DF = 24.0
"""Over df², if that is more. Among six samples, a gene with two states, such as a sex gene, often
fits a wave by chance. Chosen on real cohorts with random times."""
_EM_STEPS = 200
"""Enough for a narrow prior; stopping short of convergence keeps it smooth."""
_RANGE = 12.0
"""Log variances further than this from the trend are taken to lie there."""


def moderated_p_values(
    p_values: Floats, total: Floats, df: Floats, levels: Floats
) -> tuple[Floats, Floats]:
    """Sharpen the p-values of a test of two terms that ignores each gene's scale.

    A p-value splits the ``total`` sum of squares as the F test would have: into an explained part
    and a residual of ``df`` degrees of freedom. Under the null these are independent χ² variables,
    whatever the test was. The residuals give the prior, around a trend in the genes' ``levels``.

    Also returns the residual variances. The new p-values are conditional on them, so they may serve
    as weights in a correction for many tests.
    """
    (result, variances), tested = np.full((2, len(p_values)), np.nan), ~np.isnan(p_values)
    if not tested.any():
        return result, variances
    df, levels = df[tested], levels[tested]
    left = np.maximum(p_values[tested], 1e-300) ** (2 / df)
    logs = np.log(total[tested] / df) + np.log(np.maximum(left, 1e-14))
    variances[tested] = np.exp(logs)
    centre = np.full(len(logs), np.median(logs))
    if len(logs) >= _MIN_GENES_FOR_TREND:
        centre += _trend(np.clip(logs - centre, -5, 5), levels)
    # The grid is as fine as the likelihood of one gene is narrow.
    step = min(np.sqrt(2 / df.max()), 0.4)
    logs = np.clip(logs - centre, -_RANGE, _RANGE)
    grid = np.arange(np.floor(logs.min() / step) - 4, (logs.max() + 8) / step) * step
    posterior, kind = _posterior(logs, df, grid)
    # With two terms, the χ² tail is an exponential.
    half_explained = (1 - left) / np.maximum(left, 1e-300) * df * np.exp(logs) / 2
    tails = half_explained[:, None] * -np.exp(-grid)
    np.exp(np.maximum(tails, -690, out=tails), out=tails)
    result[tested] = np.minimum(np.einsum("gk,gk->g", posterior[kind], tails), 1)
    return result, variances


def _trend(logs: Floats, levels: Floats) -> Floats:
    """Fit a spline to log variances, and shrink it towards a constant by its F ratio."""
    design, logs = spline_trend(levels, np.isfinite(levels)), logs - logs.mean()
    fitted = design @ np.linalg.lstsq(design, logs)[0]
    by_chance = (design.shape[1] - 1) * np.var(logs - fitted)
    shrunk: Floats = fitted * (1 - by_chance / max(fitted @ fitted, by_chance, 1e-300))
    return shrunk


def _posterior(logs: Floats, df: Floats, grid: Floats) -> tuple[Floats, Ints]:
    """Return kinds × grid of probabilities, and each gene's kind: its df and rounded variance."""
    step = grid[1] - grid[0]
    keys = np.round(logs / step * 8) + 1j * df
    kinds, kind, counts = np.unique(keys, return_inverse=True, return_counts=True)
    ratios = kinds.real[:, None] * step / 8 - grid
    likelihoods = np.exp(kinds.imag[:, None] / 2 * (1 + ratios - np.exp(ratios)))
    weights = np.ones(len(grid))
    pseudo = step * max(_PSEUDO_GENES, _PSEUDO_FOR_FEW_DF / np.median(df) ** 2)
    for _ in range(_EM_STEPS):
        weights = weights * ((counts / (likelihoods @ weights)) @ likelihoods) + pseudo
    likelihoods *= weights
    return likelihoods / likelihoods.sum(axis=1, keepdims=True), kind
