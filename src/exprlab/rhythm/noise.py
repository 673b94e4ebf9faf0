"""Learn from all genes how noise is correlated over time and between replicates.

A short series says little about its own autocorrelation, but thousands of them show how it is
distributed over genes. That distribution is the prior, and each gene's residuals update it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import run_tasks
from exprlab._stats.harmonic import trend_column, waves
from exprlab._stats.projection import Projection, project_out, residuals, restricted_log_likelihood
from exprlab._stats.timecourse import median_step
from exprlab.rhythm.course import gene_blocks

AUTOCORRELATIONS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9)
_STRATA = 5
_MIN_STRATUM = 200
_FEW_GENES = 50
_MIN_TIME_DF = 4
_MIN_FLEXIBLE_DF = 8
_MIN_GAIN = 2.0
"""The gain in log likelihood that it takes to give up white noise."""
_MIN_WEIGHT = 0.005
_EM_STEPS = 300


@dataclass(frozen=True)
class Noise:
    """Candidate covariances (None is white), and genes × candidates of their probabilities."""

    covariances: list[Floats | None]
    posterior: Floats
    table: pd.DataFrame
    steps: tuple[str, ...]
    warnings: tuple[str, ...]


def learn_noise(
    ranks: Floats, spread: Floats, times: Floats, nuisance: Floats, period: float
) -> Noise:
    """Estimate the noise of each gene. ``spread`` in (0, 1] ranks the genes' variability."""
    designs = _designs(times, nuisance, period)
    time_df = _time_df(times, designs[0])
    rhos = AUTOCORRELATIONS if time_df >= _MIN_TIME_DF else (0.0,)
    shared = shared_by_replicates(ranks, times, designs[-1])
    shares = (0.0, shared / 3, shared, 3 * shared, 10 * shared) if shared else (0.0,)
    candidates = np.array([(rho, share) for share in shares for rho in rhos])
    covariances = [_covariance(times, rho, share) for rho, share in candidates]

    n_strata = int(np.clip(len(ranks) // _MIN_STRATUM, 1, _STRATA))
    strata = np.minimum((spread * n_strata).astype(np.int64), n_strata - 1)
    # Signal that a design misses only adds autocorrelation, so the smaller estimate is kept.
    posterior = noise_posterior(ranks, strata, designs[-1], covariances)
    if len(designs) > 1 and (posterior @ candidates[:, 0]).any():
        plain = noise_posterior(ranks, strata, designs[0], covariances)
        posterior = min(plain, posterior, key=lambda shares: shares.mean(axis=0) @ candidates[:, 0])

    mean_rho = pd.Series(posterior @ candidates[:, 0]).groupby(strata + 1)
    table = mean_rho.agg(genes="size", autocorrelation="mean").rename_axis("variability group")
    used = np.flatnonzero(posterior.any(axis=0))
    steps, warnings = _remarks(len(ranks), time_df, shared)
    return Noise(
        [covariances[i] for i in used], posterior[:, used], table.reset_index(), steps, warnings
    )


def replicate_correlation(ranks: Floats, times: Floats, nuisance: Floats, period: float) -> float:
    """Return the correlation between the noise of replicates, in the typical gene."""
    shared = shared_by_replicates(ranks, times, _designs(times, nuisance, period)[-1])
    return shared / (1 + shared)


def _designs(times: Floats, nuisance: Floats, period: float) -> list[Floats]:
    """Return the tested model and, if the times can bear it, one nearer to real rhythms."""
    x, wave = trend_column(times), waves(times, period)
    plain = np.column_stack([nuisance, wave])
    flexible = np.column_stack([plain, x, x**2, x * wave, waves(times, period / 2)])
    if _time_df(times, flexible) >= _MIN_FLEXIBLE_DF:
        return [plain, flexible]
    # With few times, the shape of real rhythms would pass for noise that replicates share.
    peaked = np.column_stack([plain, waves(times, period / 2)])
    replicated = len(np.unique(times)) < len(times)
    few = _time_df(times, plain) < _MIN_TIME_DF
    return [plain, peaked] if replicated and few and _time_df(times, peaked) else [plain]


def _by_time(times: Floats) -> Floats:
    members: Floats = (times[:, None] == np.unique(times)).astype(float)
    return members


def _time_df(times: Floats, design: Floats) -> int:
    """Count the differences between times that the design leaves unexplained."""
    return project_out(design).df - project_out(np.column_stack([design, _by_time(times)])).df


def _covariance(times: Floats, rho: float, share: float) -> Floats | None:
    """Return the covariance of samples, or None for white noise.

    The means at successive times follow an autoregression, and replicates scatter around them.
    ``share`` is further variance that the replicates of one time have in common.
    """
    if rho == share == 0:
        return None
    # Times that nearly coincide would otherwise be taken to have the same noise.
    distinct, which, counts = np.unique(times, return_inverse=True, return_counts=True)
    clock = np.cumsum(np.maximum(np.diff(distinct, prepend=distinct[0]) / median_step(times), 0.25))
    lags = np.abs(clock[which][:, None] - clock[which])
    of_mean = 1 / np.sqrt(np.outer(counts[which], counts[which]))
    covariance: Floats = np.eye(len(times)) - (lags == 0) * of_mean + rho**lags * (of_mean + share)
    return covariance


def shared_by_replicates(ranks: Floats, times: Floats, design: Floats) -> float:
    """Return the variance that replicates have in common, over their own. Separate animals give 0.

    The typical gene decides, so the rhythms that a wave fits badly do not count as such noise.
    """
    within = project_out(np.column_stack([design, _by_time(times)]))
    time_df = _time_df(times, design)
    if within.df < 2 or time_df < 1:
        return 0.0
    # Gaps would change the degrees of freedom, so the most complete genes are used.
    n_gaps = np.isnan(ranks).sum(axis=1)
    sample = ranks[n_gaps <= np.quantile(n_gaps, 0.1)][:5000]
    within_df = within.df - np.isnan(sample).sum(axis=1)
    if within_df.min() < 1:
        return 0.0
    pure = np.nansum(residuals(sample, within) ** 2, axis=1)
    misfit = np.nansum(residuals(sample, project_out(design)) ** 2, axis=1) - pure
    f_ratios = (misfit / time_df) / np.maximum(pure / within_df, 1e-6)
    ratio = float(np.median(f_ratios / fdtri(time_df, within_df, 0.5)))
    error = 1.25 * np.sqrt((2 / time_df + 2 / within.df) / len(sample))
    replicates = len(times) / len(np.unique(times))
    return min((ratio - 1) / replicates, 1e3) if ratio > max(np.exp(3 * error), 1.1) else 0.0


def noise_posterior(
    ranks: Floats, strata: Ints, design: Floats, covariances: list[Floats | None]
) -> Floats:
    """Return genes × candidates of probabilities, with a prior learned in each stratum."""
    if len(covariances) == 1:
        return np.ones((len(ranks), 1))
    projections = [project_out(design, covariance) for covariance in covariances]
    parts = run_tasks(
        _likelihoods, gene_blocks(ranks), shared=(projections,), label="Learning the noise"
    )
    likelihoods = np.vstack(parts)
    for stratum in np.unique(strata):
        members = strata == stratum
        likelihoods[members] *= _mixture_weights(likelihoods[members])
    posterior: Floats = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    return posterior


def _likelihoods(projections: list[Projection], ranks: Floats) -> Floats:
    logs = restricted_log_likelihood(ranks, projections)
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


def _remarks(n_genes: int, time_df: int, shared: float) -> tuple[tuple[str, ...], tuple[str, ...]]:
    steps, warnings = [], []
    if time_df < _MIN_TIME_DF:
        steps.append(
            "There are too few times to estimate autocorrelation, so noise at different times was "
            "taken as independent, as it is for separate animals or cultures."
        )
    elif n_genes < _FEW_GENES:
        warnings.append(
            f"With fewer than {_FEW_GENES} genes, the autocorrelation of the noise is uncertain. "
            "If the noise drifts slowly, the p-values may be too small."
        )
    if shared:
        steps.append(
            "Replicates resemble each other more than independent samples would (correlation "
            f"{shared / (1 + shared):.2f} in the typical gene), and the test allowed for that."
        )
    return tuple(steps), tuple(warnings)
