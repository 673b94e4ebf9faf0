"""The default test: a wave that may be peaked, in noise that is learned from all genes.

It has two stages. The first asks how well a wave fits a gene's shape, whatever its size. The
second asks whether that size is more than the noise of other genes would explain. Short series
lean on the second, and long ones on the first.

A gene is tested by generalized least squares under each candidate noise, against simulated series,
and the p-values are averaged by how probable each is for that gene. Beyond about 0.005 the tail is
extrapolated. The genes' variances may have any distribution, so a few very noisy genes are not
called. The score is the wave's size over the sum of the gene's noise and the 90th percentile of all
genes' noise.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtri, polygamma

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.averages import row_means
from exprlab._stats.covariance import Covariance
from exprlab._stats.harmonic import fit_waves, trend_column, waves
from exprlab._stats.projection import project_out, residual_squares
from exprlab._stats.ranks import mid_ranks, sample_rows
from exprlab._stats.variance_mixture import moderated_p_values
from exprlab.rhythm.course import Course, Outcome, gene_blocks
from exprlab.rhythm.noise import learn_noise, trend_covariance
from exprlab.rhythm.null import Null, WaveTest, rank_scores, simulate_null

_DRAWS = 50_000
"""For all nulls together. They only correct the F distribution, which is never far off."""
_LEVEL_BINS = 20
_MIN_BIN = 25
"""Conventions, both: more bins follow the level more closely, but their medians are noisier."""
RANKS_FROM, ONLY_RANKS_FROM = 8, 18
"""Samples. Eight have too few orders for a small p-value; at 18, ranks lose only a few per cent of
the power. In between, their share in the scores rises evenly."""
_MAX_PEAKEDNESS = 0.5
"""A convention: the second harmonic counts at most half as much as the first."""
_DRIFTS = (0.0, 0.04, 0.08, 0.12)
"""Relative spreads of the cells' speeds. With the last, a wave fades to a third in two cycles."""
_BEST_SHARE, _MIN_BEST = 0.05, 20
"""The genes that show what the waves look like."""


