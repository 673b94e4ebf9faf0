"""Do groups of replicate curves differ? Asked in the wavelet domain, and time by time.

Noise that is correlated in time is nearly independent between frequencies. So its variance is
measured by octave from the replicates, the group effects are whitened with it, and one simulated
null serves every gene.

The statistic sums the squared coefficients that pass the universal threshold, with the smooth.
Below about 0.001, its simulated tail is extended by a power law.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.fft import dct, idct
from scipy.special import chdtrc, chdtri, fdtrc

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.parallel import blocks, generator, run_tasks
from exprlab._stats.moderation import moderate
from exprlab._stats.unequal_noise import relative_variances
from exprlab.wavelet.series import fill_gaps
from exprlab.wavelet.shrinkage import Shrinkage
from exprlab.wavelet.variance import BLOCK_VALUES

MAX_PERMUTATIONS = 1000
"""A convention. Up to this many arrangements of the curves are all tried; more are sampled."""
UNUSUAL, EXTREME = 1e-2, 1e-3
"""Chances of a disagreement between replicates, past which effects and noise are capped."""
_NULL_VALUES = 4_000_000
"""Bounds the time of the simulated null, which has 5,000 to 100,000 draws."""
_TAIL_DRAWS = 100
"""The largest draws, which give the exponent of the tail to within about 10%."""
_MIN_GENES_FOR_TREND = 50
"""A convention: with fewer genes, variances are moderated towards one value."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The mean and the number of values of genes × groups × times. Empty cells have mean 0.

    ``precision`` is groups × times, and below 1 where single values are noisier than elsewhere.
    """

    means: Floats
    counts: Floats
    precision: Floats | float = 1.0

    @property
    def deviations(self) -> Floats:
        """Each mean less the mean of all, scaled so that their squares add up as in ANOVA."""
        weights = self.counts * self.precision
        totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
        overall = (self.means * weights).sum(axis=1, keepdims=True) / totals
        deviations: Floats = np.sqrt(weights) * (self.means - overall)
        return deviations

    @property
    def residual_df(self) -> Floats:
        """The degrees of freedom within cells, per gene."""
        df: Floats = np.maximum(self.counts - 1, 0).sum(axis=(1, 2))
        return df


@dataclass(frozen=True, eq=False)
class Noise:
    """Standard deviations of genes × octaves, and each octave's degrees of freedom.

    ``coupling`` is the correlation of each octave's error with the finest's, which guides it.
    """

    spread: Floats
    df: Floats
    coupling: Floats


def summarize(curves: Floats, labels: Ints) -> Cells:
    """Average genes × curves × times within groups."""
    members = (np.arange(labels.max() + 1)[:, None] == labels).astype(float)
    counts = members @ ~np.isnan(curves)
    return Cells(members @ np.nan_to_num(curves) / np.maximum(counts, 1), counts)


def pointwise_test(cells: Cells, residuals: Floats) -> tuple[Floats, Floats]:
    """Return F and its p-value for any difference at any time, with one variance per gene."""
    df = np.maximum((cells.counts > 0).sum(axis=1) - 1, 0).sum(axis=1)
    variance = (residuals**2).sum(axis=(1, 2)) / cells.residual_df
    f = (cells.deviations**2).sum(axis=(1, 2)) / df / variance
    return f, fdtrc(df, cells.residual_df, f)


def measure_precision(cells: Cells, residuals: Floats, labels: Ints) -> Floats:
    """Return groups × times of weights, which are less for noisier groups.

    Weights for single times would follow the chance noise that genes share: with two real curves a
    group, they raised false calls by half.
    """
    df = np.maximum(cells.counts - 1, 0)
    squares = (np.arange(df.shape[1])[:, None] == labels) @ residuals**2
    by_group = relative_variances(squares.sum(axis=2), df.sum(axis=2))[:, None]
    return np.ones(df.shape[2]) / by_group


def outlier_weights(cells: Cells, residuals: Floats, chance: float) -> Floats:
    """Return genes × 1 × times: below 1 where the replicates disagree far more than elsewhere.

    One stray value looks just like a brief effect, but only it shows in the residuals too.
    """
    df = np.maximum(np.maximum(cells.counts - 1, 0).sum(axis=1), 1).astype(np.int64)
    typical, unusual = chdtri(np.arange(1, df.max() + 1), np.array([[0.5], [chance]]))[:, df - 1]
    squares = (residuals**2).sum(axis=1)
    variance = np.nanmedian(np.where(squares > 0, squares / typical, np.nan), axis=1, keepdims=True)
    weights: Floats = np.sqrt(variance * unusual / np.maximum(squares, variance * unusual))
    return weights[:, None]


def measure_noise(residuals: Floats, residual_df: Floats) -> Noise:
    """Estimate each octave's variance, moderated across genes."""
    n_genes, _, n_times = residuals.shape
    power, sizes = _octave_power(residuals), np.bincount(_octaves(n_times))
    df = residual_df[:, None] * sizes / n_times
    variance = np.maximum(power, 1e-8 * power.sum(axis=1, keepdims=True)) / df
    # The finest octave has the most degrees of freedom, and tells noisy genes from quiet ones.
    trend = np.column_stack([np.ones(n_genes), np.log(variance[:, -1])])
    guided = n_genes >= _MIN_GENES_FOR_TREND
    fits = [
        moderate(variance[:, i], df[:, i], trend=trend if guided and i < len(sizes) - 1 else None)
        for i in range(len(sizes))
    ]
    spread = np.sqrt(np.column_stack([fit.variance for fit in fits]))
    total = np.array([np.median(fit.df) for fit in fits])
    borrowed = np.maximum(total - np.median(df, axis=0), 0) * guided
    coupling = np.sqrt(borrowed / total * np.minimum(borrowed / total[-1], 1))
    return Noise(spread, total, np.append(coupling[:-1], 1))


