"""Least squares: one linear model fitted to every gene, with weights and missing values.

`solve_genes` finds coefficients and residuals, and `fit_genes` adds what tests need. Genes without
gaps or weights share one decomposition of the design (`projection`), and need nothing compiled.
Weights, and gaps that may leave a term undetermined, go to `elimination`.
"""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.averages import level_means
from exprlab._stats.projection import ESTIMABLE, SINGULAR_GRAM, decompose

_BLOCK_CELLS = 500_000
"""Bounds the memory of a task. No answer depends on it."""


@dataclass(frozen=True)
class LinearFit:
    """Least-squares fits, a row per gene. Multiply the unscaled parts by a variance.

    Attributes
    ----------
    coefficients
        Genes × terms; one solution of many, if a gene's values cannot tell the terms apart.
        ``coefficients @ design.T`` always gives the fitted values.
    estimates, unscaled_variance
        Genes × contrasts; NaN where a gene's values do not determine the contrast.
    joint_ss, joint_df
        The sum of squares for the hypothesis that every estimable contrast is zero, and its
        degrees of freedom: F = ``joint_ss / joint_df / variance``.
    variance, df
        The residual variance (NaN without degrees of freedom), and its degrees of freedom.
    """

    coefficients: Floats
    estimates: Floats
    unscaled_variance: Floats
    joint_ss: Floats
    joint_df: Floats
    variance: Floats
    df: Floats


