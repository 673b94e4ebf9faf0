"""Recover single-cell profiles from the population's averages.

With H the shares of cells (samples × states), each gene's x minimises ‖y − Hx‖² + α‖Dx‖² subject
to x ≥ 0. D takes second differences round the cycle, and ties the waiting states to its start.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.nnls import nnls
from exprlab._stats.ranks import content_order
from exprlab.asynchrony.population import CONFIDENCE_QUANTILES, WAITING_STATES, bin_phases

_PILOT_SMOOTHING = 0.1
_SMOOTHING_RANGE = (0.03, 10.0)
"""Conventions: the α of the first fit, and the limits of the α that each gene then gets."""
_PROFILE_TO_ROUGHNESS = 5.0
"""A profile's variance over its mean squared second difference, if its peak is fairly sharp."""
_STANDARD_BINS = 24
"""The number of bins at which α is stated."""
_BLOCK_CELLS = 30_000_000


@dataclass(frozen=True, eq=False)
class Smoother:
    """H and D, with the axes on which both HᵀH and DᵀD are diagonal.

    On each axis, ``seen`` is the data's part of their sum. So any α costs one division.
    """

    shares: Floats
    differences: Floats
    axes: Floats
    seen: Floats

    @classmethod
    def of(cls, shares: Floats) -> "Smoother":
        """Prepare the inversion for samples × states."""
        bins = shares.shape[1] - len(WAITING_STATES)
        states = np.eye(shares.shape[1])
        phases = states[:bins]
        second = np.roll(phases, 1, axis=0) - 2 * phases + np.roll(phases, -1, axis=0)
        # The factor gives α the same meaning for any number of bins.
        second *= (bins / _STANDARD_BINS) ** 1.5
        differences = np.vstack([second, 0.1 * (states[bins:] - states[0])])
        gram = shares.T @ shares
        seen, axes = eigh(gram, gram + differences.T @ differences)
        return cls(shares, differences, axes, np.clip(seen, 0, 1))

    @property
    def bins(self) -> int:
        """The number of phase bins."""
        return int(self.shares.shape[1] - len(WAITING_STATES))

    def degrees_of_freedom(self, smoothing: Floats) -> Floats:
        """Return the effective number of parameters for each α."""
        df: Floats = (self.seen / self._diagonal(smoothing)).sum(axis=1)
        return df

    def solve(self, values: Floats, smoothing: Floats, pull: Floats | float = 0.0) -> Floats:
        """Return the profiles of genes × samples. ``pull`` is added to Hᵀy."""
        observed = ~np.isnan(values)
        targets = np.where(observed, values, 0) @ self.shares + pull
        profiles: Floats = (targets @ self.axes / self._diagonal(smoothing)) @ self.axes.T
        gaps = (~observed).sum(axis=1) > 0
        if (redo := gaps | (profiles < 0).any(axis=1)).any():
            grams = smoothing[redo, None, None] * (self.differences.T @ self.differences)
            grams += self.shares.T @ self.shares
            grams[gaps[redo]] -= (self.shares.T * ~observed[gaps, None]) @ self.shares
            profiles[redo] = nnls(grams, targets[redo])
        return profiles

    def recovered(self, profiles: Floats, smoothing: float) -> Floats:
        """Return what the unconstrained inversion makes of these profiles, without noise."""
        gain = self.axes / self._diagonal(np.array([smoothing]))
        estimates: Floats = profiles @ self.shares.T @ self.shares @ gain @ self.axes.T
        return estimates

    def _diagonal(self, smoothing: Floats) -> Floats:
        return self.seen + smoothing[:, None] * (1 - self.seen)


