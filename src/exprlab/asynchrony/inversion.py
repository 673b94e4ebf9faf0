"""Recover single-cell profiles from the population's averages.

With H the shares of cells (samples × states), each gene's profile x and slow response Bc minimise
‖y − Hx − Bc‖² + α‖D(x − m)‖² + ‖c‖²/β subject to x ≥ 0. D measures roughness round the cycle, and
ties the waiting states to its start. m is how the table's typical gene sharpens a wave of this
one's phase and depth. The penalties are Gaussian priors, so their weights are chosen by marginal
likelihood, with the genes sharing what they know of them (empirical Bayes).

The response is a random walk that is fastest early on, and D has order 1.5, 2 or 3. One given α
means second differences, and neither Bc nor m. The bands redraw the noise, the response, the
population's parameters and the detail that the penalty suppresses. They do without m, and limits of
peaks allow for lopsided peaks that the samples cannot show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import circulant, eigh

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.nnls import nnls
from exprlab._stats.ranks import content_order
from exprlab.asynchrony.population import CONFIDENCE_QUANTILES, WAITING_STATES, bin_phases

_SMOOTHINGS = np.geomspace(0.03, 3000, 11)
"""The values of α to choose from. The lowest is a convention, which keeps a model that is slightly
wrong from being fitted by wild profiles; the highest leaves a profile all but flat."""
_KINDS = tuple(product((1.5, 2.0, 3.0), (0.0, 1.0, 4.0, 16.0)))
"""The orders of the differences in D, from sharp peaks to plain waves, and the values of β. A
higher β forecast four real yeast series no better."""
_PLAIN = _KINDS.index((2.0, 0.0))
_PILOT = 1.0, _KINDS.index((2.0, 4.0))
"""Middling weights, for the fit that stands in for missing values while better ones are chosen."""
_STANDARD_BINS = 24
"""The number of bins at which α is stated."""
_STEEP_HARMONICS = 6
"""Higher orders act up to this harmonic. The rest are lost anyway, and would spoil the algebra."""
_RESPONSE_TERMS = 12
_RESPONSE_ONSET = 1 / 8
"""A slow response is a random walk in log(time + this share of the course), as cells change
fastest just after their release. That forecast real yeast series better than a walk in time."""
_OVERTONES = np.array([2, 3])
_OVERTONE_SPREAD = 0.1
"""The harmonics that sharpen a wave, and the prior spread of their weights. It is a convention, and
matters only if few genes cycle."""
_ROUNDS = 30
"""Steps of EM for the shares of the weights. Stopping early keeps rare weights possible."""
_BLOCK_CELLS = 30_000_000


def response_basis(times: Floats, sampled: Floats) -> Floats:
    """Return times × the terms of a random walk that has mean 0 over the sampled times.

    Beyond them it stays level, which is a random walk's forecast.
    """
    first, last = sampled.min(), sampled.max()
    onset = _RESPONSE_ONSET * (last - first) - min(first, 0)
    orders = np.pi * np.arange(1, min(_RESPONSE_TERMS, len(np.unique(sampled)) - 1) + 1)

    def terms(at: Floats) -> Floats:
        along = np.log((at.clip(first, last) + onset) / (first + onset))
        angles = np.outer(along / np.log((last + onset) / (first + onset)), orders)
        cosines: Floats = np.sqrt(2) * np.cos(angles) / orders
        return cosines

    basis: Floats = terms(times) - terms(sampled).mean(axis=0)
    return basis


@dataclass(frozen=True, eq=False)
class Smoother:
    """H, D and √β·B, with the axes on which both penalised sums of squares are diagonal.

    On each axis, ``seen`` is the data's part of their sum. So any α costs one division.
    ``follows`` turns what a profile leaves into the response's coefficients.
    """

    shares: Floats
    differences: Floats
    slow: Floats
    follows: Floats
    weighted: Floats
    axes: Floats
    seen: Floats

    @classmethod
    def of(cls, shares: Floats, basis: Floats, order: float, response: float) -> "Smoother":
        """Prepare the inversion for samples × states."""
        differences = _differences(shares.shape[1] - len(WAITING_STATES), order)
        slow = np.sqrt(response) * basis
        follows = np.linalg.solve(slow.T @ slow + np.eye(slow.shape[1]), slow.T).T
        weighted = shares - follows @ (slow.T @ shares)
        gram = shares.T @ weighted
        seen, axes = eigh(gram, gram + differences.T @ differences)
        return cls(shares, differences, slow, follows, weighted, axes, np.clip(seen, 0, 1))

    @property
    def bins(self) -> int:
        """The number of phase bins."""
        return int(self.shares.shape[1] - len(WAITING_STATES))

    def fit(self, values: Floats, penalties: "Penalties", pull: Floats | float = 0.0) -> Floats:
        """Return the profiles of genes × samples. ``pull`` is added to Hᵀy."""
        smoothing, pulls = penalties.smoothing, pull + np.zeros((len(values), len(self.seen)))
        if penalties.sharpening.any():
            first = self._unconstrained(values @ self.weighted + pulls, smoothing)
            if (gaps := np.isnan(values).any(axis=1)).any():
                first[gaps] = self._solve(values[gaps], smoothing[gaps], pulls[gaps])
            expected = _overtones(first) @ penalties.sharpening
            pulls += smoothing[:, None] * (expected @ self.differences.T @ self.differences)
        return self._solve(values, smoothing, pulls)

    def _unconstrained(self, targets: Floats, smoothing: Floats) -> Floats:
        profiles: Floats = (targets @ self.axes / self._diagonal(smoothing)) @ self.axes.T
        return profiles

    def _solve(self, values: Floats, smoothing: Floats, pull: Floats) -> Floats:
        observed = ~np.isnan(values)
        filled, gaps = np.where(observed, values, 0), (~observed).sum(axis=1) > 0
        targets = filled @ self.weighted + pull
        profiles = self._unconstrained(targets, smoothing)
        if (redo := gaps | (profiles < 0).any(axis=1)).any():
            grams = smoothing[redo, None, None] * (self.differences.T @ self.differences)
            grams[~gaps[redo]] += self.shares.T @ self.weighted
            weighted = self.shares * observed[gaps, :, None]
            weighted -= self._follows(observed[gaps]) @ (self.slow.T @ weighted)
            grams[gaps[redo]] += self.shares.T @ weighted
            targets[gaps] += (filled[gaps, None] @ (weighted - self.weighted))[:, 0]
            profiles[redo] = nnls(grams, targets[redo])
        return profiles

    def respond(self, values: Floats, profiles: Floats) -> Floats:
        """Return the coefficients of ``slow`` that go with these profiles."""
        observed = ~np.isnan(values)
        left, gaps = np.where(observed, values - profiles @ self.shares.T, 0), ~observed.all(axis=1)
        terms: Floats = left @ self.follows
        terms[gaps] = (left[gaps, None] @ self._follows(observed[gaps]))[:, 0]
        return terms

    def log_likelihoods(self, complete: Floats, n_values: Ints) -> Floats:
        """Return genes × the values of α, with each gene's level and noise integrated out."""
        centred = complete - complete.mean(axis=1, keepdims=True)
        total = ((centred - centred @ self.follows @ self.slow.T) * centred).sum(axis=1)[:, None]
        diagonals = self._diagonal(_SMOOTHINGS)
        left = total - np.square(centred @ self.weighted @ self.axes) @ (1 / diagonals.T)
        # The penalty leaves the level free, so its determinant is taken with that one axis fixed.
        penalty = self.differences.T @ self.differences + 1
        volumes = (
            np.log(diagonals).sum(axis=1)
            - (len(self.seen) - 1) * np.log(_SMOOTHINGS)
            - np.linalg.slogdet(self.axes.T @ penalty @ self.axes)[1]
            + np.linalg.slogdet(self.slow.T @ self.slow + np.eye(self.slow.shape[1]))[1]
        )
        fits = (n_values[:, None] - 1) * np.log(np.maximum(left, 1e-12 * total + 1e-300))
        likelihoods: Floats = -(fits + volumes) / 2
        return likelihoods

    def degrees_of_freedom(self, smoothing: Floats) -> Floats:
        """Return the effective number of parameters for each α, the response's included."""
        lengths = np.square(self.weighted @ self.axes).sum(axis=0)
        df: Floats = (lengths / self._diagonal(smoothing)).sum(axis=1)
        return df + float((self.slow * self.follows).sum())

    def recovered(self, profiles: Floats, smoothing: float) -> Floats:
        """Return what the unconstrained inversion makes of these profiles, without noise."""
        return self._unconstrained(profiles @ self.shares.T @ self.weighted, np.array([smoothing]))

    def _diagonal(self, smoothing: Floats) -> Floats:
        return self.seen + smoothing[:, None] * (1 - self.seen)

    def _follows(self, observed: Bools) -> Floats:
        """Return ``follows`` for each gene that lacks some samples."""
        slow = self.slow * observed[..., None]
        follows: Floats = slow @ np.linalg.inv(self.slow.T @ slow + np.eye(slow.shape[2]))
        return follows


