"""Weighted least squares gene by gene, by elimination that skips a design's zeros."""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.jit import kernel


def fit_weighted(
    values: Floats, weights: Floats, design: Floats, contrasts: Floats
) -> tuple[Floats, ...]:
    """Return the fields of a `LinearFit` for finite values and weights of 0 or more."""
    # With indicators of small groups first, hundreds of pairs cause almost no fill-in.
    order = np.argsort(np.count_nonzero(design, axis=0), kind="stable")
    ordered = design[:, order]
    samples, terms = np.nonzero(ordered)
    n_genes, n_terms, n_contrasts = len(values), len(order), len(contrasts)
    solved, joint = np.zeros((n_genes, n_terms)), np.zeros((n_genes, 3))
    estimates, unscaled = np.empty((2, n_genes, n_contrasts))
    _solve_genes(
        np.ascontiguousarray(values),
        np.ascontiguousarray(weights),
        samples.searchsorted(np.arange(len(design) + 1)),
        np.ascontiguousarray(terms),
        ordered[samples, terms],
        np.ascontiguousarray(contrasts[:, order], dtype=float),
        np.empty((n_terms, n_terms + 2 + n_contrasts)),
        np.empty((n_contrasts, n_contrasts + 2)),
        solved,
        estimates,
        unscaled,
        joint,
    )
    coefficients = solved[:, np.argsort(order)]
    residuals = values - coefficients @ design.T
    df = np.count_nonzero(weights, axis=1) - joint[:, 2]
    variance = np.einsum("ij,ij,ij->i", residuals, residuals, weights) / np.where(df, df, np.nan)
    return coefficients, estimates, unscaled, joint[:, 0], joint[:, 1], variance, df


@kernel
def _solve_genes(
    values: Floats,
    weights: Floats,
    starts: Ints,
    terms: Ints,
    entries: Floats,
    contrasts: Floats,
    system: Floats,
    covariance: Floats,
    solved: Floats,
    estimates: Floats,
    unscaled: Floats,
    joint: Floats,
) -> None:
    """Each row of ``system`` holds X'WX, X'Wy, the contrasts, and a cell for `_eliminate`."""
    n_contrasts, p = contrasts.shape
    for gene in range(len(values)):
        for j in range(p):
            for k in range(j, p + 1):
                system[j, k] = 0
            for c in range(n_contrasts):
                system[j, p + 1 + c] = contrasts[c, j]
        for sample in range(values.shape[1]):
            for a in range(starts[sample], starts[sample + 1]):
                j, weighted = terms[a], weights[gene, sample] * entries[a]
                system[j, p] += weighted * values[gene, sample]
                for b in range(a, starts[sample + 1]):
                    system[j, terms[b]] += weighted * entries[b]
        joint[gene, 2] = _eliminate(system)
        for j in range(p - 1, -1, -1):
            if system[j, j] > 0:
                rest = system[j, p]
                for k in range(j + 1, p):
                    rest -= system[j, k] * solved[gene, k]
                solved[gene, j] = rest / system[j, j]
        _contrast(system, covariance)
        for c in range(n_contrasts):
            known = covariance[c, c] > 0
            estimates[gene, c] = covariance[c, n_contrasts] if known else np.nan
            unscaled[gene, c] = covariance[c, c] if known else np.nan
        joint[gene, 1] = _eliminate(covariance)
        for c in range(n_contrasts):
            if covariance[c, c] > 0:
                joint[gene, 0] += covariance[c, n_contrasts] ** 2 / covariance[c, c]


@kernel
def _eliminate(system: Floats) -> int:
    """Reduce a symmetric system held in its upper triangle, and return its rank.

    A row that depends on earlier ones gets a zero pivot. The last column is scratch space.
    """
    size, last = len(system), system.shape[1] - 1
    for j in range(size):
        system[j, last] = 1e-10 * system[j, j]
    rank = 0
    for j in range(size):
        if system[j, j] <= system[j, last]:
            system[j, j] = 0
            continue
        rank += 1
        for i in range(j + 1, size):
            if system[j, i] != 0:
                factor = system[j, i] / system[j, j]
                for k in range(i, last):
                    system[i, k] -= factor * system[j, k]
    return rank


@kernel
def _contrast(system: Floats, covariance: Floats) -> None:
    """Fill in the contrasts' covariance and, beside it, their estimates.

    A contrast that leans on a zero pivot is not estimable, and gets a variance of zero.
    """
    p, n_contrasts = len(system), len(covariance)
    for c in range(n_contrasts):
        for d in range(c, n_contrasts + 1):
            covariance[c, d] = 0
        for j in range(p):
            lean = system[j, p + 1 + c]
            if system[j, j] > 0:
                covariance[c, n_contrasts] += lean * system[j, p] / system[j, j]
                for d in range(c, n_contrasts):
                    covariance[c, d] += lean * system[j, p + 1 + d] / system[j, j]
            elif abs(lean) > 1e-7:
                covariance[c, c] = 0
                break
