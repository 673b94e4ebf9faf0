"""Learn from all genes how noise is correlated over time and between replicates.

A short series says little about its own autocorrelation, but thousands of them show how it is
distributed over genes. That distribution is the prior, and each gene's residuals update it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._stats.autoregression import (
    AUTOCORRELATIONS,
    between_time_df,
    noise_covariance,
    noise_posterior,
    shared_by_replicates,
)
from exprlab._stats.harmonic import trend_column, waves

_STRATA = 5
_MIN_STRATUM = 200
_FEW_GENES = 50
_MIN_TIME_DF = 4
_MIN_FLEXIBLE_DF = 8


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
    time_df = between_time_df(times, designs[0])
    rhos = AUTOCORRELATIONS if time_df >= _MIN_TIME_DF else (0.0,)
    shared = shared_by_replicates(ranks, times, designs[-1])
    shares = (0.0, shared / 3, shared, 3 * shared, 10 * shared) if shared else (0.0,)
    candidates = np.array([(rho, share) for share in shares for rho in rhos])
    covariances = [noise_covariance(times, rho, share) for rho, share in candidates]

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
    if between_time_df(times, flexible) >= _MIN_FLEXIBLE_DF:
        return [plain, flexible]
    # With few times, the shape of real rhythms would pass for noise that replicates share.
    peaked = np.column_stack([plain, waves(times, period / 2)])
    replicated = len(np.unique(times)) < len(times)
    few = between_time_df(times, plain) < _MIN_TIME_DF
    return [plain, peaked] if replicated and few and between_time_df(times, peaked) else [plain]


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
