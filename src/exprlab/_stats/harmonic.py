"""Fit a sine and a cosine wave to many genes, at one period or at many."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks
from exprlab._stats.projection import (
    Projection,
    centred,
    find_gaps,
    lost_df,
    solve_lower,
    with_gaps,
)

_BLOCK_CELLS = 30_000
_MIN_CYCLES_FOR_TREND = 1.25
"""A convention: a little over the single cycle in which a line explains 61% of a sine."""


def waves(times: Floats, period: Floats | float, drift: float = 0.0) -> Floats:
    """Return samples × (sine, cosine); for several periods, all sines and then all cosines.

    With a ``drift``, they are the mean of waves that start in step at time 0, and whose speeds
    have this relative standard deviation. That mean fades.
    """
    angles = 2 * np.pi * times[:, None] / period
    both = np.hstack([np.sin(angles), np.cos(angles)])
    return both * np.tile(np.exp(-((drift * angles) ** 2) / 2), 2) if drift else both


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
    on_sine, on_cosine
        The rows' products with the waves.
    total
        The residual sum of squares without the waves, as genes × 1.
    df
        The residual degrees of freedom with the waves, as genes × 1.
    sine_variance, cosine_variance, covariance
        Of the coefficients, for noise of unit variance. Without gaps, one row serves all genes.
    """

    on_sine: Floats
    on_cosine: Floats
    total: Floats
    df: Ints
    sine_variance: Floats
    cosine_variance: Floats
    covariance: Floats

    @property
    def sine(self) -> Floats:
        return self.on_sine * self.sine_variance + self.on_cosine * self.covariance

    @property
    def cosine(self) -> Floats:
        return self.on_cosine * self.cosine_variance + self.on_sine * self.covariance

    @cached_property
    def explained(self) -> Floats:
        """The sum of squares that the two waves explain."""
        explained = self.sine
        explained *= self.on_sine
        explained += self.cosine * self.on_cosine
        return explained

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


class WaveModel:
    """Waves of some periods, beside the terms that ``nuisance`` removes.

    With a ``drift``, they fade as in `waves`.
    """

    def __init__(
        self, times: Floats, periods: Floats, nuisance: Projection, drift: float = 0.0
    ) -> None:
        self.nuisance, self.gram = nuisance, np.empty((3, 1, len(periods)))
        projected = np.empty((len(times), 2, len(periods)))
        for part in blocks(len(periods), _BLOCK_CELLS // len(times)):
            both = waves(times, periods[part], drift)
            left = nuisance.apply(both.T).T
            projected[:, :, part] = left.reshape(len(times), 2, -1)
            self.gram[:, :, part] = _wave_products(both[None], left[None])
        self.projected = projected.reshape(len(times), -1)

    def fit(self, values: Floats) -> WaveFits:
        """Fit each row at each period."""
        nuisance, filled = self.nuisance, centred(values)
        total, cross = nuisance.squares(filled), filled @ self.projected
        df, variances = np.full(len(values), nuisance.df - 2), _inverted(self.gram)
        if all_gaps := find_gaps(values, width=cross.shape[1] + nuisance.basis.shape[1]):
            variances = np.repeat(variances, len(values), axis=1)
            projected = nuisance.apply(with_gaps(filled, all_gaps))
        for gaps, factor in nuisance.factors(all_gaps):
            at_gaps = np.dstack([gaps.take(projected), self.projected[gaps.positions]])
            solved = solve_lower(factor, at_gaps)
            own, theirs = solved[:, :, :1], solved[:, :, 1:]
            total[gaps.rows] -= (own**2).sum(axis=(1, 2))
            cross[gaps.rows] -= (own.mT @ theirs)[:, 0]
            variances[:, gaps.rows] = _inverted(self.gram - _wave_products(theirs, theirs))
            df[gaps.rows] -= lost_df(factor)
        # The nuisance terms may leave nothing but rounding error, which no wave should explain.
        floor = 1e-10 * np.einsum("gn,gn->g", filled, filled) + 1e-200
        cross[total <= floor] = 0
        (on_sine, on_cosine), total = _halves(cross), np.maximum(total, floor)
        return WaveFits(on_sine, on_cosine, total[:, None], df[:, None], *variances)


def fit_waves(
    values: Floats, times: Floats, periods: Floats, nuisance: Projection, drift: float = 0.0
) -> WaveFits:
    """Fit one block of rows to a `WaveModel`."""
    return WaveModel(times, periods, nuisance, drift).fit(values)


def _inverted(gram: Floats) -> Floats:
    """Turn `_wave_products` into the coefficients' variances; NaN where a wave is not resolved."""
    ss, cc, sc = gram
    determinant = ss * cc - sc**2
    determinant[determinant <= 1e-8 * np.maximum(ss + cc, 1) ** 2] = np.nan
    variances: Floats = np.array([cc, ss, -sc]) / determinant
    return variances


def _halves(both: Floats) -> tuple[Floats, Floats]:
    return both[..., : both.shape[-1] // 2], both[..., both.shape[-1] // 2 :]


def _wave_products(left: Floats, right: Floats) -> Floats:
    """Return (sine·sine, cosine·cosine, sine·cosine) × rows × periods, summed over axis 1."""
    (left_sine, left_cosine), (right_sine, right_cosine) = _halves(left), _halves(right)
    pairs = (left_sine, right_sine), (left_cosine, right_cosine), (left_sine, right_cosine)
    return np.array([np.einsum("gnk,gnk->gk", first, second) for first, second in pairs])
