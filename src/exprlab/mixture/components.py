"""The patterns across samples that many genes share. Mixing K types makes K of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._stats.averages import mean_levels
from exprlab.mixture.noise import level_bins

MIN_GENES = 10
MAX_COMPONENTS = 12


@dataclass(frozen=True)
class Weighted:
    """The usable genes, dimmest first, scaled so that every gene and sample is equally noisy.

    ``rows`` are their places in the table, and ``sample_noise`` is what each sample was divided by.
    """

    values: Floats
    rows: Ints
    sample_noise: Floats

    @cached_property
    def halves(self) -> tuple[Floats, Floats]:
        """Samples × samples cross-products of every other gene, and of the rest."""
        first, second = self.values[::2].copy(), self.values[1::2].copy()
        return first.T @ first, second.T @ second

    @cached_property
    def scatter(self) -> Floats:
        """Samples × samples cross-products of all genes."""
        return self.halves[0] + self.halves[1]


def informative(values: Floats) -> Bools:
    """Tell which genes are expressed, vary, and have most of their values."""
    varies = np.fmax.reduce(values, axis=1) > np.maximum(np.fmin.reduce(values, axis=1), 0)
    usable: Bools = varies & (np.isfinite(values).mean(axis=1) >= 0.7)
    return usable


def weigh_genes(values: Floats) -> Weighted:
    """Keep the informative genes, fill their gaps, and weight them."""
    rows = np.flatnonzero(informative(values))
    if len(rows) < MIN_GENES:
        raise InputError(
            f"Only {len(rows)} genes vary and have values in most samples; learning from the "
            f"mixtures needs at least {MIN_GENES}, and works best with the whole table."
        )
    levels = mean_levels(values)
    rows = rows[np.argsort(levels[rows], kind="stable")]
    relative = values[rows]
    relative /= levels[rows, None]
    _fill_gaps(relative)
    n = values.shape[1]
    minor = components(relative.T @ relative)[1][:, min(n // 2, 10) :]
    misfit = np.sum((relative @ minor) ** 2, axis=1)
    for members in level_bins(levels[rows]):
        # The floor keeps a few very precise genes from deciding alone.
        relative[members] /= np.sqrt(misfit[members].mean() + 0.01 * np.median(misfit) + 1e-12)
    sample_noise = _sample_noise(relative.T @ relative, len(rows))
    relative /= sample_noise
    return Weighted(relative, rows, sample_noise)


def components(scatter: Floats) -> tuple[Floats, Floats]:
    """Return eigenvalues and eigenvectors, the strongest first."""
    strengths, patterns = np.linalg.eigh(scatter)
    return strengths[::-1], patterns[:, ::-1].copy()


def _sample_noise(scatter: Floats, n_genes: int) -> Floats:
    """Estimate each sample's noise, since one poor sample would otherwise pass for a type.

    What the other samples cannot predict of a sample is its noise, inflated by its leverage.
    """
    n = len(scatter)
    # With about as many samples as genes, the others would predict even the noise.
    ridge = n / n_genes * _noise_floor(components(scatter)[0]) + 1e-9 * np.trace(scatter) / n
    unpredicted = 1 / np.diag(np.linalg.inv(scatter + ridge * np.eye(n)))
    noise = np.sqrt(unpredicted)
    for _ in range(8):
        strengths, patterns = components(
            scatter / np.outer(noise, noise) + np.diag(ridge / noise**2)
        )
        signal = np.maximum(1 - _noise_floor(strengths) / strengths[:MAX_COMPONENTS], 0)
        noise = np.sqrt(unpredicted * (1 - patterns[:, :MAX_COMPONENTS] ** 2 @ signal))
    relative: Floats = noise / np.median(noise)
    return relative


def _noise_floor(strengths: Floats) -> float:
    """Return the mean strength of the components that are too weak to be types."""
    return float(strengths[min(MAX_COMPONENTS, 3 * len(strengths) // 4) :].mean())


def _fill_gaps(relative: Floats) -> None:
    """Replace missing values, in place, by what the components above the noise predict."""
    gaps = ~np.isfinite(relative)
    if not gaps.any():
        return
    relative[gaps] = 1
    for _ in range(30):
        strengths, patterns = components(relative.T @ relative)
        noise = max(2 * _noise_floor(strengths), 1e-4 * strengths[0])
        kept = strengths > noise
        strong = patterns[:, kept]
        np.copyto(
            relative, relative @ (strong * (1 - noise / strengths[kept])) @ strong.T, where=gaps
        )
