"""The principal components of mixtures, and how many types they support.

Mixing K types makes K patterns across the samples, which all genes share. Sets and numbers of
types are compared by leaving out one mixture at a time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag
from exprlab._stats.averages import mean_levels
from exprlab.mixture.noise import level_bins

_SHARE_LEFT = 0.02
"""Further types must remove this share of the removable error. It was set on simulations."""

MIN_GENES = 10
"""A convention: the genes are cut in halves, and each must still show a pattern."""
MAX_COMPONENTS = 12
"""The most types that are tried. Weaker components are taken to measure the noise."""
MAX_SAMPLES = 3000
"""Learning from the mixtures takes the cube of their number."""
MIN_PRESENT = 0.7
"""A convention: gaps are filled from the components, which must not make up most of a gene."""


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
    usable: Bools = varies & (np.isfinite(values).mean(axis=1) >= MIN_PRESENT)
    return usable


def weigh_genes(values: Floats) -> Weighted:
    """Keep the informative genes, fill their gaps, and weight them."""
    if (n := values.shape[1]) > MAX_SAMPLES:
        raise InputError(
            f"{flag('types')}, {flag('refine')} and {flag('candidates')} take up to "
            f"{MAX_SAMPLES:,} samples, not {n:,}. Learn the profiles from some, and give them as "
            f"a {flag('signature')}."
        )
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


def _left_out_error(scatter: Floats, basis: Floats) -> float:
    """Return the squared error of predicting each mixture from the others, by the fit B·Bᵀ.

    It is infinite if some mixture cannot be predicted, as when it alone holds a type.
    """
    free = 1 - np.sum(basis**2, axis=1)
    if free.min() < 1e-12:
        return np.inf
    shared = scatter @ basis
    squares = np.diag(scatter) + np.sum((basis @ (basis.T @ shared) - 2 * shared) * basis, axis=1)
    return float(np.sum(np.maximum(squares, 0) / free**2))


def number_curve(genes: Weighted, most: int) -> Floats:
    """Return the prediction error with 1, 2… ``most`` types.

    The composition of the samples is learned from half of the genes and tested on the other
    half. Learned from the same genes, it would have seen the value that it has to predict.
    """
    errors = np.zeros(most)
    for learn, test in (genes.halves, genes.halves[::-1]):
        strengths, patterns = components(learn)
        strengths = np.maximum(strengths, 1e-10 * strengths[0])
        for k in range(1, most + 1):
            # Each pattern counts as far as it stands above the noise, so a weak one costs little.
            trusted = patterns[:, :k] * np.sqrt(1 - strengths[k:].mean() / strengths[:k] + 1e-15)
            errors[k - 1] += _left_out_error(test, trusted)
    relative: Floats = errors / np.trace(genes.scatter)
    return relative


def choose_number(curve: Floats, n_genes: int) -> int:
    """Return the fewest types that remove nearly all of the error that types can remove."""
    chance = 2 * curve.min() / n_genes + 1e-9
    enough = curve.min() + max(_SHARE_LEFT * (curve[0] - curve.min()), chance)
    return int(np.argmax(curve <= enough)) + 1


def simpler_sets(fractions: pd.DataFrame) -> dict[str, Floats]:
    """Return the designs with two types merged, and with all of them merged."""
    matrix, names = fractions.to_numpy(), fractions.columns
    designs = {"one type (no mixing)": np.ones((len(matrix), 1))}
    for a, b in combinations(range(len(names)), 2) if len(names) > 2 else ():
        merged = np.column_stack([np.delete(matrix, [a, b], axis=1), matrix[:, a] + matrix[:, b]])
        designs[f"{names[a]} and {names[b]} merged"] = merged
    return designs


def compare_sets(genes: Weighted, designs: Mapping[str, Floats]) -> pd.DataFrame:
    """Rank candidate designs, the best first."""
    scatter = genes.scatter * np.outer(genes.sample_noise, genes.sample_noise)
    bases = (np.linalg.qr(design)[0] for design in designs.values())
    errors = [_left_out_error(scatter, basis) / np.trace(scatter) for basis in bases]
    sizes = [design.shape[1] for design in designs.values()]
    table = pd.DataFrame({"candidate": list(designs), "n_types": sizes, "error": np.sqrt(errors)})
    return table.sort_values("error", kind="stable", ignore_index=True)
