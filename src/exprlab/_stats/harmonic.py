"""Fit a sine and a cosine wave to many genes, at one period or at many."""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.projection import Projection, centred, find_gaps, lost_df

_MIN_CYCLES_FOR_TREND = 1.25
"""A convention: a little over the single cycle in which a line explains 61% of a sine."""


def waves(times: Floats, period: Floats | float, drift: float = 0.0) -> Floats:
    """Return samples × (sine, cosine); for several periods, all sines and then all cosines.

    With a ``drift``, they are the mean of waves that start in step at time 0, and whose speeds
    have this relative standard deviation. That mean fades.
    """
    angles = 2 * np.pi * times[:, None] / period
    fading = np.exp(-((drift * angles) ** 2) / 2)
    return np.hstack([fading * np.sin(angles), fading * np.cos(angles)])


def resolves_wave(wave: Floats) -> bool:
    """Tell whether `waves` fall on the three different phases that fix a level, sine and cosine."""
    return bool(np.linalg.matrix_rank(wave - wave.mean(axis=0), tol=1e-6) == 2)


def trend_column(times: Floats) -> Floats:
    """Return time scaled to [-1, 1], as samples × 1."""
    column: Floats = (2 * (times - times.min()) / np.ptp(times) - 1)[:, None]
    return column


def supports_trend(times: Floats, period: float) -> bool:
    """Tell whether a trend can be told from the wave. Within a single cycle it cannot."""
    return bool(np.ptp(times) >= _MIN_CYCLES_FOR_TREND * period)


def peak_time(sine: Floats, cosine: Floats, period: Floats | float) -> Floats:
    """Return the time of a wave's maximum, in [0, period)."""
    # Rounding first keeps a peak at -1e-17 from being reported as a whole period.
    peak: Floats = np.round(np.arctan2(sine, cosine) / (2 * np.pi), 12) % 1 * period
    return peak


@dataclass(frozen=True)
class WaveFits:
    """Fits of genes × periods. Where a gene's samples cannot resolve a wave, they are NaN.

    Attributes
    ----------
    sine, cosine
        The coefficients.
    explained
        The sum of squares that the two waves explain.
    total
        The residual sum of squares without the waves, as genes × 1.
    df
        The residual degrees of freedom with the waves, as genes × 1.
    sine_variance, cosine_variance, covariance
        Of the coefficients, for noise of unit variance.
    """

    sine: Floats
    cosine: Floats
    explained: Floats
    total: Floats
    df: Ints
    sine_variance: Floats
    cosine_variance: Floats
    covariance: Floats

    @property
    def rss(self) -> Floats:
        """The residual sum of squares with the waves."""
        return np.maximum(self.total - self.explained, 1e-14 * self.total)

    @property
    def pve(self) -> Floats:
        """The proportion of variance explained."""
        return 1 - self.rss / self.total

    @property
    def evidence(self) -> Floats:
        """Minus the natural log of the F test's p-value."""
        evidence: Floats = self.df / 2 * np.log(self.total / self.rss)
        return evidence


def fit_waves(
    values: Floats, times: Floats, periods: Floats, nuisance: Projection, drift: float = 0.0
) -> WaveFits:
    """Fit each row at each period, beside the terms that ``nuisance`` removes.

    With a ``drift``, the waves fade as in `waves`.
    """
    both = waves(times, periods, drift)
    projected_waves = nuisance.matrix @ both
    filled = centred(values)
    projected = filled @ nuisance.matrix
    total = np.einsum("gn,gn->g", projected, filled)
    cross = filled @ projected_waves
    gram = _wave_products(both[None], projected_waves[None])
    df = np.full(len(values), nuisance.df - 2)
    if all_gaps := find_gaps(values, width=both.shape[1]):
        gram = np.repeat(gram, len(values), axis=1)
    for gaps in all_gaps:
        factor = gaps.factor(nuisance)
        inverse = np.linalg.inv(factor)
        own, theirs = inverse @ gaps.take(projected), inverse @ projected_waves[gaps.positions]
        total[gaps.rows] -= (own**2).sum(axis=(1, 2))
        cross[gaps.rows] -= (own.mT @ theirs)[:, 0]
        gram[:, gaps.rows] -= _wave_products(theirs, theirs)
        df[gaps.rows] -= lost_df(factor)

    ss, cc, sc = gram
    determinant = ss * cc - sc**2
    resolved = determinant > 1e-8 * np.maximum(ss + cc, 1) ** 2
    determinant = np.where(resolved, determinant, np.nan)
    ys, yc = np.hsplit(cross, 2)
    # The nuisance terms may leave nothing but rounding error, which no wave should explain.
    floor = 1e-10 * np.einsum("gn,gn->g", filled, filled) + 1e-200
    left = (total > floor)[:, None]
    sine, cosine = (
        left * (ys * cc - yc * sc) / determinant,
        left * (yc * ss - ys * sc) / determinant,
    )
    variances = np.broadcast_arrays(cc / determinant, ss / determinant, -sc / determinant, sine)
    total = np.maximum(total, floor)
    return WaveFits(
        sine, cosine, sine * ys + cosine * yc, total[:, None], df[:, None], *variances[:3]
    )


def _wave_products(left: Floats, right: Floats) -> Floats:
    """Return (sine·sine, cosine·cosine, sine·cosine) × rows × periods, summed over axis 1."""
    (left_sine, left_cosine), (right_sine, right_cosine) = np.dsplit(left, 2), np.dsplit(right, 2)
    pairs = (left_sine, right_sine), (left_cosine, right_cosine), (left_sine, right_cosine)
    return np.array([np.einsum("gnk,gnk->gk", first, second) for first, second in pairs])