def fit_genes(
    values: Floats,
    design: Floats,
    *,
    weights: Floats | None = None,
    contrasts: Floats | None = None,
    subjects: Ints | None = None,
    correlation: float = 0.0,
) -> LinearFit:
    """Fit each gene by weighted least squares, as limma's ``lmFit`` and ``contrasts.fit``.

    Contrasts use each gene's own covariance, so they stay exact with weights and gaps.

    Parameters
    ----------
    values, weights
        Genes × samples. A value that is NaN, or whose weight is zero, is left out.
    design
        Samples × terms. Centre columns whose mean dwarfs their spread.
    contrasts
        Contrasts × terms. By default, each term by itself.
    subjects, correlation
        Numbers that correlated samples share, and their correlation: ``lmFit``'s ``block``.

    Examples
    --------
    >>> design = np.array([[1.0, 0], [1, 0], [1, 1], [1, 1]])
    >>> fit_genes(np.array([[1.0, 3, 7, 9]]), design).estimates.round(6).tolist()
    [[2.0, 6.0]]
    """
    contrasts = np.eye(design.shape[1]) if contrasts is None else contrasts
    size = min(_BLOCK_CELLS // len(design), 1000 * _BLOCK_CELLS // design.shape[1] ** 3 + 50)
    parts = run_tasks(
        _fit_block,
        blocks(len(values), size) or [slice(0, 0)],
        shared=(values, weights, design, contrasts, subjects, correlation),
        label="Fitting genes",
    )
    return LinearFit(*(np.concatenate(part) for part in zip(*parts, strict=True)))


def _fit_block(
    values: Floats,
    weights: Floats | None,
    design: Floats,
    contrasts: Floats,
    subjects: Ints | None,
    correlation: float,
    rows: slice,
) -> tuple[Floats, ...]:
    values = values[rows]
    seen = np.isfinite(values)
    if weights is None and seen.all():
        white, plain = (whiten(part, subjects, correlation) for part in (values, design.T))
        return _fit_complete(white, plain.T, contrasts)
    from exprlab._stats.elimination import fit_weighted

    used = seen * 1.0 if weights is None else np.where(seen & (weights[rows] > 0), weights[rows], 0)
    return fit_weighted(np.where(seen, values, 0), used, design, contrasts, subjects, correlation)


def whiten(rows: Floats, subjects: Ints | None, correlation: float) -> Floats:
    """Make the samples of complete rows independent, by taking off a share of subjects' means."""
    if subjects is None:
        return rows
    shares = 1 - np.sqrt((1 - correlation) / (1 + (np.bincount(subjects) - 1) * correlation))
    white: Floats = rows - (level_means(rows.T, subjects).T * shares)[:, subjects]
    white /= np.sqrt(1 - correlation)
    return white


def _fit_complete(values: Floats, design: Floats, contrasts: Floats) -> tuple[Floats, ...]:
    basis, inverse = decompose(design)
    coefficients, _, residuals = _shared_fit(values, design, inverse)
    ones, df = np.ones(len(values)), len(design) - basis.shape[1]
    variance = np.einsum("ij,ij->i", residuals, residuals) / (df or np.nan)
    of_samples = contrasts @ inverse
    estimable = np.isclose(of_samples @ design, contrasts, atol=ESTIMABLE).all(axis=1)
    _, sizes, directions = np.linalg.svd(of_samples[estimable], full_matrices=False)
    tested = directions[sizes > ESTIMABLE * sizes.max(initial=0)]
    blank = np.where(estimable, 1, np.nan)
    return (
        coefficients,
        coefficients @ contrasts.T * blank,
        np.outer(ones, np.square(of_samples).sum(axis=1) * blank),
        np.square(values @ tested.T).sum(axis=1),
        ones * len(tested),
        variance,
        ones * df,
    )


def _shared_fit(values: Floats, design: Floats, inverse: Floats) -> tuple[Floats, Floats, Floats]:
    coefficients = values @ inverse.T
    fitted = coefficients @ design.T
    return coefficients, fitted, values - fitted


@dataclass(frozen=True)
class Solution:
    """Each gene's coefficients, with (X'X)⁻¹ over its ``seen`` samples in ``inverses``.

    Residuals are 0 where a value is missing. A gene that cannot be fitted has NaN throughout.
    """

    design: Floats
    seen: Bools
    inverses: Floats
    coefficients: Floats
    fitted: Floats
    residuals: Floats

    def leverages(self) -> Floats:
        """Return genes × samples: how far each value pulls its own fit."""
        return self._at_samples(self.inverses)

    def sandwich(self, variances: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients' covariance and each residual's variance, under unequal noise.

        ``variances`` gives the noise of each value, and is 0 where the value is missing.
        """
        covariance = self.inverses @ weighted_grams(variances, self.design) @ self.inverses
        return covariance, (1 - 2 * self.leverages()) * variances + self._at_samples(covariance)

    def _at_samples(self, matrices: Floats) -> Floats:
        return matrices.reshape(len(matrices), -1) @ _outer_rows(self.design).T


def solve_genes(values: Floats, design: Floats) -> Solution:
    """Regress each row on a design of full rank, leaving out its missing values.

    A gene with gaps is fitted only if it still determines every term, with a value to spare.
    """
    seen = np.isfinite(values)
    inverse = decompose(design)[1]
    inverses = np.tile(inverse @ inverse.T, (len(values), 1, 1))
    partial = np.flatnonzero(~seen.all(axis=1))
    if not len(partial):
        return Solution(design, seen, inverses, *_shared_fit(values, design, inverse))
    inverses[partial] = invert_grams(weighted_grams(seen[partial], design), seen[partial])
    known = np.where(seen, values, 0)
    coefficients = np.einsum("gij,gj->gi", inverses, known @ design)
    fitted = coefficients @ design.T
    known -= fitted
    known *= seen
    return Solution(design, seen, inverses, coefficients, fitted, known)


def weighted_grams(weights: Floats | Bools, design: Floats) -> Floats:
    """Return X'WX for each row of ``weights``."""
    n_terms = design.shape[1]
    return (weights @ _outer_rows(design)).reshape(-1, n_terms, n_terms)


def determined(grams: Floats, weights: Floats | Bools) -> Bools:
    """Tell which of `weighted_grams` fix every term, and leave a degree of freedom."""
    spare: Bools = np.count_nonzero(weights, axis=1) > grams.shape[-1]
    return full_rank(grams) & spare


def invert_grams(grams: Floats, weights: Floats | Bools) -> Floats:
    """Invert `weighted_grams`; NaN where they are not `determined`."""
    usable = determined(grams, weights)
    inverses = np.full(grams.shape, np.nan)
    inverses[usable] = np.linalg.inv(grams[usable])
    return inverses


def full_rank(grams: Floats) -> Bools:
    """Tell which Gram matrices can be inverted."""
    roots = np.linalg.eigvalsh(grams)
    regular: Bools = roots[..., 0] > SINGULAR_GRAM * roots[..., -1]
    return regular


def _outer_rows(design: Floats) -> Floats:
    return (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
