"""Robust regression of every gene on one design: M-estimates, which give outliers less weight.

Huber's loss and Tukey's biweight share one loop of iteratively reweighted least squares,
`reweighting.reweight`.
"""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import mean_levels
from exprlab._stats.linear import solve_genes
from exprlab._stats.projection import project_out, residuals
from exprlab._stats.reweighting import Schedule, reweight

_MAD = 0.6745
"""The median absolute value of standard normal noise."""
_HUBER, _BIWEIGHT = 1.345, 4.685
"""The cut-offs, in standard deviations, that keep 95% efficiency under normal noise."""
_MAX_ROUNDS = 1000
"""A bound on the time for one gene. Huber's fit is meant to converge long before."""
_SCALE_ROUNDS = 50
"""The leverage variant's scale can cycle, so it is then held, which makes the problem convex."""
_START_ROUNDS, _BIWEIGHT_ROUNDS, _BIWEIGHT_TOLERANCE = 10, 30, 1e-4
"""Loose, for speed: a permutation test repeats the fit thousands of times, and is valid for any
statistic that treats the data and their permutations alike."""
_CLIP, _CLIP_ROUNDS = 2.5, 4
"""A convention that touches about 1% of normal noise, and a fixed few steps towards the fit."""
_MIN_DF_TO_CLIP = 6
"""A convention: the median of fewer free residuals is too unsure to call any an outlier."""


def fit_huber(values: Floats, design: Floats, *, leverage: bool) -> Floats:
    """Return Huber's estimates, genes × terms; NaN for a gene with too few values.

    With ``leverage``, the scale is the MAD about the median, and sample k's cut-off is
    multiplied by √(1 − hₖ). Without, this is ``MASS::rlm``.
    """
    start = solve_genes(values, design)
    errors, coefficients = np.where(start.seen, start.residuals, np.nan), start.coefficients.copy()
    cutoffs, schedule = (
        np.ones((1, len(design))),
        Schedule(_MAX_ROUNDS, _MAX_ROUNDS, 1 / _MAD, 1e-9),
    )
    if leverage:
        cutoffs = np.sqrt(np.maximum(1 - start.leverages(), 1e-4))
        # 1.4826 is 1 / _MAD, as R's mad rounds it.
        schedule = schedule._replace(scale_rounds=_SCALE_ROUNDS, consistency=1.4826, centred=True)
    reweight(
        np.ascontiguousarray(errors),
        design.T[None].copy(),
        np.zeros(len(values), dtype=np.int64),
        _HUBER * cutoffs,
        1e-9 * mean_levels(values),
        np.argsort(errors, axis=1),
        schedule,
        coefficients,
    )
    return coefficients


def fit_biweight(values: Floats, designs: Floats, which: Ints | None = None) -> Floats:
    """Return Tukey's biweight estimates beside an intercept, genes × terms.

    The biweight ignores far outliers altogether, but has local minima. So it starts from least
    absolute deviations, which also give its scale. ``designs`` is designs × samples × terms, and
    ``which`` gives each gene's. A gene whose values cannot tell the terms apart gets NaN.
    """
    n_designs, n, n_terms = designs.shape
    terms = np.ones((n_designs, n_terms + 1, n))
    # Rounding error, such as the sine of π, must not pass for a term.
    terms[:, 1:] = (designs * (np.abs(designs) > 1e-12)).mT
    coefficients = np.zeros((len(values), n_terms + 1))
    schedule = Schedule(
        start_rounds=_START_ROUNDS,
        rounds=_BIWEIGHT_ROUNDS,
        biweight=True,
        scale_rounds=1,
        consistency=1 / _MAD,
        skip=n_terms,
        tolerance=_BIWEIGHT_TOLERANCE * _BIWEIGHT,
        first_to_settle=1,
    )
    reweight(
        np.array(values, order="C"),
        terms,
        np.zeros(len(values), dtype=np.int64) if which is None else which.copy(),
        np.full((1, n), _BIWEIGHT),
        np.full(len(values), 1e-100),
        np.arange(n)[None],
        schedule,
        coefficients,
    )
    return coefficients[:, 1:]


def pseudo_values(values: Floats, design: Floats) -> Floats:
    """Pull outliers in towards the fit, so that least squares on the result is Huber's fit.

    The design spans an intercept. Values that are no outliers come back exactly as they were.
    """
    projection = project_out(design)
    n_terms = len(design) - projection.df
    enough = (~np.isnan(values)).sum(axis=1) - n_terms >= _MIN_DF_TO_CLIP
    pseudo, rows = values.copy(), np.flatnonzero(enough)
    for _ in range(_CLIP_ROUNDS):
        own, before = values[rows], pseudo[rows]
        errors = own - before + residuals(before, projection)
        scale = residual_scale(errors, n_terms)
        limit = np.where(scale > 1e-9, _CLIP * scale, np.inf)[:, None]
        pseudo[rows] = after = own - (errors - np.clip(errors, -limit, limit))
        rows = rows[(np.abs(after - before) > 0).any(axis=1)]
    return pseudo


def residual_scale(errors: Floats, n_terms: int) -> Floats:
    """Estimate each row's standard deviation from the residuals of a robust fit, NaN at gaps.

    A fit can make as many residuals tiny as it has terms, so the median skips those.
    """
    counts = (~np.isnan(errors)).sum(axis=1)
    middle = np.minimum((counts + n_terms - 1) // 2, counts - 1)
    scale: Floats = np.sort(np.abs(errors), axis=1)[np.arange(len(errors)), middle] / _MAD
    return scale
