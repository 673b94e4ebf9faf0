"""Robust regression for any sampling (after Ahdesmäki et al. 2007).

The fit is Tukey's biweight from a least-absolute-deviation start, a fast stand-in for the
paper's MM-estimate.
"""

from functools import partial

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import kernel
from exprlab._stats.harmonic import waves
from exprlab.rhythm.course import Course, Outcome, log_score
from exprlab.rhythm.grid import allowed_periods, g_statistic
from exprlab.rhythm.permutation import permutation_p_values

_BIWEIGHT = 4.685
_START_ROUNDS = 10
_MAX_ROUNDS = 30


def regression_test(course: Course, *, draws: int, seed: int) -> Outcome:
    """Test the robust amplitude at one period, or the g of a robust spectrum within a range."""
    values, times = course.values, course.times
    if len(course.periods) == 1:
        wave = waves(times, course.periods[0])
        p_value = permutation_p_values(values, partial(_power, wave), limit=draws, seed=seed)
        period = np.full(len(values), course.periods[0])
        return Outcome(p_value, period, log_score(p_value), coefficients=robust_waves(values, wave))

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


def robust_waves(values: Floats, wave: Floats) -> Floats:
    """Return genes × (sine, cosine), fitted beside an intercept. ``wave`` is samples × 2."""
    return _fit_rows(values, wave[None], np.zeros(len(values), dtype=np.int64))


def _fit_rows(values: Floats, all_waves: Floats, which: Ints) -> Floats:
    coefficients = np.empty((len(values), 2))
    _biweight(np.array(values, order="C"), all_waves, np.ascontiguousarray(which), coefficients)
    return coefficients


def _power(wave: Floats, values: Floats) -> Floats:
    power: Floats = (robust_waves(values, wave) ** 2).sum(axis=1)
    return power


def _robust_spectra(values: Floats, all_waves: Floats) -> Floats:
    """Fit each frequency alone, then refit them, strongest first, on the running residuals."""
    alone = np.column_stack([_power(wave, values) for wave in all_waves])
    coefficients = np.empty((len(values), len(all_waves), 2))
    for which in np.argsort(-alone, axis=1).T:
        fitted = np.nan_to_num(_fit_rows(values, all_waves, which))
        coefficients[np.arange(len(values)), which] = fitted
        values = values - np.einsum("gnk,gk->gn", all_waves[which], fitted)
    return coefficients


def _g(all_waves: Floats, allowed: Ints, values: Floats) -> Floats:
    return g_statistic((_robust_spectra(values, all_waves) ** 2).sum(axis=2), allowed)


@kernel
def _biweight(values: Floats, all_waves: Floats, which: Ints, out: Floats) -> None:
    size = values.shape[1]
    points, weights, sizes = np.empty((size, 3)), np.empty(size), np.empty(size)
    for gene in range(len(values)):
        n = 0
        for i in range(size):
            if not np.isnan(values[gene, i]):
                points[n, 0], points[n, 1] = (
                    all_waves[which[gene], i, 0],
                    all_waves[which[gene], i, 1],
                )
                points[n, 2], weights[n] = values[gene, i], 1.0
                n += 1
        sine, cosine = _weighted_fit(points, weights, n, sizes)
        floor = 1e-4 * sizes[:n].sum() / n + 1e-100
        for _ in range(_START_ROUNDS):
            for i in range(n):
                weights[i] = 1 / max(sizes[i], floor)
            sine, cosine = _weighted_fit(points, weights, n, sizes)
        limit = _BIWEIGHT * max(_median_past_two(sizes, n, weights) / 0.6745, floor)
        for _ in range(_MAX_ROUNDS):
            for i in range(n):
                weights[i] = max(0.0, 1 - (sizes[i] / limit) ** 2) ** 2
            new_sine, new_cosine = _weighted_fit(points, weights, n, sizes)
            if np.isnan(new_sine):
                break
            change = abs(new_sine - sine) + abs(new_cosine - cosine)
            sine, cosine = new_sine, new_cosine
            if change < 1e-4 * limit:
                break
        out[gene, 0], out[gene, 1] = sine, cosine


@kernel
def _weighted_fit(points: Floats, weights: Floats, n: int, sizes: Floats) -> tuple[float, float]:
    """Fit rows of (sine, cosine, value), and leave the absolute residuals in ``sizes``."""
    total = mean_s = mean_c = mean_y = 0.0
    for i in range(n):
        total += weights[i]
        mean_s += weights[i] * points[i, 0]
        mean_c += weights[i] * points[i, 1]
        mean_y += weights[i] * points[i, 2]
    mean_s, mean_c, mean_y = mean_s / total, mean_c / total, mean_y / total
    ss = cc = sc = ys = yc = 0.0
    for i in range(n):
        s, c, y = points[i, 0] - mean_s, points[i, 1] - mean_c, points[i, 2] - mean_y
        ss += weights[i] * s * s
        cc += weights[i] * c * c
        sc += weights[i] * s * c
        ys += weights[i] * y * s
        yc += weights[i] * y * c
    determinant = ss * cc - sc * sc
    if not determinant > 1e-13 * (ss + cc) ** 2:
        return np.nan, np.nan
    sine, cosine = (ys * cc - yc * sc) / determinant, (yc * ss - ys * sc) / determinant
    for i in range(n):
        fitted = mean_y + sine * (points[i, 0] - mean_s) + cosine * (points[i, 1] - mean_c)
        sizes[i] = abs(points[i, 2] - fitted)
    return sine, cosine


@kernel
def _median_past_two(sizes: Floats, n: int, ordered: Floats) -> float:
    """Return the median without the two smallest, by insertion, which compiles at once."""
    for i in range(n):
        j = i
        while j > 0 and ordered[j - 1] > sizes[i]:
            ordered[j] = ordered[j - 1]
            j -= 1
        ordered[j] = sizes[i]
    return float(ordered[(n + 1) // 2] + ordered[(n + 2) // 2]) / 2
