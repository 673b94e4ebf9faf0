"""How two waves differ in amplitude and in peak time, with intervals and p-values.

A wave's sine and cosine have normal errors, but its amplitude and peak time do not: noise lengthens
a weak wave, and can turn it any way. The intervals allow for both.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from exprlab._runtime.arrays import Bools, Floats
from exprlab.rhythm.estimates import LEVEL, t_quantiles

MARGIN = 2 / 3
"""A convention: waves count as the same if they lie closer than this share of their average's
amplitude. That rules out a twofold change of amplitude, and a shift of a ninth of the cycle."""
SMALL = 0.5
"""A convention: the amplitude of a twofold swing, in log2."""


@dataclass(frozen=True, eq=False)
class Wave:
    """Each gene's estimated wave.

    ``spread`` is 3 × genes: the variances of the sine and the cosine, and their covariance, for
    noise of unit variance.
    """

    sine: Floats
    cosine: Floats
    spread: Floats

    @cached_property
    def amplitude(self) -> Floats:
        return np.sqrt(self.sine**2 + self.cosine**2)

    @cached_property
    def direction(self) -> Floats:
        """The sine and cosine of each wave's phase."""
        flat = self.amplitude == 0
        direction: Floats = np.array([self.sine, self.cosine + flat]) / (self.amplitude + flat)
        return direction

    @cached_property
    def along(self) -> Floats:
        """The variance in the direction that changes the amplitude."""
        return _between(self.direction, self.spread, self.direction)

    @cached_property
    def across(self) -> Floats:
        """The variance in the direction that changes the peak time."""
        across: Floats = self.spread[0] + self.spread[1] - self.along
        return across

    @cached_property
    def mean_square(self) -> Floats:
        """The numerator of the F test of the wave."""
        ss, cc, sc = self.spread
        mean_square: Floats = self.amplitude**2 * self.across / (ss * cc - sc**2) / 2
        return mean_square


def _between(first: Floats, spread: Floats, second: Floats) -> Floats:
    crossed = first[0] * second[1] + first[1] * second[0]
    covariance: Floats = (first * second * spread[:2]).sum(axis=0) + crossed * spread[2]
    return covariance