def _differences(bins: int, order: float) -> Floats:
    """Return D. Every order penalises a plain wave as second differences do."""
    harmonics = np.arange(bins // 2 + 1)
    gains = (2 * np.cos(2 * np.pi * harmonics / bins) - 2) * (bins / _STANDARD_BINS) ** 1.5
    gains *= harmonics.clip(1, _STEEP_HARMONICS) ** (order - 2)
    states = np.eye(bins + len(WAITING_STATES))
    rough = circulant(np.fft.irfft(gains, bins)) @ states[:bins]
    return np.vstack([rough, 0.1 * (states[bins:] - states[0])])


def _first_wave(states: Floats) -> tuple[Floats, NDArray[np.complex128]]:
    """Return each profile's mean, and its first harmonic in every state as a complex number."""
    profiles = states[:, : -len(WAITING_STATES)]
    turns = np.exp(2j * np.pi * bin_phases(profiles.shape[1]))
    waves = np.outer(2 * profiles @ turns.conj() / len(turns), turns)
    return profiles.mean(axis=1, keepdims=True), waves[
        :, np.r_[: len(turns), [0] * len(WAITING_STATES)]
    ]


def _overtones(states: Floats) -> Floats:
    """Return genes × states × harmonics that peak with the first, and grow as powers of its depth.

    They arise so in any wave that is plain on the log scale.
    """
    means, waves = _first_wave(states)
    # No profile above 0 has a wave of over twice its mean.
    depths = waves / np.maximum(np.maximum(means, np.abs(waves[:, :1]) / 2), 1e-300)
    overtones: Floats = np.stack([(waves * depths ** (k - 1)).real for k in _OVERTONES], axis=2)
    return overtones


@dataclass(frozen=True, eq=False)
class Penalties:
    """Each gene's α, the place in ``_KINDS`` of its order and β, and the overtones' weights."""

    smoothing: Floats
    kinds: Ints
    sharpening: Floats

    @classmethod
    def alike(cls, n_genes: int, smoothing: float, kind: int) -> "Penalties":
        """Give all genes the same, and expect no overtones."""
        return cls(np.full(n_genes, smoothing), np.full(n_genes, kind), np.zeros(len(_OVERTONES)))

    def __getitem__(self, rows: slice | Ints) -> "Penalties":
        return replace(self, smoothing=self.smoothing[rows], kinds=self.kinds[rows])

    def groups(self) -> Iterator[tuple[Ints, float, float]]:
        """Yield the rows that share an order and a β, with those two."""
        for kind in np.unique(self.kinds):
            order, response = _KINDS[kind]
            yield np.flatnonzero(self.kinds == kind), order, response


def choose_penalties(
    values: Floats, shares: Floats, basis: Floats, smoothing: float | None, *, sharpen: bool
) -> Penalties:
    """Choose each gene's most probable weights. A given α means second differences alone."""
    if smoothing is not None:
        return Penalties.alike(len(values), smoothing, _PLAIN)
    complete, missing = values.copy(), np.isnan(values)
    if len(gaps := np.flatnonzero(missing.any(axis=1))):
        profiles, terms = invert(values[gaps], shares, basis, Penalties.alike(len(gaps), *_PILOT))
        complete[missing] = (profiles @ shares.T + terms @ basis.T)[missing[gaps]]
    n_values = (~missing).sum(axis=1)
    first = _most_probable(complete, n_values, shares, basis)
    if not sharpen:
        return first
    profiles, terms = invert(complete, shares, basis, first)
    overtones = shares @ _overtones(profiles)
    sharpening = _weigh_overtones(values - terms @ basis.T, profiles, overtones, shares)
    second = _most_probable(complete - overtones @ sharpening, n_values, shares, basis)
    return replace(second, sharpening=sharpening)


def _weigh_overtones(values: Floats, states: Floats, overtones: Floats, shares: Floats) -> Floats:
    """Regress what the genes' first waves leave on genes × samples × overtones, all at once."""
    means, waves = _first_wave(states)
    plain, bins = states.copy(), states.shape[1] - len(WAITING_STATES)
    plain[:, :bins] = means + waves.real[:, :bins]
    noise = np.nanstd(values - states @ shares.T, axis=1) + 1e-3 * np.nanstd(values, axis=1)
    weights = ~np.isnan(values) / np.maximum(noise, 1e-300)[:, None]
    design = (overtones * weights[..., None]).reshape(-1, len(_OVERTONES))
    gram = design.T @ design + np.eye(len(_OVERTONES)) / _OVERTONE_SPREAD**2
    left = np.nan_to_num(values - plain @ shares.T) * weights
    sharpening: Floats = np.linalg.solve(gram, design.T @ left.ravel())
    return sharpening


def _most_probable(complete: Floats, n_values: Ints, shares: Floats, basis: Floats) -> Penalties:
    logs = np.hstack(
        [Smoother.of(shares, basis, *kind).log_likelihoods(complete, n_values) for kind in _KINDS]
    )
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True))
    prior = np.ones(logs.shape[1])
    for _ in range(_ROUNDS):
        prior *= (1 / (likelihoods @ prior)) @ likelihoods
    posterior = (likelihoods * prior).reshape(len(logs), len(_KINDS), -1)
    kinds = posterior.sum(axis=2).argmax(axis=1)
    own = posterior[np.arange(len(logs)), kinds]
    smoothing = np.exp(own @ np.log(_SMOOTHINGS) / own.sum(axis=1))
    return Penalties(smoothing, kinds, np.zeros(len(_OVERTONES)))


