"""Pure profiles from mixtures of known composition, with intervals.

Each gene is regressed on the fractions. The default estimate is then shrunk: a gene's departures
from its mean level, relative to that level, have a normal prior. Its width is one of several,
whose shares are fitted across genes (empirical Bayes). So types are drawn together as far as
noise hides their differences, and each is given its mean over the positive values.

``huber`` cuts residuals at 1.345 · MAD · √(1 − leverage), which also catches an outlier in the most
extreme mixture. The bootstrap refits to leverage-corrected residuals, resampled among genes of like
brightness.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, ndtri, stdtrit

from exprlab._data.status import OK, Statuses
from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import generator, run_tasks
from exprlab._stats.averages import mean_levels
from exprlab._stats.linear import solve_genes, weighted_grams
from exprlab._stats.nnls import nnls
from exprlab._stats.robust import fit_huber, residual_scale
from exprlab.mixture.misfit import misfit_variance
from exprlab.mixture.noise import (
    Noise,
    bin_medians,
    gene_blocks,
    gene_sample,
    level_bins,
    measure_noise,
    noise_shape,
    regression_status,
)
from exprlab.mixture.options import Interval, Method

_PRIOR_VARIANCES = np.geomspace(0.01, 10, 17) ** 2
"""Widths from a hundredth of the level, which is no difference, to ten times, which is no prior."""
_EM_ROUNDS = 40
"""A fixed number for speed: neighbouring widths trade shares slowly, and shrink nearly alike."""

NEGATIVE = "negative estimate"
_ROBUST = ("huber", "huber-rlm")
_IMPULSE = 5
"""A Huber residual beyond this many standard deviations says nothing about the gene's noise."""


@dataclass(frozen=True)
class Settings:
    """How profiles and their intervals are estimated."""

    method: Method
    interval: Interval
    confidence: float
    seed: int
    misfit: bool

    @property
    def robust(self) -> bool:
        return self.method in _ROBUST

    @property
    def quantile(self) -> float:
        return (1 + self.confidence) / 2


def fit_profiles(
    values: Floats, design: Floats, settings: Settings, alternatives: Floats | None
) -> tuple[Floats, Statuses]:
    """Return (estimate, lower, upper) × genes × types, and each gene's status.

    ``alternatives`` are other plausible designs; their spread widens the intervals.
    """
    status = regression_status(values, design)
    usable = np.flatnonzero(status == OK)
    levels = mean_levels(values)[usable]
    relative = values[usable]
    relative /= levels[:, None]
    table = np.full((3, len(values), design.shape[1]), np.nan)
    table[:, usable] = _fit_usable(relative, levels, design, settings, alternatives)
    table[:, usable] *= levels[:, None]
    status[(table[0] < 0).any(axis=1)] = NEGATIVE
    return table, status


def _fit_usable(
    relative: Floats,
    levels: Floats,
    design: Floats,
    settings: Settings,
    alternatives: Floats | None,
) -> tuple[Floats, Floats, Floats]:
    """Return estimates and their bounds.

    Intervals that were centred on a shrunken or bounded estimate would inherit its bias. They
    stay around the unbiased one, and are stretched if they would not reach the estimate.
    """
    if settings.robust:
        estimate = centre = _in_blocks(relative, design, settings.method)
        cleaned = _without_impulses(relative, levels, design, estimate)
        noise = measure_noise(cleaned, levels, design)
        had_impulse = (np.isnan(cleaned) & np.isfinite(relative)).any(axis=1, keepdims=True)
        extra = had_impulse * (estimate - noise.coefficients) ** 2
    else:
        cleaned, noise = relative, measure_noise(relative, levels, design)
        estimate = centre = noise.coefficients
        extra = np.zeros(centre.shape)
    if settings.method == "shrunken":
        estimate = shrunken_profiles(relative, design, noise)
    elif settings.method == "nnls":
        estimate = _in_blocks(relative, design, settings.method)
    if alternatives is not None:
        extra += _design_variance(centre, design, alternatives)
    if settings.misfit:
        extra += misfit_variance(cleaned, levels, design, estimate, noise.power)
    extra *= ndtri(settings.quantile) ** 2
    below, above = _margins(noise, design, settings)
    lower, upper = centre - np.sqrt(below**2 + extra), centre + np.sqrt(above**2 + extra)
    if settings.method in ("shrunken", "nnls"):
        lower, upper = np.clip(lower, 0, estimate), np.maximum(upper, estimate)
    return estimate, lower, upper


