"""Amplitude, peak time and period, with intervals."""

import math

import numpy as np
from scipy.special import stdtrit

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import run_tasks
from exprlab._stats.harmonic import fit_waves, peak_time, trend_column, waves
from exprlab._stats.moderation import moderate
from exprlab._stats.period import shows_repetition
from exprlab._stats.projection import centred, decompose, project_out
from exprlab._stats.robust import pseudo_values
from exprlab.rhythm.course import Course, Outcome, gene_blocks

LEVEL = 0.95
"""The conventional level of confidence."""
_FIELDS = "sine cosine ss cc sc rss df pve wave_size unclipped period ff"
_NEWTON_STEPS = 6
"""Each moves by at most one step of the grid; from within one, three reach four digits."""
_TOO_SMALL = 5.0
"""A convention: a design is too small if a lone wave needs this many times the noise's size."""


def estimate_waves(
    course: Course, outcome: Outcome, *, resistant: bool, refine: bool
) -> dict[str, Floats]:
    """Fit each gene at its period, and return the table's columns with the amplitude score.

    With ``resistant``, residuals beyond 2.5 robust standard deviations are pulled in first. With
    ``refine``, each period is fitted too, starting from the grid, and all intervals allow for that.
    """
    rows = [np.flatnonzero(outcome.period == period) for period in np.unique(outcome.period)]
    items = [
        (block, outcome.period[genes[0]])
        for genes in rows
        if len(genes)
        for block in gene_blocks(course.values[genes], width=refine * course.nuisance.size)
    ]
    shared = (course.times, course.nuisance, resistant, course.periods if refine else None)
    fitted = np.full((len(_FIELDS.split()), len(course.values)), np.nan)
    if items:
        parts = run_tasks(_fit_block, items, shared=shared, label="Fitting waves")
        fitted[:, np.concatenate(rows)] = np.hstack(parts)
    sine, cosine, ss, cc, sc, rss, df, pve, wave_size, unclipped, period, ff = fitted
    if outcome.coefficients is not None:
        sine, cosine = outcome.coefficients.T

    df = np.where(df > 0, df, np.nan)
    noise = np.sqrt(rss / df)
    # Huber's correction: clipped residuals understate the error of the fit.
    margin = t_quantiles(df) * noise / unclipped
    if outcome.variance_inflation is not None:
        margin *= np.sqrt(outcome.variance_inflation)
    amplitude, angle = np.hypot(sine, cosine), np.arctan2(sine, cosine)
    s, c = np.sin(angle), np.cos(angle)
    along = margin * np.sqrt(s * s * ss + 2 * s * c * sc + c * c * cc)
    across = margin * np.sqrt(c * c * ss - 2 * s * c * sc + s * s * cc)
    # If the margin reaches the origin, every phase is possible.
    half_width = np.arcsin(across / np.where(across < amplitude, amplitude, np.nan))
    half_width *= period / (2 * np.pi)
    peak = np.where(amplitude > 0, peak_time(sine, cosine, period), np.nan)
    high_noise = np.quantile(noise[~np.isnan(noise)], 0.9) if (noise > 0).any() else np.nan
    # The interval is symmetric in frequency, and has no upper end if it reaches zero.
    fast, slow = 1 / period + margin * np.sqrt(ff), 1 / period - margin * np.sqrt(ff)
    of_period = {"period_lower": 1 / fast, "period_upper": 1 / np.where(slow > 0, slow, np.nan)}
    return {
        "score": wave_size / (noise + high_noise),
        "period": period,
        "amplitude": amplitude,
        "peak_time": peak,
        "pve": pve,
        "amplitude_lower": np.maximum(amplitude - along, 0),
        "amplitude_upper": amplitude + along,
        "peak_time_lower": peak - half_width,
        "peak_time_upper": peak + half_width,
        **(of_period if refine else {}),
    }