def invert(
    values: Floats, shares: Floats, basis: Floats, penalties: Penalties
) -> tuple[Floats, Floats]:
    """Return each gene's profile, and its response as coefficients of the basis."""
    rows = blocks(len(values), _BLOCK_CELLS // 20 // shares.size + 50)
    shared = (values, shares, basis, penalties)
    parts = run_tasks(_invert, rows, shared=shared, label="Correcting genes")
    profiles, terms = map(np.concatenate, zip(*parts, strict=True))
    return profiles, terms


def _invert(
    values: Floats, shares: Floats, basis: Floats, penalties: Penalties, rows: slice
) -> tuple[Floats, Floats]:
    values, penalties = values[rows], penalties[rows]
    profiles, terms = (np.empty((len(values), part.shape[1])) for part in (shares, basis))
    for own, order, response in penalties.groups():
        smoother = Smoother.of(shares, basis, order, response)
        profiles[own] = smoother.fit(values[own], penalties[own])
        terms[own] = np.sqrt(response) * smoother.respond(values[own], profiles[own])
    return profiles, terms


def resample(
    values: Floats,
    shares: Floats,
    basis: Floats,
    penalties: Penalties,
    draws: Sequence[Floats],
    seed: int,
) -> tuple[Floats, Floats]:
    """Return 95% limits of profiles, as 2 × genes × states, and peak phases as draws × genes.

    ``draws`` are the shares of cells in each drawn population.
    """
    size = max(_BLOCK_CELLS // (len(draws) * shares.shape[1] ** 2), 20)
    order = content_order(values)  # A gene's draws must not depend on its place in the table.
    bands, peaks = np.empty((2, len(values), shares.shape[1])), np.empty((len(draws), len(values)))
    for index, (own, *kind) in enumerate(penalties[order].groups()):
        rows = order[own]
        best, *drawn = (Smoother.of(each, basis, *kind) for each in (shares, *draws))
        parts = run_tasks(
            _resample,
            blocks(len(rows), size),
            shared=(values[rows], penalties[rows], best, drawn),
            seed=(seed, 2, index),
            label="Bootstrap",
        )
        bands[:, rows], peaks[:, rows] = (np.hstack(part) for part in zip(*parts, strict=True))
    return bands, peaks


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


def _resample(
    values: Floats,
    penalties: Penalties,
    smoother: Smoother,
    draws: Sequence[Smoother],
    rows: slice,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Redraw the noise, the response, the population, and the detail that the penalty hides."""
    values, penalties = values[rows], penalties[rows]
    best, smoothing = smoother.fit(values, penalties), penalties.smoothing
    terms = smoother.respond(values, best)
    residuals = values - best @ smoother.shares.T - terms @ smoother.slow.T
    # They are enlarged to make up for what the fit absorbed.
    n_values = (~np.isnan(values)).sum(axis=1)
    left = np.maximum(n_values - smoother.degrees_of_freedom(smoothing), 1)
    residuals *= np.sqrt(n_values / left)[:, None]
    noise = np.sqrt(np.nanmean(residuals**2, axis=1))[:, None]
    profiles = np.empty((len(draws), *best.shape))
    for index, draw in enumerate(draws):
        signs = 2 * random.integers(0, 2, values.shape, dtype=np.int8) - 1
        wander = noise * (random.standard_normal(terms.shape) @ smoother.slow.T)
        detail = random.standard_normal(best.shape) @ smoother.differences
        pull = noise * np.sqrt(smoothing)[:, None] * detail
        profiles[index] = draw.fit(values + signs * residuals + wander, penalties, pull)
    bands = np.quantile(profiles, CONFIDENCE_QUANTILES, axis=0, method="weibull")
    return bands, peak_phases(profiles[..., : smoother.bins])
