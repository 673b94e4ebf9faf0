"""Rhythm or response: do the genes repeat, change once, or stay as they are?

A wave fits a single pulse far better than a flat line does, so a small p-value shows change and
not repetition. A wave that repeats is still needed beside the best curve that turns only once.

A gene repeats if half of its wave is left there. The course is a rhythm if a fifth of the genes
that pass the test repeat. Change is a moderated F test of a polynomial in the order of the times.
"""

from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

import numpy as np
from scipy.special import fdtrc

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.parallel import blocks
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import trend_column, waves
from exprlab._stats.moderation import moderate, spline_trend
from exprlab._stats.period import Period, shows_repetition
from exprlab._stats.projection import decompose, project_out, residual_squares, residuals
from exprlab._stats.timecourse import average_replicates

Pattern: TypeAlias = Literal["rhythm", "response", "none"]

CHANGE_LIMIT = 0.01
"""One gene below this q-value makes a response, so it is stricter than that for calls."""
_MAX_DEGREE = 5
"""Enough for a pulse, or a rise and an overshoot."""
_MIN_REPEATING = 0.2
"""Of the calls. About a tenth of single pulses pass by chance, and nine tenths of real rhythms."""
_CLEARLY_ONCE = 0.3
"""A gene loses its call if a pulse leaves under this share of its wave, and of the wave's error.
Chosen to spare the fading waves of the yeast cycle, whose first peak is much the highest."""
_MIN_OF_CHANGING = 0.02
"""A convention: a period that was estimated must account for this share of the changing genes."""
_PULSE_WIDTHS = np.geomspace(0.04, 0.64, 5)
"""As shares of the course, from a spike to a plateau. A pulse rises and falls at its own pace."""


class Course(Protocol):
    """Genes × samples, with the samples' times and covariates, and the period that was tested."""

    @property
    def values(self) -> Floats: ...
    @property
    def times(self) -> Floats: ...
    @property
    def covariates(self) -> Floats: ...
    @property
    def period(self) -> Period | None: ...


@dataclass(frozen=True)
class Verdict:
    """The pattern of a course.

    Attributes
    ----------
    repeated
        Whether the called genes were seen to repeat, which takes one and a half cycles.
    one_off
        The genes that passed the test of a wave, but have no rhythm.
    """

    pattern: Pattern
    repeated: bool
    one_off: Bools


def judge_pattern(course: Course, called: Bools, periods: Floats) -> Verdict:
    """Decide the pattern from the ``called`` genes, each with the period that it was tested at."""
    searched = course.period is None or course.period.source == "estimated"
    repeats, one_off = np.zeros_like(called), np.zeros_like(called)
    judged = called & searched
    seen = [each for each in np.unique(periods[called]) if shows_repetition(course.times, each)]
    if (rows := called & np.isin(periods, seen)).any():
        kept, error_ratio = _beside_pulse(course, rows, periods[rows])
        repeats[rows], judged[rows] = kept > 1 / 2, True
        one_off[rows] = (kept < _CLEARLY_ONCE) & (error_ratio < _CLEARLY_ONCE)
    if called.any() and repeats.sum() >= _MIN_REPEATING * judged.sum():
        few = searched and repeats.sum() < _MIN_OF_CHANGING * len(called)
        if not few or repeats.sum() >= _MIN_OF_CHANGING * _n_changing(course):
            return Verdict("rhythm", bool(repeats.any()), one_off)
    return Verdict("response" if called.any() or _n_changing(course) else "none", False, called)


def _beside_pulse(course: Course, rows: Bools, periods: Floats) -> Floats:
    """Return the share of each wave left beside the best pulse, and their squared errors' ratio.

    Both are fitted to each time's mean, beside a line.
    """
    times, which = np.unique(course.times, return_inverse=True)
    others = project_out(np.column_stack([np.ones(len(which)), course.covariates]))
    line = project_out(np.column_stack([np.ones(len(times)), trend_column(times)]))
    pulses = line.apply(_pulses(len(times)).T).T
    pulses /= np.maximum(np.linalg.norm(pulses, axis=0), 1e-12)
    found, chosen = np.empty((2, len(periods))), course.values[rows]
    alike = [np.flatnonzero(periods == period) for period in np.unique(periods)]
    size = 500_000 // (len(which) + pulses.shape[1])
    for genes in (own[block] for own in alike for block in blocks(len(own), size)):
        wave = decompose(line.apply(waves(times, periods[genes[0]]).T).T)[0]
        means = line.apply(
            np.nan_to_num(average_replicates(residuals(chosen[genes], others), which))
        )
        best = pulses.T[np.abs(means @ pulses).argmax(axis=1)]
        of_pulse, of_wave, overlap = (means * best).sum(axis=1), means @ wave, best @ wave
        shared, explained = (overlap * of_wave).sum(axis=1), (of_wave**2).sum(axis=1)
        height = (of_pulse - shared) / np.maximum(1 - (overlap**2).sum(axis=1), 1e-9)
        total = (means**2).sum(axis=1)
        errors = (total - of_pulse**2) / np.maximum(total - explained, 1e-300)
        found[:, genes] = 1 - height * shared / np.maximum(explained, 1e-300), errors
    return found


def _pulses(n_times: int) -> Floats:
    """Return times × shapes. They run on the times' order, as fast changes are sampled densely."""
    centres = np.linspace(0, 1, min(2 * n_times - 1, 41))
    after = (np.linspace(0, 1, n_times)[:, None] - centres)[:, :, None, None]
    widths = np.where(after < 0, _PULSE_WIDTHS[:, None], _PULSE_WIDTHS)
    shapes: Floats = np.exp(-((after / widths) ** 2) / 2).reshape(n_times, -1)
    return shapes


def _n_changing(course: Course) -> int:
    """Count the genes that a polynomial in the order of the times explains, by a moderated F."""
    values, which = course.values, np.unique(course.times, return_inverse=True)[1]
    base = np.column_stack([np.ones(len(which)), course.covariates])
    flat = project_out(base)
    degree = min(which.max(), max(flat.df // 3, 2), _MAX_DEGREE)
    curve = np.polynomial.legendre.legvander(2 * which / which.max() - 1, degree)
    smooth = project_out(np.hstack([base, curve]))
    total, rss = residual_squares(values, [flat, smooth])[0]
    df = smooth.df - np.isnan(values).sum(axis=1).astype(float)
    df[df < 1] = np.nan
    trend = spline_trend(np.nanmean(values, axis=1), df > 0)
    shrunk, gained = moderate(rss / df, df, trend=trend), max(flat.df - smooth.df, 1)
    f = np.maximum(total - rss, 0) / gained / np.maximum(shrunk.variance, 1e-300)
    return int((adjust(fdtrc(gained, shrunk.df, f)) < CHANGE_LIMIT).sum())