def invert(values: Floats, smoother: Smoother, smoothing: float | None) -> tuple[Floats, Floats]:
    """Return each gene's profile and its α. By default α follows the gene's noise."""
    rows = blocks(len(values), _BLOCK_CELLS // 20 // smoother.shares.size + 50)
    shared = (values, smoother, smoothing)
    parts = run_tasks(_invert, rows, shared=shared, label="Correcting genes")
    profiles, weights = map(np.concatenate, zip(*parts, strict=True))
    return profiles, weights


def resample(
    values: Floats, smoothing: Floats, smoother: Smoother, draws: Sequence[Smoother], seed: int
) -> tuple[Floats, Floats]:
    """Return 95% limits: of profiles as 2 × genes × states, and of peak phases as 2 × genes."""
    size = _BLOCK_CELLS // (len(draws) * smoother.shares.shape[1] ** 2)
    order = content_order(values)  # A gene's draws must not depend on its place in the table.
    parts = run_tasks(
        _resample,
        blocks(len(values), max(size, 20)),
        shared=(values[order], smoothing[order], smoother, draws),
        seed=(seed, 2),
        label="Bootstrap",
    )
    bands, peaks = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
    return bands[:, np.argsort(order)], peaks[:, np.argsort(order)]


def peak_phases(profiles: Floats) -> Floats:
    """Place each maximum between bins, by the parabola through it and its two neighbours.

    >>> peak_phases(np.array([[0.0, 2.0, 2.0, 0.0]])).tolist()
    [0.5]
    """
    bins = profiles.shape[-1]
    top = profiles.argmax(axis=-1)
    around = (top[..., None] + np.array([-1, 0, 1])) % bins
    before, at, after = np.moveaxis(np.take_along_axis(profiles, around, axis=-1), -1, 0)
    bend = 2 * at - before - after
    shift = (after - before) / (2 * np.where(bend > 0, bend, np.inf))
    phases: Floats = np.round(bin_phases(bins)[top] + shift / bins, 12) % 1
    return phases


def _invert(
    values: Floats, smoother: Smoother, smoothing: float | None, rows: slice
) -> tuple[Floats, Floats]:
    values = values[rows]
    weights = np.full(len(values), smoothing or _PILOT_SMOOTHING)
    profiles = smoother.solve(values, weights)
    if smoothing is None:
        # The best α is the noise's variance over the roughness to expect. Choosing it by the fit
        # alone, as cross-validation does, lets it collapse where the model is slightly wrong.
        noise = np.nanmean(_residuals(values, profiles, weights, smoother) ** 2, axis=1)
        signal = np.maximum(profiles[:, : smoother.bins].var(axis=1), 1e-9 * noise + 1e-300)
        weights = np.clip(_PROFILE_TO_ROUGHNESS * noise / signal, *_SMOOTHING_RANGE)
        profiles = smoother.solve(values, weights)
    return profiles, weights


def _residuals(values: Floats, profiles: Floats, smoothing: Floats, smoother: Smoother) -> Floats:
    """Return residuals, enlarged to make up for what the fit absorbed."""
    n_values = (~np.isnan(values)).sum(axis=1)
    left = np.maximum(n_values - smoother.degrees_of_freedom(smoothing), 1)
    residuals: Floats = (values - profiles @ smoother.shares.T) * np.sqrt(n_values / left)[:, None]
    return residuals


def _resample(
    values: Floats,
    smoothing: Floats,
    smoother: Smoother,
    draws: Sequence[Smoother],
    rows: slice,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Redraw the noise, the population, and the fine detail that the penalty stands in for."""
    values, smoothing, bins = values[rows], smoothing[rows], smoother.bins
    best = smoother.solve(values, smoothing)
    residuals = _residuals(values, best, smoothing, smoother)
    roughness = np.sqrt(smoothing * np.nanmean(residuals**2, axis=1))[:, None]
    profiles = np.empty((len(draws), *best.shape))
    for index, draw in enumerate(draws):
        signs = 2 * random.integers(0, 2, values.shape, dtype=np.int8) - 1
        pull = roughness * (random.standard_normal(best.shape) @ smoother.differences)
        profiles[index] = draw.solve(values + signs * residuals, smoothing, pull)
    lower, upper = np.quantile(profiles, CONFIDENCE_QUANTILES, axis=0, method="weibull")
    peak = peak_phases(best[:, :bins])
    offsets = (peak_phases(profiles[..., :bins]) - peak + 0.5) % 1 - 0.5
    early, late = np.quantile(offsets, CONFIDENCE_QUANTILES, axis=0, method="weibull")
    bands = np.array([np.minimum(lower, best), np.maximum(upper, best)])
    return bands, peak + np.array([np.minimum(early, 0), np.maximum(late, 0)])
