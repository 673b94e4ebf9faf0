"""The principal components of mixtures, and how many types they support.

Mixing K types makes K patterns across the samples, which all genes share. Sets and numbers of
types are compared by leaving out one mixture at a time.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._runtime.parallel import generator
from exprlab._stats.averages import mean_levels, median
from exprlab.mixture.noise import level_bins

_SHARE_LEFT = 0.02
"""Further types must remove this share of the removable error. It was set on simulations."""
_BY_LEVEL, _WEAK = 0.1, 0.15
"""A component is the platform's if the genes' brightness explains more than the first share of it,
and it has less than the second of the strongest mixing pattern. In mixed rat tissues, brightness
explained under 0.03 of a tissue's pattern, and over 0.25 of the others that passed for types."""
_BLOCK, _EXACT = 100, 400
"""They keep the time linear in the samples: noise is learned from so many at a time, and beyond
the second number only the leading components are sought."""

MIN_GENES = 10
"""A convention: the genes are cut in halves, and each must still show a pattern."""
MAX_COMPONENTS = 12
"""The most types that are tried. Weaker components are taken to measure the noise."""
MIN_PRESENT = 0.7
"""A convention: gaps are filled from the components, which must not make up most of a gene."""


@dataclass(frozen=True)
class Spectrum:
    """The leading eigenvalues and eigenvectors of the samples' cross-products, and their trace."""

    strengths: Floats
    patterns: Floats
    total: float

    def floor(self, count: int) -> float:
        """Return the mean strength of all but the first components."""
        rest = max(self.total - float(self.strengths[:count].sum()), 1e-12 * self.total)
        return rest / (len(self.patterns) - count)

    @property
    def root(self) -> Floats:
        """Samples × components that stand for all genes: they have the same cross-products."""
        return self.patterns * np.sqrt(np.maximum(self.strengths, 0))


def spectrum(values: Floats, count: int) -> Spectrum:
    """Find at least ``count`` components of genes × samples; of many, by subspace iteration."""
    n, total = values.shape[1], float(np.einsum("ij,ij->", values, values))
    if n <= _EXACT:
        return Spectrum(*components(values.T @ values), total)
    basis = generator(0).standard_normal((n, count + 10))
    for _ in range(3):
        basis = np.linalg.qr(((values @ basis).T @ values).T)[0]
    scores = values @ basis
    strengths, turn = components(scores.T @ scores)
    return Spectrum(strengths, basis @ turn, total)


@dataclass(frozen=True)
class Weighted:
    """The usable genes, dimmest first, scaled so that every gene and sample is equally noisy.

    ``rows`` are their places in the table, ``levels`` their means there, and ``sample_noise`` is
    what each sample was divided by.
    """

    values: Floats
    rows: Ints
    levels: Floats
    sample_noise: Floats
    _spectra: dict[int, Spectrum] = field(default_factory=dict)

    @property
    def halves(self) -> tuple[Floats, Floats]:
        """Every other gene, and the rest."""
        return self.values[::2], self.values[1::2]

    def leading(self, count: int) -> Spectrum:
        """Return at least so many components of all genes."""
        count = max(count, MAX_COMPONENTS)
        if count not in self._spectra:
            self._spectra[count] = spectrum(self.values, count)
        return self._spectra[count]

    def brightest(self, count: int) -> "Weighted":
        """Keep so many genes, and weight them by their own noise."""
        values = self.values[-count:] * self.sample_noise
        values /= mean_levels(values)[:, None]
        return _weighted(values, self.rows[-count:], self.levels[-count:])


def informative(values: Floats) -> Bools:
    """Tell which genes are expressed, vary, and have most of their values."""
    varies = np.fmax.reduce(values, axis=1) > np.maximum(np.fmin.reduce(values, axis=1), 0)
    usable: Bools = varies & (np.isfinite(values).mean(axis=1) >= MIN_PRESENT)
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
    return _weighted(relative, rows, levels[rows])