def simulation_test(
    deviations: Floats, noise: Noise, shrinkage: Shrinkage, seed: int, *, rough: bool = False
) -> tuple[Floats, Floats]:
    """Return each gene's statistic, and its p-value among simulated Gaussian curves.

    ``rough`` p-values come from the fewest draws.
    """
    n_genes, n_groups, n_times = deviations.shape
    size = BLOCK_VALUES // (n_groups * n_times)
    shared = (deviations, noise.spread, shrinkage)
    parts = run_tasks(_observed, blocks(n_genes, size), shared=shared, label="Comparing curves")
    n_draws = int(
        np.clip(_NULL_VALUES // (n_times * (n_groups - 1)), 5000, 5000 if rough else 100_000)
    )
    draws = run_tasks(
        _simulated,
        blocks(n_draws, size),
        shared=(noise.df, noise.coupling, n_groups - 1, n_times, shrinkage),
        seed=seed,
        label="Simulating the null",
    )
    statistic = np.concatenate(parts)
    return statistic, _upper_tail(statistic, np.sort(np.concatenate(draws)))


def permutation_test(
    curves: Floats, labels: Ints, shrinkage: Shrinkage, seed: int
) -> tuple[Floats, Floats]:
    """Return each gene's statistic, and its p-value when whole curves change groups."""
    if count_arrangements(labels) <= MAX_PERMUTATIONS:
        arrangements = np.array(list(_arrangements(np.bincount(labels).tolist())))
    else:
        others = generator(seed).permuted(np.tile(labels, (MAX_PERMUTATIONS - 1, 1)), axis=1)
        arrangements = np.vstack([labels, others])
    size = min(BLOCK_VALUES, 40 * BLOCK_VALUES // len(arrangements)) // curves[0].size
    shared = (curves, labels, arrangements, shrinkage)
    parts = run_tasks(_permuted, blocks(len(curves), size), shared=shared, label="Permuting curves")
    statistic, p_values = np.concatenate(parts, axis=1)
    return statistic, p_values


def count_arrangements(labels: Ints) -> int:
    """Count the ways to assign the curves to groups of these sizes."""
    return math.factorial(len(labels)) // math.prod(map(math.factorial, np.bincount(labels)))


def smallest_permutation_p(labels: Ints) -> float:
    """Return the least p-value that permuting can give. Groups of one size can swap names."""
    if count_arrangements(labels) > MAX_PERMUTATIONS:
        return 1 / MAX_PERMUTATIONS
    swaps = math.prod(map(math.factorial, np.bincount(np.bincount(labels))))
    return swaps / count_arrangements(labels)


def effect_curves(cells: Cells, noise: Noise, shrinkage: Shrinkage) -> tuple[Floats, Floats]:
    """Return each group less the first, as genes × groups × times: pointwise, and denoised."""
    counts = np.where(cells.counts > 0, cells.counts * cells.precision, np.nan)
    errors = np.sqrt(1 / counts[:, 1:] + 1 / counts[:, :1])
    pointwise = np.where(np.isnan(errors), np.nan, cells.means[:, 1:] - cells.means[:, :1])
    n_genes, _, n_times = pointwise.shape
    rows = blocks(n_genes, BLOCK_VALUES // pointwise[0].size)
    shared = (pointwise, fill_gaps(errors.reshape(-1, n_times)).reshape(errors.shape), noise.spread)
    parts = run_tasks(_denoised, rows, shared=(*shared, shrinkage), label="Estimating effects")
    return pointwise, np.concatenate(parts)


def _denoised(
    effects: Floats, errors: Floats, spread: Floats, shrinkage: Shrinkage, rows: slice
) -> Floats:
    shape = effects[rows].shape
    filled = fill_gaps(effects[rows].reshape(-1, shape[2])).reshape(shape)
    white = _rescale(filled, 1 / spread[rows]).reshape(-1, shape[2])
    denoised = shrinkage.denoise(white, errors[rows].mean(axis=2).ravel())
    return _rescale(denoised.reshape(shape), spread[rows])


def _observed(deviations: Floats, spread: Floats, shrinkage: Shrinkage, rows: slice) -> Floats:
    white = _rescale(deviations[rows], 1 / spread[rows])
    return _surviving_energy(white, deviations.shape[1] - 1, shrinkage)


def _simulated(
    df: Floats,
    coupling: Floats,
    n_contrasts: int,
    n_times: int,
    shrinkage: Shrinkage,
    rows: slice,
    random: np.random.Generator,
) -> Floats:
    n_draws = rows.stop - rows.start
    curves = random.standard_normal((n_draws, n_contrasts, n_times))
    # Each octave's variance errs as a chi-square; ordering the draws makes them err together.
    errors = np.sort(random.chisquare(df, (n_draws, len(df))), axis=0)
    own = random.standard_normal(errors.shape)
    order = (coupling * own[:, -1:] + np.sqrt(1 - coupling**2) * own).argsort(axis=0)
    np.put_along_axis(errors, order, errors.copy(), axis=0)
    white = _rescale(curves, np.sqrt(df / errors))
    return _surviving_energy(white, n_contrasts, shrinkage)


def _permuted(
    curves: Floats, labels: Ints, arrangements: Ints, shrinkage: Shrinkage, rows: slice
) -> Floats:
    # The noise is measured without the labels, so that every arrangement is treated alike.
    block = curves[rows]
    pooled = summarize(block, np.zeros_like(labels))
    finest = _octave_power(np.nan_to_num(block - pooled.means))[:, -1]
    df = pooled.residual_df * np.bincount(_octaves(block.shape[2]))[-1] / block.shape[2]
    white = block / np.sqrt(np.maximum(finest, 1e-16) / df)[:, None, None]
    statistic, *others = (
        _surviving_energy(summarize(white, assigned).deviations, int(labels.max()), shrinkage)
        for assigned in (labels, *arrangements)
    )
    return np.array([statistic, np.mean(np.array(others) >= statistic * (1 - 1e-9), axis=0)])


def _surviving_energy(white: Floats, n_contrasts: int, shrinkage: Shrinkage) -> Floats:
    """Sum the squares of the scaling coefficients, and of the others that pass the threshold."""
    n_times = white.shape[2]
    energy = (shrinkage.transform(white) ** 2).sum(axis=2)
    # For two groups this is the universal threshold; for more, the one that noise passes as often.
    threshold = chdtri(n_contrasts, chdtrc(1, 2 * math.log(n_times)))
    for level, detail in enumerate(energy[:-1], start=1):
        detail *= detail > threshold / 2**level
    total: Floats = energy.sum(axis=(0, 2)) * n_times / energy.shape[2]
    return total


def _upper_tail(statistic: Floats, null: Floats) -> Floats:
    """Count the sorted draws that are as large; among the last few, extend them by a power law."""
    counted = (len(null) - np.searchsorted(null, statistic) + 1) / (len(null) + 1)
    edge = null[-_TAIL_DRAWS - 1]
    exponent = 1 / np.log(null[-_TAIL_DRAWS:] / edge).mean()
    extended = (_TAIL_DRAWS + 1) / (len(null) + 1) * np.maximum(statistic / edge, 1) ** -exponent
    return np.where(statistic > edge, extended, counted)


def _octaves(n_times: int) -> Ints:
    """Assign cosine frequencies to bands: 0, 1, 2–3, 4–7…, with no stub of a band at the end."""
    last = round(math.log2(n_times))
    return np.array([min(k.bit_length(), last) for k in range(n_times)])


def _octave_power(residuals: Floats) -> Floats:
    starts = np.unique(_octaves(residuals.shape[2]), return_index=True)[1]
    power: Floats = np.add.reduceat((dct(residuals, norm="ortho") ** 2).sum(axis=1), starts, axis=1)
    return power


def _rescale(curves: Floats, factors: Floats) -> Floats:
    """Multiply each octave of genes × curves × times by a factor of genes × octaves."""
    spectrum = dct(curves, norm="ortho") * factors[:, None, _octaves(curves.shape[2])]
    rescaled: Floats = idct(spectrum, norm="ortho")
    return rescaled


def _arrangements(sizes: list[int]) -> Iterator[Ints]:
    if len(sizes) == 1:
        yield np.zeros(sizes[0], dtype=np.int64)
        return
    for rest in _arrangements(sizes[1:]):
        for others in combinations(range(sum(sizes)), len(rest)):
            labels = np.zeros(sum(sizes), dtype=np.int64)
            labels[list(others)] = rest + 1
            yield labels
