"""Fill the gaps of a log2 matrix. A row without any value stays empty."""

from collections.abc import Callable

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks
from exprlab._runtime.progress import track
from exprlab._stats.averages import row_means

NEIGHBOURS = 10
"""As in `impute.knn`, so that the results can be compared."""
_ROUNDS = 5
"""A convention that trades time for the convergence of the gaps and the covariance."""
_RIDGE = 0.05
"""A share of the mean variance that keeps the covariance invertible. Its size is a convention."""


def by_covariance(values: Floats) -> Floats:
    """Replace each gap by its mean given the gene's other values, under a normal model.

    The covariance between samples is estimated from all genes, in turn with the gaps.
    """
    filled = values.copy()
    levels = row_means(values)
    rows = np.flatnonzero(~np.isnan(levels))
    centred = values[rows] - levels[rows, None]
    missing = np.isnan(centred)
    shifts = np.nan_to_num(row_means(centred.T))
    centred -= shifts
    centred[missing] = 0
    batches = _equal_gaps(missing)
    for _ in track(range(_ROUNDS), label="Imputing", total=_ROUNDS):
        solve = _conditioning(centred)
        for batch, gaps in batches:
            centred[batch[:, None], gaps] -= solve(batch, gaps)[..., 0]
    gene, sample = np.nonzero(missing)
    filled[rows[gene], sample] = centred[gene, sample] + levels[rows[gene]] + shifts[sample]
    return filled


def _conditioning(centred: Floats) -> Callable[[Ints, Ints], Floats]:
    """Return how far some rows' gaps lie from their means, under the covariance of all rows.

    The step that zeroes the density's slope along the gaps lands on their mean. It is worked out
    among the samples, the gaps or the genes, whichever are fewest (Woodbury's identity).
    """
    n_genes, n_samples = centred.shape
    ridge = _RIDGE * np.vdot(centred, centred) / n_samples or 1.0
    gram = centred.T @ centred if n_samples <= n_genes else centred @ centred.T
    gram += ridge * np.eye(len(gram))
    if n_samples <= n_genes:
        precision = np.linalg.inv(gram)
        slopes = centred @ precision
    else:  # The precision, times the ridge, is the identity less ``factor @ factor.T``.
        whiten = np.linalg.inv(np.linalg.cholesky(gram))
        factor = centred.T @ whiten.T
        slopes = ridge * whiten.T @ factor.T

    def solve(batch: Ints, gaps: Ints) -> Floats:
        slope = slopes[batch[:, None], gaps, None]
        if n_samples <= n_genes:
            return np.asarray(np.linalg.solve(precision[gaps[:, :, None], gaps[:, None]], slope))
        own = factor[gaps]
        if gaps.shape[1] <= n_genes:
            return np.asarray(np.linalg.solve(np.eye(gaps.shape[1]) - own @ own.mT, slope))
        return np.asarray(
            slope + own @ np.linalg.solve(np.eye(n_genes) - own.mT @ own, own.mT @ slope)
        )

    return solve


def by_neighbours(values: Floats) -> Floats:
    """Average the ten nearest genes, as R's ``impute.knn`` with ``maxp`` above the gene count.

    Genes that lack over half their values, and gaps that no neighbour fills, get column means.
    """
    from exprlab.normalize.neighbours import fill_from_nearest

    share = np.isnan(values).mean(axis=1)
    usable = values[share <= 0.5]
    if np.isnan(usable).any():
        usable = fill_from_nearest(usable, NEIGHBOURS)
    filled = values.copy()
    filled[share <= 0.5] = usable
    means = row_means(usable.T)
    means = np.where(np.isnan(means), row_means(values.T), means)
    return np.where(np.isnan(filled) & (share < 1)[:, None], means, filled)


def _equal_gaps(missing: Bools) -> list[tuple[Ints, Ints]]:
    """Batch the rows that lack equally many values: their positions, and those of their gaps."""
    counts = missing.sum(axis=1)
    batches = []
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        width = len(missing) if len(missing) < missing.shape[1] else count
        for part in blocks(len(rows), 200_000 // (count * width)):
            batches.append((rows[part], np.nonzero(missing[rows[part]])[1].reshape(-1, count)))
    return batches
