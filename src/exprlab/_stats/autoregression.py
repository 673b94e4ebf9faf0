"""Noise that is correlated over time: a first-order autoregression, AR(1), at any times.

A short series says little about its own autocorrelation, but thousands of them show how it is
distributed over genes. That distribution is the prior, and each gene's residuals update it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtri

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.averages import combination_codes
from exprlab._stats.covariance import Covariance
from exprlab._stats.projection import (
    Projection,
    project_out,
    residual_squares,
    restricted_log_likelihood,
    under,
)
from exprlab._stats.ranks import sample_rows

AUTOCORRELATIONS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9)
"""The candidates, from one step to the next. Nearer to 1, noise cannot be told from a trend."""
_MIN_GAIN = 2.0
"""The gain in log likelihood that it takes to give up white noise."""
_MIN_WEIGHT = 0.005
"""Rarer candidates are dropped, since each costs a null of its own."""
_EM_STEPS = 300
"""A convention that trades time for convergence, which is slow in EM."""
_SHAPE_SHARE = 1 / 3
"""A wave whose harmonic has half its amplitude leaves a misfit of 1/4, against an excess of 3/4."""


def ar1_correlation(times: Floats, rho: float, courses: Ints | None = None) -> Covariance:
    """Correlate samples by ``rho`` to the power of their distance in median steps.

    They are in order of time. Those of different ``courses``, such as subjects, are independent.

    >>> ar1_correlation(np.array([0.0, 4, 8, 16]), 0.5).matrix()[0].round(9).tolist()
    [1.0, 0.5, 0.25, 0.0625]
    """
    courses = np.zeros(len(times), dtype=np.int64) if courses is None else courses
    if not rho:
        return Covariance.within(combination_codes(courses, times))
    members = [np.flatnonzero(courses == course) for course in np.unique(courses)]
    steps = np.concatenate([np.diff(np.unique(times[own])) for own in members])
    step, clock = np.median(steps) if len(steps) else 1.0, np.zeros(len(times))
    for own in members:
        distinct, which = np.unique(times[own], return_inverse=True)
        # Times that nearly coincide would otherwise be taken to have the same noise.
        clock[own] = np.cumsum([0, *np.maximum(np.diff(distinct) / step, 0.25)])[which]
    return Covariance.within(courses, clock=-np.log(rho) * clock)


def noise_covariance(
    times: Floats, rho: float, share: float, courses: Ints | None = None, cells: Ints | None = None
) -> Covariance | None:
    """Return the covariance of samples, or None for white noise.

    Noise follows the autoregression along each of the ``courses``, which have one sample a time.
    Without them, the means at successive times follow it, and replicates scatter around those.
    ``share`` is further variance that replicates have in common: the samples of one time, or of
    one of the ``cells`` if there are courses.
    """
    if rho == share == 0:
        return None
    _, which, counts = np.unique(times, return_inverse=True, return_counts=True)
    cells = which if cells is None else cells
    own, of_mean = Covariance.within(np.arange(len(times))), 1 / np.sqrt(counts[which])
    if courses is not None:
        drifting = ar1_correlation(times, rho, courses) if rho else own
        return drifting + Covariance.within(cells, np.sqrt(share)) if share else drifting
    drifting = ar1_correlation(times, rho)
    of_means = drifting.scaled(of_mean)
    if share:
        of_means += drifting.scaled(np.sqrt(share))
    return (
        of_means
        if counts.max() == 1
        else of_means + own + Covariance.within(cells, of_mean, sign=-1)
    )


def project_out_times(times: Floats, design: Floats) -> Projection:
    """Prepare to remove a design and a mean for each time."""
    return project_out(np.hstack([design, times[:, None] == np.unique(times)]))


def between_time_df(times: Floats, design: Floats) -> int:
    """Count the differences between times that the design leaves unexplained."""
    replicated = len(np.unique(times)) < len(times)
    return project_out(design).df - (project_out_times(times, design).df if replicated else 0)


def shared_by_replicates(
    values: Floats, times: Floats, design: Floats, flat: Floats | None = None
) -> float:
    """Return the variance that replicates have in common, over their own. Separate animals give 0.

    The typical gene decides, so the rhythms that a wave fits badly do not count as such noise.
    Where most genes have a rhythm, even that gene is misfitted. Given ``flat``, the design without
    its waves, the misfit that goes with the waves' own size is discounted.
    """
    if len(np.unique(times)) == len(times):
        return 0.0
    plain, within = project_out(design), project_out_times(times, design)
    if within.df < 2 or (time_df := plain.df - within.df) < 1:
        return 0.0
    # Gaps would change the degrees of freedom, so the most complete genes are used.
    n_gaps = np.isnan(values).sum(axis=1)
    sample = sample_rows(values[n_gaps <= np.quantile(n_gaps, 0.1)])
    within_df = within.df - np.isnan(sample).sum(axis=1)
    if within_df.min() < 1:
        return 0.0
    pure, beside = residual_squares(sample, [within, plain])[0]
    misfit = beside - pure
    f_ratios = (misfit / time_df) / np.maximum(pure / within_df, 1e-6)
    ratio = float(np.median(f_ratios / fdtri(time_df, within_df, 0.5)))
    if flat is not None:
        level = project_out(flat)
        wave_df = level.df - within.df - time_df
        fitted = residual_squares(sample, [level])[0, 0] - beside
        f_ratios = (fitted / wave_df) / np.maximum(pure / within_df, 1e-6)
        of_waves = float(np.median(f_ratios / fdtri(wave_df, within_df, 0.5)))
        # Shared noise raises both ratios alike, so their difference is signal.
        ratio -= _SHAPE_SHARE * max(of_waves - ratio, 0)
    # The standard error of a median of log F ratios; the excess must pass three of them.
    error = 1.25 * np.sqrt((2 / time_df + 2 / within.df) / len(sample))
    replicates = len(times) / len(np.unique(times))
    return min((ratio - 1) / replicates, 1e3) if ratio > max(np.exp(3 * error), 1.1) else 0.0


def noise_posterior(
    values: Floats, strata: Ints, white: Projection, covariances: Sequence[Covariance | None]
) -> Floats:
    """Return genes × candidates of probabilities, with a prior learned in each stratum.

    ``white`` removes the design.
    """
    if len(covariances) == 1:
        return np.ones((len(values), 1))
    projections = [under(white, covariance) for covariance in covariances]
    items = [values[rows] for rows in blocks(len(values), 500_000 // values.shape[1])]
    parts = run_tasks(_likelihoods, items, shared=(projections,), label="Learning the noise")
    likelihoods = np.vstack(parts)
    for stratum in np.unique(strata):
        members = strata == stratum
        likelihoods[members] *= _mixture_weights(likelihoods[members])
    posterior: Floats = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    return posterior


def _likelihoods(projections: list[Projection], values: Floats) -> Floats:
    logs = restricted_log_likelihood(values, projections)
    likelihoods: Floats = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -200))
    return likelihoods


def _mixture_weights(likelihoods: Floats) -> Floats:
    """Maximize the likelihood of a mixture of the candidates, the first being white noise."""
    white: Floats = (np.arange(likelihoods.shape[1]) == 0).astype(float)
    ratios = np.asfortranarray(likelihoods / likelihoods[:, :1])
    if ratios.mean(axis=0).max() <= 1:  # No step away from white noise raises the likelihood.
        return white
    weights = np.full(len(white), 1 / len(white))
    for _ in range(_EM_STEPS):
        weights *= (1 / (ratios @ weights)) @ ratios / len(ratios)
    if np.log(ratios @ weights).sum() < _MIN_GAIN:
        return white
    return np.where(weights < _MIN_WEIGHT, 0, weights)
