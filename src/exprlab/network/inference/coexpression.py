"""Evidence for edges from genes that vary together at the same time.

In real data a few global directions, such as growth and stress, make most genes correlate. They
are damped first. A squared correlation is then set against the others of its regulator and of its
target, as in CLR, which measures how far it stands out from what this table gives by default.

Logs become cube roots of the amounts, and nearly flat genes count less.
"""

import numpy as np

from exprlab._runtime.arrays import Bools, Float32s, Floats, Ints
from exprlab._stats.averages import row_means
from exprlab._stats.projection import orthonormal
from exprlab.network.inference.courses import Courses

DAMPED_DIRECTIONS = 40
"""Chosen on B. subtilis, where 20 did nearly as well. At most a quarter of all are damped."""
_NOISE_SHARE = 0.5
"""Noise is taken to have this share of the median gene's spread, so that nearly flat genes count
less. Chosen on B. subtilis, against 0 and 1."""
_LOG2_TO_CUBE_ROOT = 1 / 3
"""Logs stretch the noise of genes that are off. On B. subtilis, cube roots of the amounts ranked
edges better, as did any power from 0.15 to 0.6."""
_NULL_PAIRS = 50
"""Unrelated pairs added to each background, without which nothing could stand out in a small
panel. Any number up to 100 ranked B. subtilis alike."""
_ROUNDS_WITH_GAPS = 20
"""Each round shrinks what is left of a batch by about the share of its values that are missing."""


def coexpression(courses: Courses, regulators: Ints) -> tuple[Float32s, Float32s]:
    """Return the log Bayes factor of each pair, and its correlation, as targets × regulators.

    The mean of a pair's two z-scores is read as that of a χ² with one degree of freedom, whose
    Bayes factor under a unit-information prior is exp(χ²/2) / √(1 + samples).
    """
    profiles, m = _profiles(courses), np.count_nonzero(courses.state_weights)
    m = max(m - courses.nuisance.shape[1], min(m, 2))
    correlations = profiles @ profiles[regulators].T
    correlations[regulators, np.arange(len(regulators))] = 0
    squares = correlations**2
    factors = np.full_like(squares, (1 - np.log1p(m)) / 2)
    for axis in (0, 1):
        count = squares.shape[axis] + _NULL_PAIRS
        mean, second = (
            (powers.sum(axis, float, keepdims=True) + _NULL_PAIRS * null) / count
            for powers, null in ((squares, 1 / m), (squares**2, 3 / m**2))
        )
        spread = np.sqrt(8 * (second - mean**2))
        factors += (squares - mean.astype(np.float32)) / spread.astype(np.float32)
    return factors, correlations


def _profiles(courses: Courses) -> Float32s:
    """Describe each gene by a vector, so that inner products are the damped correlations."""
    weights = courses.state_weights[courses.state_weights > 0]
    values = courses.values[:, courses.state_weights > 0]
    seen = ~np.isnan(values) & courses.usable[:, None]

    def centred(rows: Floats) -> Floats:
        rows = np.where(seen, rows, 0)
        means = rows @ weights / np.maximum(seen @ weights, 1e-300)
        rows -= means[:, None]
        rows *= seen
        rows *= np.sqrt(weights)
        return rows

    if courses.nuisance.size:
        terms = courses.nuisance[courses.state_weights > 0]
        values = _residuals(values, seen, terms, np.sqrt(weights))
    rows = centred(values)
    spread = np.linalg.norm(rows, axis=1, keepdims=True)
    noise = _NOISE_SHARE * np.median(spread[courses.usable])
    if courses.log2:
        highest = np.fmax.reduce(values, axis=1)[:, None]
        rows = centred(np.exp2((values - highest) * _LOG2_TO_CUBE_ROOT))
    rows = unit_length(rows)
    wide = rows.shape[1] > len(rows)  # The smaller Gram matrix serves.
    variances, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    scores = axes * np.sqrt(np.maximum(variances, 0)) if wide else rows @ axes
    damped = np.clip(min(courses.usable.sum(), len(weights)) // 4, 1, DAMPED_DIRECTIONS)
    # Where a few directions hold everything, rounding errors must not be raised to their size.
    level = max(variances[-damped], 1e-6 * variances[-1], 1e-12)
    whitened = unit_length(scores / np.sqrt(variances + level))
    whitened *= spread / np.maximum(np.hypot(spread, noise), 1e-300)
    return whitened.astype(np.float32)


def _residuals(values: Floats, seen: Bools, terms: Floats, scales: Floats) -> Floats:
    """Return what a weighted regression on states × terms leaves of each row, and 0 in gaps."""
    basis = orthonormal(np.column_stack([np.ones(len(terms)), terms]) * scales[:, None])
    rows = np.where(seen, values - row_means(values)[:, None], 0) * scales
    rows -= rows @ basis @ basis.T
    gapped = ~seen.all(axis=1) & seen.any(axis=1)
    for _ in range(_ROUNDS_WITH_GAPS):
        part = rows[gapped] * seen[gapped]
        rows[gapped] = part - part @ basis @ basis.T
    return rows * seen / scales


def unit_length(rows: Floats) -> Floats:
    """Scale each row to length 1. Rows of zeros stay."""
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return scaled