def _fit_block(
    times: Floats,
    nuisance: Floats,
    resistant: bool,
    grid: Floats | None,
    item: tuple[Floats, float],
) -> Floats:
    values, period = item
    observed = (~np.isnan(values)).sum(axis=1)
    unclipped = np.ones(len(values))
    if resistant:
        clipped = pseudo_values(values, np.column_stack([nuisance, waves(times, period)]))
        unclipped = (clipped == values).sum(axis=1) / observed
        values = clipped
    fits = fit_waves(values, times, np.array([period]), project_out(nuisance))
    wave_size = np.sqrt(2 * np.maximum(fits.explained, 0) / observed[:, None])
    variances = fits.sine_variance, fits.cosine_variance, fits.covariance
    columns = fits.sine, fits.cosine, *variances, fits.rss, fits.df, fits.pve, wave_size
    fitted = np.vstack(
        [*np.hstack(np.broadcast_arrays(*columns)).T, unclipped, np.full((2, len(values)), period)]
    )
    if grid is not None:
        sine, cosine, covariance, rss, frequency = _fit_periods(
            values, times, nuisance, grid, period
        )
        total, df = fits.total[:, 0], fits.df[:, 0] - 1 - shows_repetition(times, period)
        rss = np.clip(rss, 1e-14 * total, total)
        fitted[:5] = sine, cosine, covariance[:, 0, 0], covariance[:, 1, 1], covariance[:, 0, 1]
        fitted[5:9] = rss, df, 1 - rss / total, np.sqrt(2 * (total - rss) / observed)
        fitted[10:] = 1 / frequency, covariance[:, 2, 2]
    return fitted


def _fit_periods(
    values: Floats, times: Floats, nuisance: Floats, grid: Floats, start: float
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Fit each row's frequency by Gauss–Newton, within the grid's range.

    A wave that repeats may fade or grow, which would otherwise bias its period. Returns the sine,
    the cosine, the unscaled covariance of these and the frequency, the residual sum of squares,
    and the frequency.
    """
    seen, basis = ~np.isnan(values), decompose(nuisance)[0].T
    filled, frequency = centred(values)[:, :, None], np.full(len(values), 1 / start)
    step, span = 1 / grid[0] - 1 / grid[1], np.ptp(times)
    growth = trend_column(times)[:, 0] * shows_repetition(times, start)
    # Rows × terms × samples. The terms are the sine, the cosine, the wave's change with the cycles
    # in the span, its change in size, and the nuisance.
    design = np.zeros((len(values), 4 + len(basis), len(times)))
    design[:, 4:] = basis * seen[:, None]
    ridge = 1e-9 * np.eye(design.shape[1])
    for remaining in range(_NEWTON_STEPS, -1, -1):
        angles = 2 * np.pi * frequency[:, None] * times
        design[:, 0], design[:, 1], design[:, 2] = np.sin(angles) * seen, np.cos(angles) * seen, 0
        fit = np.linalg.solve(design @ design.mT + ridge, design @ filled).astype(float)
        errors, sine, cosine = filled - design.mT @ fit, fit[:, 0], fit[:, 1]
        design[:, 2] = 2 * np.pi * times / span * (sine * design[:, 1] - cosine * design[:, 0])
        design[:, 3] = growth * (sine * design[:, 0] + cosine * design[:, 1])
        inverse = np.linalg.inv(design @ design.mT + ridge)
        if remaining:
            move = np.clip((inverse @ (design @ errors))[:, 2, 0] / span, -step, step)
            frequency = np.clip(frequency + move, 1 / grid[-1], 1 / grid[0])
    units = np.array([1, 1, 1 / span])
    covariance = inverse[:, :3, :3] * units * units[:, None]
    return sine[:, 0], cosine[:, 0], covariance, (errors**2).sum(axis=(1, 2)), frequency


def too_small(course: Course, *, shares_variance: bool, ranks_only: bool) -> bool:
    """Tell whether a lone rhythm would have to be implausibly clean to be called at q < 0.05."""
    n, needed = len(course.times), 0.05 / len(course.values)
    if ranks_only and math.log(2 * n) - math.lgamma(n + 1) > math.log(needed):
        return True  # Any order that rises and falls once fits perfectly, from any start.
    period = np.ptp(course.times) if course.period is None else course.typical_period()
    fits = fit_waves(course.values, course.times, np.array([period]), project_out(course.nuisance))
    own = np.maximum(fits.df[:, 0], 1).astype(float)
    df = np.median(moderate(fits.rss[:, 0] / own, own).df if shares_variance else own)
    return bool(2 * df * np.expm1(-2 / df * math.log(needed)) / n > _TOO_SMALL**2)


def t_quantiles(df: Floats, level: float = LEVEL) -> Floats:
    """Return the standard errors that make half an interval."""
    distinct, which = np.unique(df, return_inverse=True)
    return np.asarray(stdtrit(distinct, (1 + level) / 2), dtype=float)[which]
