"""Amplitude and peak time, with intervals."""

import numpy as np
from scipy.special import stdtrit

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import run_tasks
from exprlab._stats.harmonic import fit_waves, peak_time, waves
from exprlab._stats.projection import project_out
from exprlab._stats.robust import pseudo_values
from exprlab.rhythm.course import Course, Outcome, gene_blocks

LEVEL = 0.95
_FIELDS = "sine cosine ss cc sc rss df pve wave_size unclipped"


def estimate_waves(course: Course, outcome: Outcome, *, resistant: bool) -> dict[str, Floats]:
    """Fit each gene at its period, and return the table's columns with the amplitude score.

    With ``resistant``, residuals beyond 2.5 robust standard deviations are pulled in first.
    """
    rows = [np.flatnonzero(outcome.period == period) for period in np.unique(outcome.period)]
    items = [
        (block, outcome.period[genes[0]])
        for genes in rows
        if len(genes)
        for block in gene_blocks(course.values[genes])
    ]
    shared = (course.times, course.nuisance, resistant)
    fitted = np.full((len(_FIELDS.split()), len(course.values)), np.nan)
    if items:
        parts = run_tasks(_fit_block, items, shared=shared, label="Fitting waves")
        fitted[:, np.concatenate(rows)] = np.hstack(parts)
    sine, cosine, ss, cc, sc, rss, df, pve, wave_size, unclipped = fitted
    if outcome.coefficients is not None:
        sine, cosine = outcome.coefficients.T

    df = np.where(df > 0, df, np.nan)
    noise = np.sqrt(rss / df)
    # Huber's correction: clipped residuals understate the error of the fit.
    margin = _t_quantiles(df) * noise / unclipped
    if outcome.variance_inflation is not None:
        margin *= np.sqrt(outcome.variance_inflation)
    amplitude, angle = np.hypot(sine, cosine), np.arctan2(sine, cosine)
    s, c = np.sin(angle), np.cos(angle)
    along = margin * np.sqrt(s * s * ss + 2 * s * c * sc + c * c * cc)
    across = margin * np.sqrt(c * c * ss - 2 * s * c * sc + s * s * cc)
    # If the margin reaches the origin, every phase is possible.
    half_width = np.arcsin(across / np.where(across < amplitude, amplitude, np.nan))
    half_width *= outcome.period / (2 * np.pi)
    peak = np.where(amplitude > 0, peak_time(sine, cosine, outcome.period), np.nan)
    high_noise = np.quantile(noise[~np.isnan(noise)], 0.9) if (noise > 0).any() else np.nan
    return {
        "score": wave_size / (noise + high_noise),
        "amplitude": amplitude,
        "peak_time": peak,
        "pve": pve,
        "amplitude_lower": np.maximum(amplitude - along, 0),
        "amplitude_upper": amplitude + along,
        "peak_time_lower": peak - half_width,
        "peak_time_upper": peak + half_width,
    }


def _fit_block(
    times: Floats, nuisance: Floats, resistant: bool, item: tuple[Floats, float]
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
    return np.column_stack([*columns, unclipped]).T


def _t_quantiles(df: Floats) -> Floats:
    distinct, which = np.unique(df, return_inverse=True)
    return np.asarray(stdtrit(distinct, (1 + LEVEL) / 2), dtype=float)[which]
