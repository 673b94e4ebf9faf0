"""Fourier regression and the Lomb–Scargle periodogram."""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.parallel import generator, run_tasks
from exprlab._stats.moderation import moderate
from exprlab.rhythm.course import Course, Outcome, gene_blocks, log_score
from exprlab.rhythm.null import DRAWS, WaveTest, simulate_null


def fourier_test(course: Course, *, moderated: bool, seed: int) -> Outcome:
    """The F test of a sine and a cosine, as R's ``lm`` or, moderated, limma's ``eBayes``."""
    test = WaveTest(course.times, course.periods, course.nuisance)
    evidence, period, explained, total, df = _best_fits(course.values, test)
    if len(test.periods) > 1 and moderated:
        raise InputError(f"{flag('moderated')} needs a single period, not a range.")
    variance = np.maximum(total - explained, 1e-14 * total) / np.where(df > 0, df, np.nan)
    if moderated:
        shrunk = moderate(variance, df)
        variance, df = shrunk.variance, shrunk.df
    f = explained / 2 / variance
    if len(test.periods) > 1:
        p_value = _simulated_p(course.values, test, evidence, seed)
    else:
        p_value = np.exp(-df / 2 * np.log1p(2 * f / df))
    return Outcome(p_value, period, log_score(p_value), {"f": f})


def lomb_scargle_test(course: Course, *, seed: int) -> Outcome:
    """The largest normalized power over 4n frequencies in the range, with a simulated null."""
    n, periods = len(course.times), course.periods
    if len(periods) > 1:
        periods = 1 / np.linspace(1 / periods[-1], 1 / periods[0], 4 * n)
    test = WaveTest(course.times, periods, np.zeros((n, 1)))
    evidence, period, explained, total, _ = _best_fits(course.values, test)
    power = explained / (2 * total / ((~np.isnan(course.values)).sum(axis=1) - 1))
    p_value = _simulated_p(course.values, test, evidence, seed)
    return Outcome(p_value, period, log_score(p_value), {"power": power})


def _best_fits(values: Floats, test: WaveTest) -> Floats:
    items = gene_blocks(values, width=2 * len(test.periods))
    return np.hstack(run_tasks(_best_in_block, items, shared=(test,), label="Testing genes"))


def _best_in_block(test: WaveTest, values: Floats) -> Floats:
    fits = test.model.fit(values)
    best = np.arange(len(values)), np.nan_to_num(fits.explained, nan=-1).argmax(axis=1)
    df = fits.df[:, 0]
    evidence = np.where(df > 0, fits.evidence[best], np.nan)
    return np.array([evidence, test.periods[best[1]], fits.explained[best], fits.total[:, 0], df])


def _simulated_p(values: Floats, test: WaveTest, evidence: Floats, seed: int) -> Floats:
    n_gaps = np.isnan(values).sum(axis=1)
    null = simulate_null(int(n_gaps.max()), 0, DRAWS, test, generator(seed))
    return null.p_values(evidence, n_gaps)
