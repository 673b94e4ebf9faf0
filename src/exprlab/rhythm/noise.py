"""What the genes of a time course show together: their noise, and any wave of whole samples.

Genes are split into five groups by variability. In each, the distribution of first-order
autocorrelation (0 to 0.9; to 0.3 in one cycle) is estimated from the residuals by maximum
likelihood. Signal that a model misses only adds autocorrelation, so this is also done with a richer
model where the times allow, and the smaller estimate is kept. Replicates that agree better than
independent samples would share some noise; from a correlation of 0.5, they are averaged.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import flag
from exprlab._stats.autoregression import (
    AUTOCORRELATIONS,
    between_time_df,
    noise_covariance,
    noise_posterior,
    shared_by_replicates,
)
from exprlab._stats.averages import column_medians, median, row_means
from exprlab._stats.covariance import Covariance
from exprlab._stats.harmonic import fit_waves, trend_column, waves
from exprlab._stats.projection import project_out, residual_squares
from exprlab._stats.ranks import mid_ranks, sample_rows
from exprlab._stats.timecourse import median_step
from exprlab.rhythm.course import Course

_MIN_GENES = 200
"""In a smaller table, most genes might truly cycle together."""
_DOUBTFUL_SHIFT = 1.0
"""A common wave of this many noise variances makes about 12% of flat genes reach p < 0.05."""

_STRATA, _MIN_STRATUM = 5, 200
"""Variable genes have other noise than quiet ones, so each group of them gets its own prior."""
_ONE_CYCLE_LIMIT = 0.3
"""In one cycle, slower noise is the same thing as a wave's shape. Chosen on two series of malaria
parasites: less admits calls that the other donor does not confirm, and more loses many it does."""
_FEW_GENES = 50
"""A convention for a warning: the autocorrelation is learnt over genes, so it needs many."""
MIN_TIME_DF = 4
"""A convention: fewer degrees of freedom between times say too little about autocorrelation."""
_MIN_FLEXIBLE_DF = 8
"""A convention: twice the least, so that the further terms leave enough to judge the noise by."""


@dataclass(frozen=True)
class Noise:
    """Candidate covariances (None is white), and genes × candidates of their probabilities."""

    covariances: list[Covariance | None]
    posterior: Floats
    table: pd.DataFrame
    steps: tuple[str, ...]
    warnings: tuple[str, ...]


def learn_noise(scores: Floats, spread: Floats, course: Course, period: float) -> Noise:
    """Estimate the noise of each gene. ``spread`` in (0, 1] ranks the genes' variability."""
    times, subjects = course.times, course.subjects
    designs = _designs(times, course.nuisance, period)
    # Subjects show their autocorrelation one by one; other replicates only by their means.
    time_df = between_time_df(times, designs[0]) if subjects is None else project_out(designs[0]).df
    rhos: tuple[float, ...] = AUTOCORRELATIONS if time_df >= MIN_TIME_DF else (0.0,)
    if subjects is None:
        cycles = (np.ptp(times) + median_step(times)) / period
        rhos = tuple(
            rho for rho in rhos if rho <= np.interp(cycles, (1, 1.5), (_ONE_CYCLE_LIMIT, 1))
        )
    shared = shared_by_replicates(scores, times, designs[-1], course.nuisance)
    # Genes differ in their share. The less it adds to the variance of a time's mean, the less can
    # its spread be told from the shapes of real waves, so the closer the candidates lie.
    inflation = min(1 + shared * len(times) / len(np.unique(times)), 3)
    shares = shared * inflation ** np.arange(-1.0, 3) if shared else np.zeros(1)
    candidates = np.array([(rho, share) for share in shares for rho in rhos])
    covariances = [noise_covariance(times, rho, share, subjects) for rho, share in candidates]

    n_strata = int(np.clip(len(scores) // _MIN_STRATUM, 1, _STRATA))
    strata = np.minimum((spread * n_strata).astype(np.int64), n_strata - 1)
    # Signal that a design misses only adds autocorrelation, so the smaller estimate is kept.
    posterior = noise_posterior(scores, strata, project_out(designs[-1]), covariances)
    if len(designs) > 1 and (posterior @ candidates[:, 0]).any():
        plain = noise_posterior(scores, strata, project_out(designs[0]), covariances)
        posterior = min(plain, posterior, key=lambda shares: shares.mean(axis=0) @ candidates[:, 0])

    mean_rho = pd.Series(posterior @ candidates[:, 0]).groupby(strata + 1)
    table = mean_rho.agg(genes="size", autocorrelation="mean").rename_axis("variability group")
    used = np.flatnonzero(posterior.any(axis=0))
    steps, warnings = _remarks(len(scores), time_df, rhos == AUTOCORRELATIONS, shared)
    return Noise(
        [covariances[i] for i in used], posterior[:, used], table.reset_index(), steps, warnings
    )


def trend_covariance(scores: Floats, course: Course, period: float) -> Covariance:
    """Return the covariance that trends, and a shock at the start, add to noise of unit variance.

    Whatever synchronizes a culture also induces genes for a while. That is taken to die away
    within about a step, and counts only as far as there are times to tell its size.
    """
    times, x = course.times, trend_column(course.times)
    level = np.hstack([replace(course, trend=False).nuisance, waves(times, period)])
    time_df = between_time_df(times, np.hstack([level, x]))
    share = float(np.interp(time_df, (MIN_TIME_DF, _MIN_FLEXIBLE_DF), (0, 1)))
    if not share:
        return _added_by(x, scores, level)
    shock = np.exp((times.min() - times) / median_step(times))[:, None]
    of_trends = _added_by(x, scores, np.hstack([level, shock]))
    return of_trends + _added_by(shock, scores, np.hstack([level, x])).scaled(np.sqrt(share))


def _added_by(shape: Floats, scores: Floats, design: Floats) -> Covariance:
    """Return the covariance of a shape whose size varies over genes as much as the scores show."""
    without, beside = project_out(design), project_out(np.hstack([design, shape]))
    everywhere = Covariance.within(np.zeros(len(shape), dtype=np.int64), shape[:, 0])
    if without.df == beside.df:  # A covariate has that shape.
        return everywhere.scaled(0)
    total, rss = residual_squares(scores, [without, beside])[0].sum(axis=1)
    df = np.maximum(beside.df - np.isnan(scores).sum(axis=1), 0).mean()
    excess = np.clip((total - rss) * df / max(rss, 1e-12) - 1, 0, 1e4)
    return everywhere.scaled(np.sqrt(excess) / np.linalg.norm(without.apply(shape.T)))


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
    few = between_time_df(times, plain) < MIN_TIME_DF
    return [plain, peaked] if replicated and few and between_time_df(times, peaked) else [plain]


def _remarks(
    n_genes: int, time_df: int, any_rho: bool, shared: float
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    steps, warnings = [], []
    if time_df < MIN_TIME_DF:
        steps.append(
            "There are too few times to estimate autocorrelation, so noise at different times was "
            "taken as independent, as it is for separate animals or cultures."
        )
    elif not any_rho:
        steps.append(
            "In under one and a half cycles, slow noise cannot be told from a wave's shape, so a "
            "smooth rise and fall counts as a rhythm."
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


def common_wave_warnings(course: Course) -> list[str]:
    """Warn if the level of whole samples rises and falls enough to make flat genes rhythmic."""
    if len(course.values) < _MIN_GENES:
        return []
    times, values = course.times, sample_rows(course.values)
    harmonics = np.ptp(times) / np.arange(1, len(np.unique(times)) / 2)
    periods = harmonics if course.period is None else course.periods
    nuisance = project_out(course.nuisance)
    common = fit_waves(_offsets(values)[None], times, periods, nuisance)
    explained = np.nan_to_num(common.explained[0])
    genes = fit_waves(values, times, periods[[explained.argmax()]], nuisance)
    noise = (genes.rss / np.maximum(genes.df, 1))[:, 0]
    if not explained.max() > _DOUBTFUL_SHIFT * median(noise[~np.isnan(noise)]):
        return []
    return [
        "Whole samples rise and fall together, enough to make flat genes look rhythmic. Unless "
        "most genes truly cycle in step, normalize with "
        f"{flag('between', 'quantile')}."
    ]


def replicates_to_merge(course: Course) -> str | None:
    """Say why the replicates of each time must be averaged, if they share most of their noise.

    Their ranks then lie side by side whatever their distance, so no test of ranks can weigh them.
    """
    if len(np.unique(course.times)) == len(course.times):
        return None
    period, few = course.typical_period(), replace(course, values=sample_rows(course.values))
    design = _designs(course.times, course.nuisance, period)[-1]
    shared, merged = (
        shared_by_replicates(mid_ranks(few.values), course.times, design),
        few.by_time(),
    )
    if shared < 1 or not project_out(np.hstack([merged.nuisance, waves(merged.times, period)])).df:
        return None
    return (
        "Replicates share most of their noise, as technical replicates do (correlation "
        f"{shared / (1 + shared):.2f} in the typical gene), so they were averaged."
    )


def _offsets(logs: Floats) -> Floats:
    """Return how far each sample lies above the others, for the typical gene."""
    offsets: Floats = np.nan_to_num(column_medians(logs - row_means(logs)[:, None]))
    return offsets