def robust_test(course: Course, *, fixed_trend: bool, seed: int) -> Outcome:
    """Test under each candidate noise, average the p-values, and moderate them.

    Unless ``fixed_trend``, a trend and a shock at the start are noise of the size that the genes
    show. Fitting a trend in full would cost a series of eight samples half its calls.
    """
    times, periods, typical = course.times, course.periods, course.typical_period()
    ranked = float(np.interp(len(times), (RANKS_FROM, ONLY_RANKS_FROM), (0, 1)))
    items = gene_blocks(course.values)
    scores = np.vstack(run_tasks(rank_scores, items, shared=(ranked,), label="Ranking"))
    noise = learn_noise(scores, _spread_ranks(course.values), course, typical)
    nuisance, covariances, few = course.nuisance, noise.covariances, sample_rows(scores)
    # A few genes would choose the shape that flatters them.
    shape = _wave_shape(few, course, typical) if len(few) >= 5 * _MIN_BEST else (0.0, 0.0)
    inflation = np.array([_variance_inflation(course, typical, each) for each in covariances])
    if course.trend and not fixed_trend:
        nuisance = replace(course, trend=False).nuisance
        trends = trend_covariance(few, course, typical)
        white = Covariance.within(np.arange(len(times)))
        covariances = [trends + (each or white) for each in covariances]

    tests = [WaveTest(times - times.min(), periods, nuisance, each, *shape) for each in covariances]
    max_gaps = int(np.isnan(scores).sum(axis=1).max())
    shared = (max_gaps, ranked, _DRAWS // len(tests))
    nulls = run_tasks(simulate_null, tests, shared=shared, seed=seed, label="Simulating the null")
    parts = [
        (course.values[block], scores[block], noise.posterior[block])
        for block in blocks(len(scores), len(gene_blocks(scores, width=4 * len(periods))[0]))
    ]
    tested = run_tasks(_test_block, parts, shared=(tests, nulls), label="Testing genes")
    of_shape, period, total, df = np.hstack(tested)
    p_value, variance = moderated_p_values(of_shape, total, df, row_means(course.values))
    return Outcome(
        p_value,
        period,
        score=None,
        weights=_weights(variance, df),
        variance_inflation=noise.posterior @ inflation,
        noise=noise.table,
        steps=noise.steps,
        warnings=noise.warnings,
    )


def _test_block(
    tests: list[WaveTest], nulls: list[Null], item: tuple[Floats, Floats, Floats]
) -> Floats:
    """Return the p-value of each shape, its period, the values' sum of squares, and its df."""
    values, scores, posterior = item
    n_gaps = np.isnan(scores).sum(axis=1)
    p_value = np.zeros(len(scores))
    support = np.zeros((len(scores), len(tests[0].periods)))
    for test, null, weight in zip(tests, nulls, posterior.T, strict=True):
        evidence = test.evidence(scores)
        p_value += weight * null.p_values(np.fmax.reduce(evidence, axis=1), n_gaps)
        support += weight[:, None] * np.nan_to_num(evidence, nan=-1)
    # The determinant puts the sums of squares under all covariances on one scale.
    flats = [test.model.nuisance for test in tests]
    totals, df, _ = residual_squares(values, flats)
    scales = np.array([flat.log_determinant / flat.df for flat in flats])
    log_total = np.einsum("gk,gk->g", posterior, np.log(totals.T) + scales)
    # Coarse values, which tie, can fit exactly by accident.
    tied = (np.diff(np.sort(values, axis=1)) == 0).any(axis=1)
    p_value[tied] = np.maximum(p_value[tied], _one_arrangement(values[tied]))
    period = tests[0].periods[support.argmax(axis=1)]
    return np.array([np.minimum(p_value, 1), period, np.exp(log_total), df[-1] - 2])


def _weights(variance: Floats, df: Floats) -> Floats:
    """Weight the genes by the rank of their residual variance: strong rhythms fit a wave loosely.

    The ranks count only as far as the variances differ by more than chance. Their square was chosen
    on the yeast and liver series, where it gains known genes and costs few other calls.
    """
    tested = ~np.isnan(variance)
    if tested.sum() < 2:
        return np.ones(len(variance))
    chance = polygamma(1, np.median(df[tested]) / 2)
    real = 1 - chance / max(np.log(variance[tested]).var(), chance)
    weights: Floats = 1 + real * (3 * (mid_ranks(variance) / tested.sum()) ** 2 - 1)
    return weights


def _wave_shape(scores: Floats, course: Course, period: float) -> tuple[float, float]:
    """Return how peaked the waves of the best genes are, and how fast they fade.

    The first is the share of the second harmonic that is signal.
    """
    times, nuisance, one = course.times - course.times.min(), course.nuisance, np.array([period])
    flat = project_out(nuisance)
    first = fit_waves(scores, times, one, flat).evidence[:, 0]
    best = scores[np.argsort(-first)[: max(int(_BEST_SHARE * len(scores)), _MIN_BEST)]]
    drift = max(_DRIFTS, key=lambda d: np.nansum(fit_waves(best, times, one, flat, d).pve))
    beside = project_out(np.hstack([nuisance, waves(times, period, drift)]))
    second = fit_waves(best, times, one / 2, beside, drift)
    usable = (second.df > 0) & ~np.isnan(second.explained)
    if not usable.any():
        return 0.0, drift
    df = second.df[usable]
    ratio = np.median(second.explained[usable] / second.rss[usable] * df / 2 / fdtri(2, df, 0.5))
    return min(1 - 1 / max(float(ratio), 1), _MAX_PEAKEDNESS), drift


def _one_arrangement(values: Floats) -> Floats:
    """Return the chance of one order of each gene's values. No rank test can give less."""
    ordered = np.sort(values, axis=1)
    position = np.arange(1, values.shape[1] + 1)
    starts = np.maximum.accumulate(
        np.where(np.diff(ordered, prepend=-np.inf) != 0, position, 0), axis=1
    )
    logs = np.where(np.isnan(ordered), 0, np.log((position - starts + 1) / position)).sum(axis=1)
    chance: Floats = np.exp(np.maximum(logs, -690))
    return chance


def _spread_ranks(values: Floats) -> Floats:
    """Rank genes by standard deviation, in (0, 1], less what faint expression alone explains."""
    spread = np.concatenate([np.nanstd(block, axis=1, ddof=1) for block in gene_blocks(values)])
    level = np.concatenate([np.nanmean(block, axis=1) for block in gene_blocks(values)])
    n_bins = min(_LEVEL_BINS, len(values) // _MIN_BIN)
    # Log ratios and centred values have no level to speak of.
    if n_bins > 1 and np.std(level) > np.median(spread):
        bins = np.array_split(np.argsort(level, kind="stable"), n_bins)
        typical = np.array([np.median(spread[genes]) for genes in bins])
        excess = np.maximum(typical / np.median(typical[n_bins // 2 :]), 1)
        spread /= np.interp(level, [np.median(level[genes]) for genes in bins], excess)
    return mid_ranks(spread) / len(spread)


def _variance_inflation(course: Course, period: float, covariance: Covariance | None) -> float:
    """Return the true variance of least-squares waves over the one that white noise implies."""
    if covariance is None:
        return 1.0
    wave = waves(course.times, period)
    # Fitting the period as well takes more of the slow noise out of the residuals.
    turning = [trend_column(course.times) * wave] if len(course.periods) > 1 else []
    design = np.column_stack([course.nuisance, *turning, wave])
    estimator, residual = np.linalg.pinv(design)[-2:], project_out(design)
    of_waves = covariance.along(estimator) / np.sum(estimator**2)
    return float(of_waves * residual.df / (covariance.trace - covariance.along(residual.basis.T)))
