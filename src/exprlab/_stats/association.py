"""Does a column of the sample sheet go with expression? Asked of all genes at once.

The statistic is the share of a gene's residual variance that the column explains, averaged over
genes. Genes are correlated, so its null is not that of independent tests: it is the share that a
randomly rotated column would explain, whose mean, variance and range follow from the eigenvalues
of the residuals. This is PERMANOVA's question (Anderson 2001), with rotations for permutations.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import level_means, level_sums
from exprlab._stats.projection import orthonormal


@dataclass(frozen=True)
class Association:
    """How strongly a column goes with expression.

    Attributes
    ----------
    share
        The share of the average gene's residual variance that it explains beyond chance. For
        labels, this estimates the correlation between samples that have one.
    p_value
        The chance of so large a share, given how the genes are correlated.
    z
        The excess, in standard errors that independent genes would give.
    df
        The terms that it adds to the model.
    """

    share: float = 0.0
    p_value: float = 1.0
    z: float = 0.0
    df: int = 0


class Residuals:
    """Samples × genes without gaps, less a model of samples × terms that spans the intercept.

    Genes count alike, unless they may weigh up to ``max_weight`` times the median gene, by their
    variance. That suits a large effect in few genes.
    """

    def __init__(self, values: Floats, model: Floats, *, max_weight: float | None = None) -> None:
        self.basis = orthonormal(model)
        self.df = len(model) - self.basis.shape[1]
        rest = values - self.basis @ (self.basis.T @ values)
        norms = np.linalg.norm(rest, axis=0)
        varies = norms > 1e-9 * (1 + np.abs(values).max(initial=0))
        unit, self._n_genes = rest[:, varies] / norms[varies], int(varies.sum())
        if max_weight is not None and varies.any():
            weights = np.minimum(np.square(norms[varies] / np.median(norms[varies])), max_weight)
            unit *= np.sqrt(weights / weights.mean())
        # Only the samples' cross-products matter, so many genes shrink to a column per sample.
        tall = len(unit) > self._n_genes
        sizes, axes = np.linalg.eigh(unit.T @ unit if tall else unit @ unit.T)
        sizes = np.maximum(sizes, 0)
        self._root: Floats = unit if tall else axes * np.sqrt(sizes)
        shares = sizes[::-1][: self.df] / max(self._n_genes, 1)
        self._spectrum = np.pad(shares, (0, self.df - len(shares)))

    def with_labels(self, codes: Ints) -> Association:
        """Test a column of labels, in time that does not grow with their number."""
        sizes = np.bincount(codes)
        if len(sizes) < self.basis.shape[1]:
            return self.with_columns(np.eye(len(sizes))[codes])
        # The model and the labels together span the labels, and what they leave of the model.
        spread = level_means(self.basis, codes)[codes]
        rest = orthonormal(np.subtract(self.basis, spread, out=spread))
        between = np.square(level_sums(self._root, codes)).sum(axis=1) @ (1 / sizes)
        explained = between + np.square(rest.T @ self._root).sum()
        return self._judged(float(explained), len(sizes) + rest.shape[1] - self.basis.shape[1])

    def with_columns(self, columns: Floats) -> Association:
        """Test samples × terms."""
        added = orthonormal(columns - self.basis @ (self.basis.T @ columns))
        return self._judged(float(np.square(added.T @ self._root).sum()), added.shape[1])

    def _judged(self, explained: float, k: int) -> Association:
        d, n_genes = self.df, self._n_genes
        if not 0 < k < d or n_genes == 0:
            return Association(df=k)
        observed, mean, spectrum = explained / n_genes, k / d, self._spectrum
        one_gene = 2 * k * (d - k) / (d**2 * (d + 2))
        variance = one_gene * (d * float(spectrum @ spectrum) - 1) / (d - 1)
        low, high = float(spectrum[-k:].sum()), float(spectrum[:k].sum())
        p_value = 1.0
        if variance > 1e-18:  # A beta distribution with that range, mean and variance.
            size = max((mean - low) * (high - mean) / variance - 1, 1e-3)
            centre, place = (np.clip((x - low) / (high - low), 0, 1) for x in (mean, observed))
            p_value = float(betaincc(centre * size, (1 - centre) * size, place))
        z = (observed - mean) / math.sqrt(one_gene / n_genes)
        return Association((observed - mean) / (1 - mean), p_value, z, k)
