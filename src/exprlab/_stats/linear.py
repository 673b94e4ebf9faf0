"""Least squares: one linear model fitted to every gene, with weights and missing values.

`solve_genes` finds coefficients and residuals, and `fit_genes` adds what tests need. Genes without
gaps or weights share one decomposition of the design (`projection`). Weights, and gaps that may
leave a term undetermined, go to `weighted`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.averages import level_means
from exprlab._stats.projection import ESTIMABLE, SINGULAR_GRAM, decompose
from exprlab._stats.weighted import NormalEquations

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
    complete = np.isfinite(values).all(axis=1) & (weights is None)
    shared, own, parts = np.flatnonzero(complete), np.flatnonzero(~complete), []
    if len(shared) or not len(own):
        plain = _Decomposed.of(whiten(design.T, subjects, correlation).T, contrasts)
        rows = [shared[block] for block in gene_blocks(len(shared), design)]
        common = values, plain, subjects, correlation
        parts += run_tasks(_fit_complete, rows or [shared], shared=common, label="Fitting genes")
    if len(own):
        equations = NormalEquations.of(design, contrasts, subjects, correlation)
        rows = [own[block] for block in blocks(len(own), _BLOCK_CELLS // equations.cells)]
        given = values, weights, equations
        parts += run_tasks(_fit_weighted, rows, shared=given, label="Fitting genes")
    order = np.argsort(np.concatenate([shared, own])) if len(shared) and len(own) else slice(None)
    return LinearFit(*(np.concatenate(part)[order] for part in zip(*parts, strict=True)))


def gene_blocks(count: int, design: Floats, cells: int = _BLOCK_CELLS) -> list[slice]:
    """Cut genes into blocks of so many values, or of as many as the design, which each reads."""
    return blocks(count, max(cells, design.size) // len(design))


def _fit_weighted(
    values: Floats, weights: Floats | None, equations: NormalEquations, rows: Ints
) -> tuple[Floats, ...]:
    values = values[rows]
    used = np.ones(values.shape) if weights is None else np.fmax(weights[rows], 0.0)
    if (missing := ~np.isfinite(values)).any():
        values[missing] = used[missing] = 0
    return equations.fit(values, used)


def whiten(rows: Floats, subjects: Ints | None, correlation: float) -> Floats:
    """Make the samples of complete rows independent, by taking off a share of subjects' means."""
    if subjects is None:
        return rows
    shares = 1 - np.sqrt((1 - correlation) / (1 + (np.bincount(subjects) - 1) * correlation))
    white: Floats = rows - (level_means(rows.T, subjects).T * shares)[:, subjects]
    white /= np.sqrt(1 - correlation)
    return white


@dataclass(frozen=True)
class _Decomposed:
    """A design, and what its contrasts are for genes without gaps or weights."""

    design: Floats
    inverse: Floats
    df: int
    estimable: Floats
    unscaled_variance: Floats
    tested: Floats

    @classmethod
    def of(cls, design: Floats, contrasts: Floats) -> Self:
        basis, inverse = decompose(design)
        of_samples = contrasts @ inverse
        known = np.isclose(of_samples @ design, contrasts, atol=ESTIMABLE).all(axis=1)
        _, sizes, directions = np.linalg.svd(of_samples[known], full_matrices=False)
        blank = np.where(known, 1, np.nan)
        unscaled = np.square(of_samples).sum(axis=1) * blank
        tested = directions[sizes > ESTIMABLE * sizes.max(initial=0)]
        df = len(design) - basis.shape[1]
        return cls(design, inverse, df, contrasts * blank[:, None], unscaled, tested)


def _fit_complete(
    values: Floats, model: _Decomposed, subjects: Ints | None, correlation: float, rows: Ints
) -> tuple[Floats, ...]:
    values, ones = whiten(values[rows], subjects, correlation), np.ones(len(rows))
    coefficients, _, residuals = _shared_fit(values, model.design, model.inverse)
    return (
        coefficients,
        coefficients @ model.estimable.T,
        np.outer(ones, model.unscaled_variance),
        np.square(values @ model.tested.T).sum(axis=1),
        ones * len(model.tested),
        np.einsum("ij,ij->i", residuals, residuals) / (model.df or np.nan),
        ones * model.df,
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
