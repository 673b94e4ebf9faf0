"""Fill the gaps of a log2 matrix. A row without any value stays empty."""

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
        covariance = centred.T @ centred
        ridge = _RIDGE * covariance.diagonal().mean() or 1.0
        precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))
        for batch, gaps in batches:
            # The step that zeroes the density's slope along the gaps lands on their mean.
            slope = np.take_along_axis(centred[batch] @ precision, gaps, axis=1)
            curvature = precision[gaps[:, :, None], gaps[:, None, :]]
            centred[batch[:, None], gaps] -= np.linalg.solve(curvature, slope[..., None])[..., 0]
    gene, sample = np.nonzero(missing)
    filled[rows[gene], sample] = centred[gene, sample] + levels[rows[gene]] + shifts[sample]
    return filled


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
        for part in blocks(len(rows), 200_000 // max(count**2, missing.shape[1])):
            batches.append((rows[part], np.nonzero(missing[rows[part]])[1].reshape(-1, count)))
    return batches