def _in_blocks(relative: Floats, design: Floats, method: Method) -> Floats:
    genes = gene_blocks(len(relative), design)
    shared = (relative, design, method)
    return np.concatenate(run_tasks(_solve, genes, shared=shared, label="Estimating profiles"))


def _solve(values: Floats, design: Floats, method: Method, genes: slice = slice(None)) -> Floats:
    values = values[genes]
    if method == "nnls":
        seen = np.isfinite(values)
        return nnls(weighted_grams(seen, design), np.where(seen, values, 0) @ design)
    return fit_huber(values, design, leverage=method == "huber")


def _without_impulses(relative: Floats, levels: Floats, design: Floats, robust: Floats) -> Floats:
    """Blank the values that lie far outside both the gene's own noise and that of its bin."""
    fitted = robust @ design.T
    sizes = np.abs(relative - fitted)
    sizes /= np.maximum(fitted, 1, out=fitted)
    counts = np.isfinite(relative).sum(axis=1)
    k = design.shape[1]
    typical = bin_medians(np.nansum(sizes**2, axis=1) / (counts - k), level_bins(levels))
    own = residual_scale(sizes, k)
    impulses = sizes > _IMPULSE * np.maximum(np.sqrt(typical), own)[:, None]
    cleaned = np.where(impulses, np.nan, relative)
    hit = np.flatnonzero(impulses.any(axis=1))
    lost = hit[np.isnan(solve_genes(cleaned[hit], design).coefficients[:, 0])] if len(hit) else hit
    cleaned[lost] = relative[lost]
    return cleaned