def _weighted(relative: Floats, rows: Ints, levels: Floats) -> Weighted:
    """Weight, in place, genes that were divided by their levels."""
    parts = np.array_split(relative, -(-relative.shape[1] // _BLOCK), axis=1)
    misfit = np.zeros(len(rows))
    for part in parts:
        _fill_gaps(part)
        major = components(part.T @ part)[1][:, : min(part.shape[1] // 2, 10)]
        squares = np.einsum("ij,ij->i", part, part) - np.sum((part @ major) ** 2, axis=1)
        misfit += np.maximum(squares, 0)
    for members in level_bins(levels):
        # The floor keeps a few very precise genes from deciding alone.
        relative[members] /= np.sqrt(misfit[members].mean() + 0.01 * np.median(misfit) + 1e-12)
    sample_noise = np.concatenate([_sample_noise(part.T @ part, len(rows)) for part in parts])
    sample_noise /= np.median(sample_noise)
    relative /= sample_noise
    return Weighted(relative, rows, levels, sample_noise)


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
    return np.asarray(noise, dtype=float)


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


def _left_out_error(squares: Floats, shared: Floats, basis: Floats) -> float:
    """Return the squared error of predicting each mixture from the others, by the fit B·Bᵀ.

    ``squares`` is the diagonal of the samples' cross-products, and ``shared`` is their product with
    B. The error is infinite if some mixture cannot be predicted, as when it alone holds a type.
    """
    free = 1 - np.sum(basis**2, axis=1)
    if free.min() < 1e-12:
        return np.inf
    squares = squares + np.sum((basis @ (basis.T @ shared) - 2 * shared) * basis, axis=1)
    return float(np.sum(np.maximum(squares, 0) / free**2))


def number_curve(genes: Weighted, most: int) -> Floats:
    """Return the prediction error with 1, 2… ``most`` types.

    The composition of the samples is learned from half of the genes and tested on the other
    half. Learned from the same genes, it would have seen the value that it has to predict.
    """
    errors = np.zeros(most)
    for learn, test in (genes.halves, genes.halves[::-1]):
        found = spectrum(learn, most)
        strengths = np.maximum(found.strengths, 1e-10 * found.strengths[0])
        patterns, squares = found.patterns[:, :most], np.einsum("ij,ij->j", test, test)
        shared = test.T @ (test @ patterns)
        for k in range(1, most + 1):
            # Each pattern counts as far as it stands above the noise, so a weak one costs little.
            floor = max(found.floor(k), 1e-10 * strengths[0])
            trust = np.sqrt(np.maximum(1 - floor / strengths[:k], 1e-15))
            errors[k - 1] += _left_out_error(
                squares, shared[:, :k] * trust, patterns[:, :k] * trust
            )
    relative: Floats = errors / genes.leading(most).total
    return relative


def choose_number(curve: Floats, n_genes: int) -> int:
    """Return the fewest types that remove nearly all of the error that types can remove."""
    chance = 2 * curve.min() / n_genes + 1e-9
    enough = curve.min() + max(_SHARE_LEFT * (curve[0] - curve.min()), chance)
    return int(np.argmax(curve <= enough)) + 1


def distortions(genes: Weighted, count: int) -> list[int]:
    """Return those of the first components that come from the platform rather than from a type.

    Saturation, background and normalization move the typical gene of each brightness together,
    whereas a type has higher and lower genes at every brightness.
    """
    found, bins = genes.leading(count), level_bins(genes.levels)
    scores, strengths = (genes.values @ found.patterns[:, :count]).T, found.strengths
    return [
        k
        for k in range(2, count)
        if strengths[k] < _WEAK * strengths[1]
        and sum(len(b) * median(scores[k, b]) ** 2 for b in bins) > _BY_LEVEL * strengths[k]
    ]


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
    noise = genes.sample_noise[:, None]
    squares = np.einsum("ij,ij->j", genes.values, genes.values) * noise[:, 0] ** 2
    span, shared, errors = np.empty((len(noise), 0)), np.empty((len(noise), 0)), []
    for design in designs.values():
        basis = np.linalg.qr(design)[0]
        # Merged types lie in the span of the given ones, and need no new pass over the genes.
        if not np.allclose(span @ (span.T @ basis), basis, atol=1e-9):
            span, shared = basis, genes.values.T @ (genes.values @ (basis * noise)) * noise
        errors.append(_left_out_error(squares, shared @ (span.T @ basis), basis) / squares.sum())
    sizes = [design.shape[1] for design in designs.values()]
    table = pd.DataFrame({"candidate": list(designs), "n_types": sizes, "error": np.sqrt(errors)})
    return table.sort_values("error", kind="stable", ignore_index=True)