@dataclass(frozen=True, eq=False)
class Noise:
    """Each gene's variance, and its degrees of freedom."""

    variance: Floats
    df: Floats

    @cached_property
    def margin(self) -> Floats:
        """Half the interval of an estimate whose variance is that of the noise."""
        margin: Floats = t_quantiles(self.df) * np.sqrt(self.variance)
        return margin

    @cached_property
    def one_sided(self) -> Floats:
        """The same for a bound on one side."""
        margin: Floats = t_quantiles(self.df, 2 * LEVEL - 1) * np.sqrt(self.variance)
        return margin

    def p_values(self, squares: Floats) -> Floats:
        """Test estimates, given as their squares over their unscaled variances."""
        return np.asarray(2 * stdtr(self.df, -np.sqrt(squares / self.variance)), dtype=float)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A difference in each gene, with its interval and the p-value for its being zero."""

    value: Floats
    lower: Floats
    upper: Floats
    p_value: Floats


def mean_difference(value: Floats, unscaled_variance: Floats, noise: Noise) -> Estimate:
    """Return the t interval and test."""
    margin = noise.margin * np.sqrt(unscaled_variance)
    p_value = noise.p_values(value**2 / unscaled_variance)
    return Estimate(value, value - margin, value + margin, p_value)


@dataclass(frozen=True, eq=False)
class Pair:
    """The waves of two conditions. ``joint`` is the ``spread`` that covariates make them share."""

    first: Wave
    second: Wave
    joint: Floats
    noise: Noise

    def _sum(self, a: Floats | float, b: Floats | float) -> Wave:
        first, second = self.first, self.second
        spread = a * a * first.spread + b * b * second.spread + 2 * a * b * self.joint
        return Wave(a * first.sine + b * second.sine, a * first.cosine + b * second.cosine, spread)

    @cached_property
    def change(self) -> Wave:
        """The second wave less the first."""
        return self._sum(-1, 1)

    @cached_property
    def common(self) -> Wave:
        """The waves' average, weighted by precision, which makes it independent of `change`."""
        share = (self.second.spread - self.joint)[:2].sum(axis=0) / self.change.spread[:2].sum(0)
        return self._sum(share, 1 - share)

    def amplitude(self) -> Estimate:
        """Compare the amplitudes by the delta method.

        Noise lengthens the weaker wave more, which hides part of a difference. So the interval
        reaches further from zero by what follows if each squared amplitude loses its noise.
        """
        first, second = self.first, self.second
        shared = _between(first.direction, self.joint, second.direction)
        value = second.amplitude - first.amplitude
        plain = mean_difference(value, first.along + second.along - 2 * shared, self.noise)
        before, after = (
            np.sqrt(np.maximum(w.amplitude**2 - (w.along + w.across) * self.noise.variance, 0))
            for w in (first, second)
        )
        hidden = np.maximum(np.sign(value) * (after - before - value), 0)
        lower, upper = plain.lower - hidden * (value < 0), plain.upper + hidden * (value > 0)
        return Estimate(value, lower, upper, plain.p_value)

    def peak_time(self, period: float, of_waves: Floats) -> Estimate:
        """Compare the peak times by the likelihood ratio of one phase for both.

        ``of_waves`` is the p-value of the less certain wave. A wave that may be absent has no peak,
        so the p-value is never smaller, and the interval is NaN unless both waves are shown.
        """
        first, second = self.first, self.second
        (s0, c0), (s1, c1) = first.direction, second.direction
        sine, cosine = s1 * c0 - c1 * s0, c1 * c0 + s1 * s0
        a, b = (w.amplitude**2 / w.across + 1e-100 for w in (first, second))
        shared = _between(np.array([c0, -s0]), self.joint, np.array([c1, -s1]))
        correlation = shared / np.sqrt(first.across * second.across)
        inflation = 1 - 2 * correlation * np.sqrt(a * b) / (a + b)
        # Beyond a quarter of the cycle, the best fit with one phase drops the weaker wave.
        product = a * b * np.where(cosine > 0, sine**2, 1)
        misfit = 2 * product / (a + b + np.sqrt(np.maximum((a + b) ** 2 - 4 * product, 0)))
        p_value = np.maximum(self.noise.p_values(misfit / inflation), of_waves)
        limit = self.noise.margin**2 * inflation
        limit[(limit >= np.minimum(a, b)) | (of_waves >= 1 - LEVEL)] = np.nan
        hours = period / (2 * np.pi)
        margin = hours * np.arcsin(np.sqrt(np.minimum(limit * (a + b - limit) / (a * b), 1)))
        value = hours * np.arctan2(sine, cosine)
        return Estimate(value, value - margin, value + margin, p_value)

    def equivalent(self) -> Bools:
        """Tell where a one-sided test shows the waves to lie within `MARGIN` of each other."""
        change, average, variance = self.change, self._sum(0.5, 0.5), self.noise.variance
        size = np.maximum(average.amplitude**2 - average.across * variance, 0)
        # The distance that noise would make of one on the margin.
        expected = np.sqrt(MARGIN**2 * size + change.across * variance)
        error = self.noise.one_sided * np.sqrt(change.along + MARGIN**2 * average.along)
        return change.amplitude + error < expected

    def small(self) -> Bools:
        """Tell where one-sided tests show both amplitudes to be under `SMALL`."""
        first, second = (
            w.amplitude + self.noise.one_sided * np.sqrt(w.along)
            < np.sqrt(SMALL**2 + w.across * self.noise.variance)
            for w in (self.first, self.second)
        )
        return first & second
