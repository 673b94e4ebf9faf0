"""The error of profiles that comes from mixing that is not quite linear.

A gene departs from the blend of its types by κ·f₁·f₂ for each pair of types. To first order that is
what saturation, normalization and unequal yields of RNA all do. Most of such a curve is taken up by
the straight fit and carried to the pure types, so residuals understate the error. The size of κ is
that found on real mixtures, and is scaled to the curvature that these samples show, if they can.
"""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._stats.linear import solve_genes
from exprlab.mixture.noise import bin_medians, gene_sample, measure_noise, noise_shape

SIZES = (0.3, 0.3, 0.1)
"""Standard deviations: of κ per difference between the two types and per mean level, and of a pure
level itself, as a share. They give the best interval score over three sets of real mixtures."""
_SPREAD = 2.0
"""By how much the variance of κ may differ between platforms, as a multiple of that. A convention,
wide enough for arrays, which curve more than sequencing does."""
_FEWEST_GENES, _MOST_GENES, _MOST_CURVES = 20, 1000, 10
"""The genes that it takes to see curvature, and bounds on the time."""


def misfit_variance(
    relative: Floats, levels: Floats, design: Floats, profiles: Floats, power: float
) -> Floats:
    """Return genes × types of variances, for values and profiles relative to each gene's level."""
    first, second = np.triu_indices(design.shape[1], 1)
    if not len(first):
        return np.zeros(profiles.shape)
    curves = design[:, first] * design[:, second]
    carried = np.linalg.pinv(design) @ curves
    variance = np.column_stack([_over_pairs(profiles, row**2) for row in carried])
    variance += (SIZES[2] * profiles) ** 2
    left = curves - design @ carried
    return variance * _strength(relative, levels, design, profiles, power, left)


def _over_pairs(profiles: Floats, weights: Floats) -> Floats:
    """Add up each gene's variances of κ, with a weight for each pair of types."""
    pairs = np.zeros((profiles.shape[1],) * 2)
    pairs[np.triu_indices(len(pairs), 1)] = weights
    pairs += pairs.T
    differences = np.sum(profiles @ (np.diag(pairs.sum(axis=0)) - pairs) * profiles, axis=1)
    return np.asarray(SIZES[0] ** 2 * np.maximum(differences, 0) + SIZES[1] ** 2 * weights.sum())


def _strength(
    relative: Floats, levels: Floats, design: Floats, profiles: Floats, power: float, left: Floats
) -> float:
    """Return the curvature that the genes show over that expected, drawn towards 1 by its error.

    ``left`` is samples × pairs: what the straight fit leaves of each curve.
    """
    directions, sizes, _ = np.linalg.svd(left, full_matrices=False)
    most = min((len(design) - design.shape[1]) // 2, _MOST_CURVES)
    directions = directions[:, sizes > 1e-6][:, :most]
    complete = np.flatnonzero(np.isfinite(relative.sum(axis=1)))
    if not directions.size or len(complete) < _FEWEST_GENES:
        return 1.0
    genes = complete[gene_sample(len(complete), len(design), _MOST_GENES)]
    values = relative[genes]
    noise = measure_noise(values, levels[genes], np.hstack([design, directions]), power=power)
    shape = noise_shape(solve_genes(values, design), power)
    excess = np.sum(
        (values @ directions) ** 2 - noise.variance[:, None] * (shape @ directions**2), axis=1
    )
    expected = _over_pairs(profiles[genes], np.sum((directions.T @ left) ** 2, axis=0))
    weights = 1 / (directions.shape[1] * bin_medians(noise.variance, noise.bins) + expected)
    ratios = weights * excess / np.mean(weights * expected)
    trust = _SPREAD**2 / (_SPREAD**2 + ratios.var() / len(ratios))
    return max(float(1 + trust * (ratios.mean() - 1)), 0.0)
