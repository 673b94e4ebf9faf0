"""Denoise series by shrinking their wavelet coefficients."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from exprlab._runtime.arrays import Floats
from exprlab.wavelet import modwt
from exprlab.wavelet.modwt import Filter
from exprlab.wavelet.options import Boundary, Threshold

_MEDIAN_OF_NORMAL = 0.6745
"""The median absolute value of a standard normal, which turns a median into a deviation."""


@dataclass(frozen=True)
class Shrinkage:
    """A way to transform and denoise: the filter, its depth, the rule and the ends."""

    bank: Filter
    levels: int
    threshold: Threshold
    boundary: Boundary

    def transform(self, values: Floats) -> Floats:
        """Return the coefficients; if the ends are mirrored, twice as many as there are times."""
        extended = modwt.mirrored(values) if self.boundary == "mirror" else values
        return modwt.forward(extended, self.bank, self.levels)

    def denoise(
        self, values: Floats, noise: Floats | None = None, times: Floats | None = None
    ) -> Floats:
        """Denoise complete rows, at ``times`` if those are uneven.

        ``noise`` is each row's standard deviation, if it is known.
        """
        n_times = values.shape[1]
        coefficients = self.transform(values)
        if noise is None and self.threshold == "adaptive":
            noise = _noise_from_differences(values, np.arange(float(n_times)))
            if times is not None:
                # A curve may be smooth in time or in the samples' order; the rougher view errs.
                noise = np.minimum(noise, _noise_from_differences(values, times))
        elif noise is None:
            noise = math.sqrt(2) * np.median(np.abs(coefficients[0]), axis=1) / _MEDIAN_OF_NORMAL
        for level, detail in enumerate(coefficients[:-1], start=1):
            variance = noise[:, None] ** 2 / 2**level
            universal = np.sqrt(2 * math.log(n_times) * variance)
            if self.threshold == "adaptive":
                detail *= _neighbourhood_gain(detail, variance, level)
            elif self.threshold == "hard":
                detail *= np.abs(detail) > universal
            else:
                detail -= np.clip(detail, -universal, universal)
        return modwt.inverse(coefficients, self.bank)[:, :n_times]


def _neighbourhood_gain(detail: Floats, noise_variance: Floats, level: int) -> Floats:
    """Keep the share of the nearby energy that exceeds twice the noise's.

    A wave's coefficients pass through zero, so judging each one alone would cut pieces out of it.
    """
    nearby = uniform_filter1d(detail**2, 2**level + 1, axis=1, mode="wrap")
    gain: Floats = np.maximum(nearby - 2 * noise_variance, 0) / np.where(nearby > 0, nearby, 1)
    return gain


def _noise_from_differences(values: Floats, times: Floats) -> Floats:
    """Estimate noise from fourth divided differences, capped so that a jump counts for little.

    The finest Haar level holds much of a cycle that is sampled under ten times; these hold little.
    """
    order = min(4, values.shape[1] - 2)
    near = sliding_window_view(times, order + 1)
    weights = 1 / (near[:, :, None] - near[:, None] + np.eye(order + 1)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    sizes = np.abs(np.einsum("gtk,tk->gt", sliding_window_view(values, order + 1, axis=1), weights))
    cap = 2.5 * np.median(sizes, axis=1, keepdims=True) / _MEDIAN_OF_NORMAL
    noise: Floats = np.sqrt(np.mean(np.minimum(sizes, cap) ** 2, axis=1))
    return noise
