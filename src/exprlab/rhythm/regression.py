"""Robust regression for any sampling (after Ahdesmäki et al. 2007).

The fit is Tukey's biweight from a least-absolute-deviation start, a fast stand-in for the
paper's MM-estimate.
"""

from functools import partial

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.harmonic import waves
from exprlab._stats.robust import fit_biweight
from exprlab.rhythm.course import Course, Outcome, log_score
from exprlab.rhythm.null import permutation_p_values
from exprlab.rhythm.periodogram import allowed_periods, g_statistic


def regression_test(course: Course, *, draws: int, seed: int) -> Outcome:
    """Test the robust amplitude at one period, or the g of a robust spectrum within a range."""
    values, times = course.values, course.times
    if len(course.periods) == 1:
        wave = waves(times, course.periods[0])
        p_value = permutation_p_values(values, partial(_power, wave), limit=draws, seed=seed)
        period = np.full(len(values), course.periods[0])
        coefficients = fit_biweight(values, wave[None])
        return Outcome(p_value, period, log_score(p_value), coefficients=coefficients)

    n = len(np.unique(times))
    periods = np.ptp(times) * n / (n - 1) / np.arange(1, (n - 1) // 2 + 1)
    all_waves = np.array([waves(times, period) for period in periods])
    allowed = allowed_periods(periods, course.period)
    p_value = permutation_p_values(values, partial(_g, all_waves, allowed), limit=draws, seed=seed)
    coefficients = _robust_spectra(values, all_waves)
    spectra = (coefficients**2).sum(axis=2)
    best = allowed[spectra[:, allowed].argmax(axis=1)]
    return Outcome(
        p_value,
        periods[best],
        log_score(p_value),
        columns={"g": g_statistic(spectra, allowed)},
        coefficients=coefficients[np.arange(len(values)), best],
    )


def _power(wave: Floats, values: Floats) -> Floats:
    power: Floats = (fit_biweight(values, wave[None]) ** 2).sum(axis=1)
    return power


def _robust_spectra(values: Floats, all_waves: Floats) -> Floats:
    """Fit each frequency alone, then refit them, strongest first, on the running residuals."""
    alone = np.column_stack([_power(wave, values) for wave in all_waves])
    coefficients = np.empty((len(values), len(all_waves), 2))
    for which in np.argsort(-alone, axis=1).T:
        fitted = np.nan_to_num(fit_biweight(values, all_waves, which))
        coefficients[np.arange(len(values)), which] = fitted
        values = values - np.einsum("gnk,gk->gn", all_waves[which], fitted)
    return coefficients


def _g(all_waves: Floats, allowed: Ints, values: Floats) -> Floats:
    return g_statistic((_robust_spectra(values, all_waves) ** 2).sum(axis=2), allowed)
