"""Huber regression of every gene on one design, by iteratively reweighted least squares."""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import vector_kernel
from exprlab.mixture.linear import fit_linear, mean_levels, outer_rows, weighted_grams

_TUNING = 1.345
"""The cut-off, in standard deviations, that keeps 95% efficiency under Gaussian noise."""
_MAX_ROUNDS = 1000
_SCALE_ROUNDS = 50
"""The leverage variant's scale can cycle, so it is then held, which makes the problem convex."""


def fit_huber(values: Floats, design: Floats, *, leverage: bool) -> Floats:
    """Return coefficients, genes × terms.

    With ``leverage``, the scale is the MAD about the median, and sample k's cut-off is
    multiplied by √(1 − hₖ). Without, this is ``MASS::rlm``.
    """
    fit = fit_linear(values, design)
    if leverage:
        hat = fit.inverses.reshape(len(values), -1) @ outer_rows(design).T
        cutoffs = _TUNING * 1.4826 * np.sqrt(np.maximum(1 - hat, 1e-4))
    else:
        cutoffs = np.full(values.shape, _TUNING / 0.6745)
    residuals = np.ascontiguousarray(np.where(fit.seen, fit.residuals, np.nan))
    coefficients = np.ascontiguousarray(fit.coefficients)
    _reweight(
        np.array(design.T, order="C"),
        weighted_grams(fit.seen, design),
        np.isfinite(residuals).sum(axis=1),
        cutoffs,
        1e-9 * mean_levels(values),
        leverage,
        np.argsort(residuals, axis=1),
        residuals,
        coefficients,
    )
    return coefficients


@vector_kernel
def _reweight(
    terms: Floats,
    grams: Floats,
    counts: Ints,
    cutoffs: Floats,
    floors: Floats,
    centred: bool,
    orders: Ints,
    residuals: Floats,
    coefficients: Floats,
) -> None:
    k, n = terms.shape
    system, ranked, change = np.empty((k, k + 1)), np.empty(n), np.empty(n)
    for gene in range(len(counts)):
        count, order, residual, scale = counts[gene], orders[gene], residuals[gene], 0.0
        for done in range(_MAX_ROUNDS if count else 0):
            if done < _SCALE_ROUNDS or not centred:
                scale = max(_deviation(residual, order, count, ranked, centred), floors[gene])
            for a in range(k):
                for b in range(k):
                    system[a, b] = grams[gene, a, b]
                total = 0.0
                for i in range(n):
                    total += terms[a, i] * (residual[i] if residual[i] == residual[i] else 0.0)
                system[a, k] = total
            for i in range(n):
                limit = scale * cutoffs[gene, i]
                if abs(residual[i]) > limit:
                    lost = 1 - limit / abs(residual[i])
                    for a in range(k):
                        share = lost * terms[a, i]
                        system[a, k] -= share * residual[i]
                        for b in range(a, k):
                            system[a, b] -= share * terms[b, i]
            if not _eliminate(system):
                break
            for i in range(n):
                change[i] = 0
            for a in range(k):
                coefficients[gene, a] += system[a, k]
                for i in range(n):
                    change[i] += terms[a, i] * system[a, k]
            moved = 0.0
            for i in range(n):
                residual[i] -= change[i]
                moved += change[i] * change[i]
            if moved <= n * (1e-9 * scale) ** 2:
                break


@vector_kernel
def _deviation(
    residual: Floats, order: Ints, count: np.int64, ranked: Floats, centred: bool
) -> float:
    """Return the median distance from the median, or from zero.

    The order hardly changes between rounds, so an insertion sort restores it in linear time.
    """
    for i in range(count):
        sample, j = order[i], i
        value = residual[sample]
        while j > 0 and ranked[j - 1] > value:
            ranked[j], order[j] = ranked[j - 1], order[j - 1]
            j -= 1
        ranked[j], order[j] = value, sample
    centre = (ranked[(count - 1) // 2] + ranked[count // 2]) / 2 if centred else 0.0
    low, high = 0, count - 1
    middle = 0.0
    for rank in range(count - 1, (count - 1) // 2 - 1, -1):
        below, above = centre - ranked[low], ranked[high] - centre
        low, high = low + (below > above), high - (below <= above)
        if rank <= count // 2:
            middle += max(below, above)
    return middle if count % 2 else middle / 2


@vector_kernel
def _eliminate(system: Floats) -> bool:
    """Solve a symmetric system from its upper triangle; the last column becomes the solution."""
    k = len(system)
    for a in range(k):
        if not system[a, a] > 0:
            return False
        for b in range(a + 1, k):
            ratio = system[a, b] / system[a, a]
            for c in range(b, k + 1):
                system[b, c] -= ratio * system[a, c]
    for a in range(k - 1, -1, -1):
        for b in range(a + 1, k):
            system[a, k] -= system[a, b] * system[b, k]
        system[a, k] /= system[a, a]
    return True
