"""One linear model fitted to every gene, with weights and missing values."""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import blocks, run_tasks

_BLOCK_CELLS = 500_000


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
        shared=(values, weights, design, contrasts),
        label="Fitting genes",
    )
    return LinearFit(*(np.concatenate(part) for part in zip(*parts, strict=True)))


def _fit_block(
    values: Floats, weights: Floats | None, design: Floats, contrasts: Floats, rows: slice
) -> tuple[Floats, ...]:
    values = values[rows]
    seen = np.isfinite(values)
    if weights is None and seen.all():
        return _fit_complete(values, design, contrasts)
    from exprlab._stats.elimination import fit_weighted

    used = seen * 1.0 if weights is None else np.where(seen & (weights[rows] > 0), weights[rows], 0)
    return fit_weighted(np.where(seen, values, 0), used, design, contrasts)


def _fit_complete(values: Floats, design: Floats, contrasts: Floats) -> tuple[Floats, ...]:
    """Genes without gaps or weights share one decomposition, and need nothing compiled."""
    inverse = np.linalg.pinv(design, rcond=1e-10)
    coefficients = values @ inverse.T
    residuals = values - coefficients @ design.T
    ones = np.ones(len(values))
    df = len(design) - round(np.trace(inverse @ design))
    variance = np.einsum("ij,ij->i", residuals, residuals) / (df or np.nan)
    of_samples = contrasts @ inverse
    estimable = np.isclose(of_samples @ design, contrasts, atol=1e-7).all(axis=1)
    _, sizes, directions = np.linalg.svd(of_samples[estimable], full_matrices=False)
    tested = directions[sizes > 1e-7 * sizes.max(initial=0)]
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
