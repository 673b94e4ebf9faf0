"""Repeated samples of one subject: a correlation that all genes share (Smyth et al. 2005).

With few subjects a gene cannot tell its own correlation, but the genes together can. Given that,
each gene gets generalized least squares. In R this is limma's ``duplicateCorrelation``, and
``lmFit`` with ``block``.
"""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.averages import level_sums, row_means
from exprlab._stats.linear import LinearFit, whiten
from exprlab._stats.moderation import Moderated, moderate
from exprlab._stats.projection import orthonormal

_TRIM, _MARGIN = 0.15, 0.01
"""limma's: the share of genes cut from each end, and the distance kept from a singular matrix."""


def shared_correlation(values: Floats, design: Floats, subjects: Ints) -> float:
    """Return the trimmed mean, on Fisher's scale, of each gene's REML correlation.

    Genes without gaps decide it, if they are at least a tenth; otherwise gaps take their means.
    """
    complete = ~np.isnan(values).any(axis=1)
    if complete.mean() >= 0.1:
        values = values[complete]
    else:
        values = np.where(np.isnan(values), row_means(values)[:, None], values)
    basis = orthonormal(design)
    rest = values - values @ basis @ basis.T
    squares, loadings, df = _between_subjects(rest, basis, subjects)
    within_df = len(design) - basis.shape[1] - df.sum()
    if len(loadings) == 0 or (within_df == 0 and np.ptp(loadings) < 1e-7):
        return 0.0
    # Along each axis the variance is noise + loading × the subjects' own; elsewhere, noise.
    within = np.maximum(np.square(rest).sum(axis=1) - squares.sum(axis=0), 0)
    loadings, which = np.unique(loadings.round(9), return_inverse=True)
    sums, df = level_sums(squares, which).T, np.bincount(which, df).astype(int)
    if within_df:
        sums, df = np.column_stack([sums, within]), np.append(df, within_df)
        loadings = np.append(loadings, 0)
    noise, own = _variance_components(sums[sums.sum(axis=1) > 1e-20] / df, df, loadings).T
    lowest = 1 / (1 - np.bincount(subjects).max()) + _MARGIN
    z = np.sort(np.arctanh(np.clip(own / (noise + own), lowest, 1 - _MARGIN)))
    cut = int(_TRIM * len(z))
    return float(np.tanh(z[cut : len(z) - cut].mean())) if len(z) else 0.0


def _between_subjects(rest: Floats, basis: Floats, subjects: Ints) -> tuple[Floats, Floats, Ints]:
    """Split residuals along the principal axes of what the design leaves of the subjects.

    Return sets of axes × genes of sums of squares, and each set's eigenvalue and size. Among
    subjects of one size, all but the few directions that the design reaches have that eigenvalue.
    """
    sizes, totals = np.bincount(subjects), level_sums(rest.T, subjects)
    reach, spans, found = level_sums(basis, subjects), [], []
    for size in np.unique(sizes):
        alike = sizes == size
        spans.append(span := orthonormal(reach * alike[:, None]))
        beyond = np.square(totals[alike]).sum(axis=0) - np.square(span.T @ totals).sum(axis=0)
        found.append((np.maximum(beyond, 0) / size, size, alike.sum() - span.shape[1]))
    span = np.hstack(spans)
    fitted = span.T @ reach
    values, axes = np.linalg.eigh((span.T * sizes) @ span - fitted @ fitted.T)
    along = zip(np.square(axes.T @ (span.T @ totals)), values, strict=True)
    found += [(squares / value, value, 1) for squares, value in along if value > 1e-9]
    kept = [part for part in found if part[2]]
    squares, loadings, df = (np.array([part[k] for part in kept]) for k in range(3))
    return squares, loadings.astype(float), df


def _variance_components(mean_squares: Floats, df: Ints, loadings: Floats) -> Floats:
    """Fit mean square = a + b × loading to each row, by Fisher scoring of a gamma model."""
    terms = np.column_stack([np.ones(len(df)), loadings])
    products = (terms[:, :, None] * terms[:, None, :]).reshape(len(df), 4)
    total = mean_squares @ df / df.sum()
    estimates = np.column_stack([total, np.zeros(len(total))])
    for _ in range(50):
        fitted = estimates @ terms.T
        weights = df / np.square(fitted / total[:, None])
        score = (weights * (mean_squares - fitted)) @ terms
        step = np.linalg.solve((weights @ products).reshape(-1, 2, 2), score[..., None])[..., 0]
        # No variance may fall by more than nine tenths in a step, or below a millionth of all.
        fall = np.maximum(-(step @ terms.T), 1e-300)
        room = np.minimum(0.9 * fitted, np.maximum(fitted - 1e-6 * total[:, None], 0))
        step *= np.min(room / np.maximum(fall, room), axis=1, where=fall > 1e-300, initial=1)[
            :, None
        ]
        estimates += step
        if (np.abs(step).max(axis=1, initial=0) <= 1e-7 * total).all():
            break
    return estimates


@dataclass(frozen=True)
class Strata:
    """Each gene's residual variance between subjects and within them, each moderated by itself.

    Where the shared correlation suits a gene, the two are equal. Where its subjects differ more
    than most genes' do, the pooled variance is too small for a comparison between subjects.
    """

    between: Moderated
    within: Moderated
    subjects: Ints

    def variance(self, estimators: Floats) -> tuple[Floats, Floats]:
        """Return the variance that suits some contrasts, and its Satterthwaite degrees of freedom.

        ``estimators`` is contrasts × samples: how each is made from independent values.
        """
        sums = np.square(level_sums(estimators.T, self.subjects)).T / np.bincount(self.subjects)
        share = float(np.mean(sums.sum(axis=1) / np.square(estimators).sum(axis=1)))
        parts = [(share, self.between), (1 - share, self.within)]
        terms = [(weight * part.variance, part.df) for weight, part in parts if weight > 1e-6]
        total = np.sum([variance for variance, _ in terms], axis=0)
        spread = np.sum([variance**2 / np.maximum(df, 1e-9) for variance, df in terms], axis=0)
        return total, total**2 / np.where(spread > 0, spread, np.nan)


def split_strata(
    values: Floats,
    fit: LinearFit,
    design: Floats,
    subjects: Ints,
    correlation: float,
    *,
    weights: Floats | None,
    usable: Bools,
) -> Strata:
    """Split the residuals of a fit with subjects. Degrees of freedom follow the complete design."""
    plain = whiten(design.T, subjects, correlation).T
    sizes = np.bincount(subjects)[:, None]
    fitted_df = (np.square(level_sums(orthonormal(plain), subjects)) / sizes).sum()
    roots = np.sqrt(np.isfinite(values) * (1.0 if weights is None else np.maximum(weights, 0)))
    rest = np.nan_to_num(values - fit.coefficients @ design.T) * roots
    counts = level_sums((roots > 0).T.astype(float), subjects)
    inflation = np.maximum(counts, 1) * (1 + np.maximum(counts - 1, 0) * correlation)
    between = (np.square(level_sums(rest.T, subjects)) / inflation).sum(axis=0)
    between_df = np.clip((counts > 0).sum(axis=0) - fitted_df, 0, fit.df)
    within = np.maximum(np.nan_to_num(fit.variance) * fit.df - between, 0)

    def moderated(squares: Floats, df: Floats) -> Moderated:
        df = np.where(usable & (df > 0.5), df, 0)
        return moderate(squares / np.where(df > 0, df, np.nan), df)

    return Strata(moderated(between, between_df), moderated(within, fit.df - between_df), subjects)
