"""The default test: waves fitted to ranks, allowing for correlated noise."""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.harmonic import waves
from exprlab._stats.projection import project_out
from exprlab._stats.ranks import mid_ranks
from exprlab.rhythm.course import Course, Outcome, gene_blocks
from exprlab.rhythm.noise import learn_noise
from exprlab.rhythm.null import DRAWS, Null, WaveTest, simulate_null

_LEVEL_BINS = 20
_MIN_BIN = 25
_MIN_RANKED = 8
"""Fewer samples have too few orders for a small p-value, so their values are tested instead."""
_UNRANKED = (
    "The series is too short to rank, so the test is of the values, and outliers weigh more."
)


def robust_test(course: Course, *, seed: int) -> Outcome:
    """Test under each candidate noise, and average the p-values by how probable each is."""
    times, periods, nuisance = course.times, course.periods, course.nuisance
    ranked = len(times) >= _MIN_RANKED
    ranks = course.values
    if ranked:
        ranks = np.vstack(run_tasks(mid_ranks, gene_blocks(ranks), label="Ranking"))
    spread = _spread_ranks(course.values)
    typical = course.typical_period()
    noise = learn_noise(ranks, spread, course, typical)

    tests = [WaveTest(times, periods, nuisance, covariance) for covariance in noise.covariances]
    max_gaps = int(np.isnan(ranks).sum(axis=1).max())
    draws = max(DRAWS // len(tests), DRAWS // 4)
    nulls = run_tasks(
        simulate_null,
        tests,
        shared=(max_gaps, ranked, draws),
        seed=seed,
        label="Simulating the null",
    )
    width = 2 * len(periods)
    items = [
        (ranks[block], noise.posterior[block])
        for block in blocks(len(ranks), len(gene_blocks(ranks, width=width)[0]))
    ]
    parts = run_tasks(_test_block, items, shared=(tests, nulls), label="Testing genes")
    p_value, period = np.hstack(parts)
    inflation = np.array([_variance_inflation(test, typical) for test in tests])
    return Outcome(
        p_value,
        period,
        score=None,
        # Under white noise a gene's ranks are independent of its spread, so spread may weight.
        # The power puts most weight on the top fifth, and the floor leaves quiet genes a chance.
        weights=spread**6 + 0.03,
        variance_inflation=noise.posterior @ inflation,
        noise=noise.table,
        steps=noise.steps if ranked else (_UNRANKED, *noise.steps),
        warnings=noise.warnings,
    )


def _test_block(tests: list[WaveTest], nulls: list[Null], item: tuple[Floats, Floats]) -> Floats:
    ranks, posterior = item
    n_gaps = np.isnan(ranks).sum(axis=1)
    p_value = np.zeros(len(ranks))
    support = np.zeros((len(ranks), len(tests[0].periods)))
    for test, null, weight in zip(tests, nulls, posterior.T, strict=True):
        evidence = test.evidence(ranks)
        p_value += weight * null.p_values(np.fmax.reduce(evidence, axis=1), n_gaps)
        support += weight[:, None] * np.nan_to_num(evidence, nan=-1)
    least = _one_arrangement(ranks)
    if ranks.shape[1] < _MIN_RANKED:  # Only coarse values, which tie, fit exactly by accident.
        least *= (np.diff(np.sort(ranks, axis=1)) == 0).any(axis=1)
    p_value = np.clip(p_value, least, 1)
    return np.array([p_value, tests[0].periods[support.argmax(axis=1)]])


def _one_arrangement(ranks: Floats) -> Floats:
    """Return the chance of one order of each gene's values. No rank test can give less."""
    ordered = np.sort(ranks, axis=1)
    position = np.arange(1, ranks.shape[1] + 1)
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


def _variance_inflation(test: WaveTest, period: float) -> float:
    """Return the true variance of least-squares waves over the one that white noise implies."""
    if test.covariance is None:
        return 1.0
    design = np.column_stack([test.nuisance, waves(test.times, period)])
    estimator, residual = np.linalg.pinv(design)[-2:], project_out(design)
    of_waves = np.sum(estimator @ test.covariance * estimator) / np.sum(estimator**2)
    return float(of_waves / (np.sum(residual.matrix * test.covariance) / residual.df))
