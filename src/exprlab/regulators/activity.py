"""Factors' activities, by regressing each sample on the genes' loadings, and tests of them.

Two things can make a factor look active when it is not. Any set of genes moves a little when many
genes change. And genes that are regulated together also vary together between replicates, so they
are fewer witnesses than they seem. A statistic is therefore scaled first by what random genes would
give, and then by how far the factor's activity exceeds that in contrasts which hold only noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc, fdtrc

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab._stats.averages import row_means
from exprlab._stats.moderation import moderate
from exprlab._stats.projection import orthonormal
from exprlab.regulators.binding import standardized

_RIDGE = 2.0
"""The penalty, per gene. Chosen on yeast: with less, factors of like motifs trade their noise."""
_SHRINKAGE = 0.5
"""Of the mean variance, added before whitening. On yeast, 0.1 to 3 ranked targets alike."""
_GENES_PER_DIRECTION = 20
"""Removing a direction of noise costs a degree of freedom among the genes; at most 5% go so."""
_MAX_PRIOR_DF = 15
"""A few factors, such as those of interferon, vary far more between people than the rest. With
an unbounded prior they were called in random groups of HapMap; with 10, hardly ever but at a
cost in power."""


def scaled_profiles(values: Floats) -> Floats:
    """Centre genes and samples, and divide each gene by its norm plus the median norm.

    So no gene outweighs the rest, and quiet ones are not blown up. A gap takes its gene's mean.
    """
    centred = values - row_means(values)[:, None]
    centred -= np.nan_to_num(row_means(centred.T))
    centred = np.nan_to_num(centred - row_means(centred)[:, None])
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    scaled: Floats = centred / np.maximum(norms + np.median(norms), 1e-12)
    scaled -= scaled.mean(axis=0)
    return scaled


@dataclass(frozen=True, eq=False)
class Activities:
    """A ridge regression of genes × samples on genes × factors.

    Attributes
    ----------
    weights
        Factors × genes, in rows of length 1: the activities are ``weights @ profiles``.
    values, errors
        Factors × samples, in units of the spread that random genes would give.
    whitening
        Samples × directions, in which the residuals are about independent and equally large.
    """

    weights: Floats
    values: Floats
    errors: Floats
    whitening: Floats

    @classmethod
    def fit(cls, profiles: Floats, loadings: Floats) -> Self:
        """Fit all factors together, so that each gets less credit for the targets of others."""
        design = standardized(loadings)
        penalty = _RIDGE * len(design) * np.eye(design.shape[1])
        weights = np.linalg.inv(design.T @ design + penalty) @ design.T
        residuals = profiles - design @ (weights @ profiles)
        weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-300)
        spread = max(float(profiles.std()), 1e-300)
        errors = np.sqrt(np.square(weights) @ np.square(residuals)) / spread
        variances, axes = _principal_axes(residuals)
        whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean())
        return cls(weights, weights @ profiles / spread, errors, whitening)


def _principal_axes(residuals: Floats) -> tuple[Floats, Floats]:
    """Return variances and samples × axes, by way of the genes if they are the fewer."""
    wide = len(residuals) < residuals.shape[1]
    squares, axes = np.linalg.eigh(residuals @ residuals.T if wide else residuals.T @ residuals)
    kept = squares > 1e-10 * squares[-1]
    squares, axes = squares[kept], axes[:, kept]
    return squares / len(residuals), residuals.T @ axes / np.sqrt(squares) if wide else axes


def contrast_test(weights: Floats, effects: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Return each factor's F and p-value, given genes × tested contrasts, and the residuals.

    Patterns that the noise shows over the genes, such as an unrecorded batch, are regressed out
    of the effects. A factor's own variance is how far it follows those patterns. It is never taken
    to be less than random genes would give.
    """
    n_genes = len(effects)
    patterns = orthonormal(noise)
    if not patterns.size:
        raise InputError("The replicates are identical, so their noise cannot be estimated.")
    of_noise = np.square(weights @ patterns)
    k = min(patterns.shape[1], n_genes // _GENES_PER_DIRECTION)
    tested = orthonormal(effects - patterns[:, :k] @ (patterns[:, :k].T @ effects))
    n_tested = max(tested.shape[1], 1)
    by_chance = np.maximum(1 - of_noise[:, :k].sum(axis=1), 1e-9) / (n_genes - 1 - k)
    signal = np.square(weights @ tested).sum(axis=1) / by_chance / n_tested
    variance, df = _moderated((n_genes - 1) * of_noise.mean(axis=1), patterns.shape[1], weights)
    f = signal / np.maximum(variance, 1)
    return f, fdtrc(n_tested, df, f)


def _moderated(variance: Floats, df: int, weights: Floats) -> tuple[Floats, float]:
    """Shrink factors' variances (Smyth 2004), towards a prior that grows with their targets."""
    sizes = -np.log(np.maximum(np.square(np.square(weights)).sum(axis=1), 1e-12))
    trend = np.column_stack([np.ones(len(sizes)), sizes]) if len(sizes) > _MAX_PRIOR_DF else None
    prior = moderate(variance, np.full(len(variance), float(df)), trend=trend)
    weight = min(prior.prior_df, _MAX_PRIOR_DF, df * (len(variance) - 1))
    shrunk = (weight * np.nan_to_num(prior.prior_variance) + df * variance) / (weight + df)
    return shrunk, weight + df


def variation_test(weights: Floats, whitened: Floats) -> tuple[Floats, Floats]:
    """Return how many times more each activity varies than that of unrelated genes, with p-values.

    The sum of squares is compared with a scaled χ² of the same mean and variance.
    """
    variances = np.square(whitened).mean(axis=0)
    df = variances.sum() ** 2 / np.square(whitened.T @ whitened / len(whitened)).sum()
    # A few targets that happen to vary much must not pass for targets that vary together.
    expected = np.maximum(np.square(weights) @ np.square(whitened).sum(axis=1), variances.sum())
    ratios = np.square(weights @ whitened).sum(axis=1) / expected
    return ratios, chdtrc(df, df * ratios)


def agreement(weights: Floats, whitened: Floats) -> Floats:
    """Return genes × factors: how well a gene follows an activity that was fitted without it.

    It is a z-score among the genes, times the share of the activity that is not noise.
    """
    activities = weights @ whitened
    squares = np.square(whitened).sum(axis=1)
    reliability = 1 - squares.mean() / np.maximum(np.square(activities).sum(axis=1), squares.mean())
    projections = whitened @ activities.T
    projections -= weights.T * squares[:, None]
    projections = standardized(projections)
    projections *= reliability
    return projections