def _margins(noise: Noise, design: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """Return how far the intervals reach below and above their centres."""
    unit = np.sqrt(noise.unit_variances)
    if settings.interval == "bootstrap":
        # A bin is sent by itself, as its task needs no other genes.
        pools = [noise.residuals[members] for members in noise.bins]
        shared = (design, settings)
        ends = run_tasks(_bootstrap, pools, shared=shared, seed=settings.seed, label="Resampling")
        below, above = np.empty((2, *unit.shape))
        for members, (low, high) in zip(noise.bins, ends, strict=True):
            below[members], above[members] = -low, high
        return below * unit, above * unit
    variance, df = noise.moderated() if settings.interval == "moderated" else noise.pooled()
    distinct, which = np.unique(df, return_inverse=True)
    margin: Floats = (
        unit * (np.sqrt(variance) * stdtrit(distinct, settings.quantile)[which])[:, None]
    )
    if settings.robust:
        gaussian = generator(settings.seed).standard_normal((2000, len(design)))
        robust = np.std(_errors(gaussian, design, settings.method), axis=0)
        margin *= robust / np.std(_errors(gaussian, design, "least-squares"), axis=0)
    return margin, margin


def _bootstrap(
    design: Floats, settings: Settings, residuals: Floats, rng: np.random.Generator
) -> Floats:
    """Return the percentiles of the error, which is the same for every gene of a bin."""
    draws = max(1000, math.ceil(20 / (1 - settings.confidence)))
    pool = residuals[np.isfinite(residuals)]
    errors = _errors(rng.choice(pool - pool.mean(), (draws, len(design))), design, settings.method)
    ends: Floats = np.quantile(errors, [1 - settings.quantile, settings.quantile], axis=0)
    return ends


def _errors(noise: Floats, design: Floats, method: Method) -> Floats:
    """Return the estimates from pure noise, in least-squares standard errors for unit noise."""
    inverse = np.linalg.pinv(design)
    robust = method in _ROBUST
    estimates = _solve(noise, design, method) if robust else noise @ inverse.T
    scaled: Floats = estimates / np.linalg.norm(inverse, axis=1)
    return scaled


def _design_variance(profiles: Floats, design: Floats, alternatives: Floats) -> Floats:
    """Return the mean squared change in the profiles under the other designs."""
    changes = np.linalg.pinv(alternatives) @ design - np.eye(design.shape[1])
    spreads = np.einsum("bki,bkj->kij", changes, changes) / len(changes)
    return np.column_stack([np.sum(profiles @ spread * profiles, axis=1) for spread in spreads])


@dataclass(frozen=True)
class _Contrasts:
    """The differences between a gene's types, rotated so that their errors are independent."""

    values: Floats
    variances: Floats
    loadings: Floats
    """The covariance of each type's estimate with each contrast."""

    def likelihoods(self) -> Floats:
        totals = self.variances[:, None] + _PRIOR_VARIANCES[:, None]
        logs = -0.5 * np.sum(np.log(totals) + self.values[:, None] ** 2 / totals, axis=2)
        scaled: Floats = np.exp(logs - logs.max(axis=1, keepdims=True))
        return scaled


def shrunken_profiles(relative: Floats, design: Floats, noise: Noise) -> Floats:
    """Return positive profiles, genes × types, relative to each gene's level."""
    variance, _ = noise.moderated()
    sample = gene_sample(len(relative), len(design), 4000)
    likelihoods = _contrasts(relative[sample], design, noise.power, variance[sample]).likelihoods()
    shares = np.ones(len(_PRIOR_VARIANCES))
    for _ in range(_EM_ROUNDS):
        # No width is ruled out: the rare gene that needs one may not be in the sample.
        shares = shares * np.mean(likelihoods / (likelihoods @ shares)[:, None], axis=0) + 1e-6
    shared = (relative, design, noise, variance, shares)
    genes = gene_blocks(len(relative), design)
    return np.concatenate(run_tasks(_shrink, genes, shared=shared, label="Estimating profiles"))


def _contrasts(relative: Floats, design: Floats, power: float, variance: Floats) -> _Contrasts:
    fit = solve_genes(relative, design)
    covariance = fit.sandwich(noise_shape(fit, power))[0] * variance[:, None, None]
    k = design.shape[1]
    basis = np.linalg.svd(np.eye(k) - 1 / k)[0][:, : k - 1]
    variances, rotation = np.linalg.eigh(basis.T @ covariance @ basis)
    directions = basis @ rotation
    values = np.einsum("gk,gkj->gj", fit.coefficients, directions)
    return _Contrasts(values, variances, covariance @ directions)


def _shrink(
    relative: Floats, design: Floats, noise: Noise, variance: Floats, shares: Floats, genes: slice
) -> Floats:
    contrasts = _contrasts(relative[genes], design, noise.power, variance[genes])
    posterior = contrasts.likelihoods() * shares
    posterior /= posterior.sum(axis=1, keepdims=True)
    totals = contrasts.variances[:, None] + _PRIOR_VARIANCES[:, None]
    precision = np.sum(posterior[:, :, None] / totals, axis=1)
    pull = np.einsum("gkj,gj->gk", contrasts.loadings, precision * contrasts.values)
    before = noise.unit_variances[genes] * variance[genes, None]
    after = before - np.einsum("gkj,gj->gk", contrasts.loadings**2, precision)
    spread = np.sqrt(np.maximum(after, 1e-12 * before))
    # A mean far below zero shows a misfit, not a level known to be tiny, so it counts as zero.
    centre = np.maximum(noise.coefficients[genes] - pull, 0)
    with np.errstate(over="ignore"):
        lift = np.sqrt(2 / np.pi) / erfcx(-centre / (spread * np.sqrt(2)))
    positive_mean: Floats = centre + spread * lift
    return positive_mean
