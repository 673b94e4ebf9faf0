"""How noisy each gene is, learned from its residuals and from genes of like brightness.

Values here are relative: each gene is divided by its mean level.
"""

from dataclasses import dataclass

import numpy as np

from exprlab._data.status import OK, TOO_FEW, Statuses, gene_status
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.linear import Solution, determined, solve_genes, weighted_grams
from exprlab._stats.moderation import moderate

_BIN_SIZE = 500
"""Enough genes to fix a variance, and few enough to be of like brightness."""
_MIN_VARIANCE = 1e-24
"""Rounding error, so that an exact fit divides nothing by zero."""


@dataclass(frozen=True)
class Noise:
    """The least-squares fit of each gene, and its noise.

    Attributes
    ----------
    power
        Within a gene, the variance grows as this power of the expected value.
    bins
        Genes of like brightness.
    coefficients, unit_variances
        Genes × terms: the estimates, and their variances if the gene's variance were 1.
    variance, df
        The gene's own residual variance and its degrees of freedom.
    residuals
        Corrected for leverage, so that each has the gene's variance; NaN if it has none.
    """

    power: float
    bins: list[Ints]
    coefficients: Floats
    unit_variances: Floats
    variance: Floats
    df: Floats
    residuals: Floats

    def pooled(self) -> tuple[Floats, Floats]:
        """Return the mean variance of each gene's bin, and its degrees of freedom."""
        pooled, df = np.empty((2, len(self.variance)))
        for members in self.bins:
            pooled[members] = np.average(self.variance[members], weights=self.df[members])
            df[members] = self.df[members].sum()
        return pooled, df

    def moderated(self) -> tuple[Floats, Floats]:
        """Return variances shrunk towards a trend with brightness, and their degrees of freedom."""
        typical = np.log(bin_medians(self.variance, self.bins))
        trend = np.column_stack([np.ones(len(typical)), typical]) if len(self.bins) > 2 else None
        shrunk = moderate(self.variance, self.df, trend=trend)
        return shrunk.variance, shrunk.df


def measure_noise(
    relative: Floats, levels: Floats, design: Floats, *, power: float | None = None
) -> Noise:
    """Fit every gene by least squares. Each must have more values than the design has terms."""
    if power is None:
        power = _noise_power(relative[_bright_sample(levels, len(design))], design)
    parts = run_tasks(
        _measure_block,
        gene_blocks(len(relative), design),
        shared=(relative, design, power),
        label="Measuring noise",
    )
    return Noise(power, level_bins(levels), *map(np.concatenate, zip(*parts, strict=True)))


def noise_weights(relative: Floats, levels: Floats, design: Floats, n_types: int) -> Floats:
    """Return each value's precision within its gene. The design's first terms are the fractions.

    They alone give the expected values, so that chance differences do not set their own weights.
    Noise grows more slowly in dim genes than in bright ones, so each band of levels has its power.
    """
    weights = np.zeros(relative.shape)
    for band in np.array_split(np.argsort(levels, kind="stable"), min(len(levels) // 200 + 1, 5)):
        power = _noise_power(relative[band[gene_sample(len(band), len(design), 500)]], design)
        for block in gene_blocks(len(band), design):
            fit = solve_genes(relative[band[block]], design[:, :n_types])
            weights[band[block]] = fit.seen / np.where(fit.seen, noise_shape(fit, power), 1)
    return weights


def gene_blocks(n_genes: int, design: Floats) -> list[slice]:
    """Cut the genes so that a block's working arrays stay small."""
    n, k = design.shape
    return blocks(n_genes, min(2000, 200_000 // max(n, k * k)))


def level_bins(levels: Floats) -> list[Ints]:
    """Group genes by brightness: 500 to a bin, or down to 50 where that would make under ten."""
    count = max(len(levels) // _BIN_SIZE, min(10, len(levels) // 50), 1)
    return np.array_split(np.argsort(levels, kind="stable"), count)


def bin_medians(values: Floats, bins: list[Ints]) -> Floats:
    """Return, for each gene, the median of its bin."""
    medians = np.empty(len(values))
    for members in bins:
        medians[members] = np.median(values[members])
    return medians


def noise_shape(fit: Solution, power: float) -> Floats:
    """Return the variance of each value over that of its gene; 0 where it is missing."""
    # The offset keeps a fitted value near zero from being taken as free of noise.
    shape = (np.maximum(fit.fitted, 0) + 0.1) ** power * fit.seen
    relative: Floats = shape * (fit.seen.sum(axis=1) / shape.sum(axis=1))[:, None]
    return relative


def _measure_block(
    relative: Floats, design: Floats, power: float, genes: slice
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    fit = solve_genes(relative[genes], design)
    shape = noise_shape(fit, power)
    covariance, expected = fit.sandwich(shape)
    weights = fit.seen / np.where(fit.seen, shape, 1)
    variance = np.sum(weights * fit.residuals**2, axis=1) / np.sum(weights * expected, axis=1)
    return (
        fit.coefficients,
        np.diagonal(covariance, axis1=1, axis2=2),
        np.maximum(variance, _MIN_VARIANCE),
        fit.seen.sum(axis=1, dtype=float) - design.shape[1],
        _standardized(fit, expected),
    )


def _standardized(fit: Solution, expected: Floats) -> Floats:
    return fit.residuals / np.sqrt(np.where(fit.seen & (expected > 1e-6), expected, np.nan))


def gene_sample(n_genes: int, n_samples: int, most: int) -> slice:
    """Take evenly spaced genes. Beyond 60 samples each says more, so down to a quarter will do."""
    return slice(None, None, n_genes // max(most * 60 // max(n_samples, 60), most // 4) + 1)


def _bright_sample(levels: Floats, n_samples: int) -> Ints:
    brighter = np.argsort(levels, kind="stable")[len(levels) // 2 :]
    return brighter[gene_sample(len(brighter), n_samples, 1000)]


def _noise_power(relative: Floats, design: Floats) -> float:
    """Find the power, from 0 to 2, at which residuals no longer grow with fitted values."""
    fit = solve_genes(relative, design)
    heights = np.log(np.maximum(fit.fitted, 0) + 0.1)
    powers = np.linspace(0, 2, 5)
    slopes = []
    for power in powers:
        _, expected = fit.sandwich(noise_shape(fit, power))
        squares = _standardized(fit, expected) ** 2 + _MIN_VARIANCE
        means = np.nanmean(squares, axis=1, keepdims=True)
        # Dividing by the gene's own mean alone would bias small designs; by none, outliers rule.
        slopes.append(np.nansum(heights * (squares - means) / (means + 3 * np.median(means))))
    return float(np.interp(0, -np.minimum.accumulate(slopes), powers))


def regression_status(values: Floats, design: Floats) -> Statuses:
    """Return each gene's status, with too few values also where gaps leave a term undetermined."""
    status, seen = gene_status(values), np.isfinite(values)
    partial = np.flatnonzero(~seen.all(axis=1))
    for block in gene_blocks(len(partial), design):
        genes = partial[block]
        status[genes[~determined(weighted_grams(seen[genes], design), seen[genes])]] = TOO_FEW
    if OK not in status:
        raise InputError(
            f"No gene varies and has values in more than {design.shape[1]} samples of different "
            "composition. Check the table, or unmix fewer types."
        )
    return status
