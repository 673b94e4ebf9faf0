"""Fractions from a known signature, each sample by itself."""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.linear import invert_grams
from exprlab.mixture.estimates import Estimates, fraction_estimates

_MIN_GENES_FOR_POWER = 100
_FOREIGN = 4
"""A gene at this many times the level of its brightest type has another source."""


@dataclass(frozen=True)
class SignatureFit:
    """Fractions, and how well they explain each sample. An unusable sample has NaN.

    ``signal`` is the fractions before any correction for yield. ``scales`` say how much brighter
    than the signature each sample is.
    """

    fractions: Estimates
    signal: Floats
    scales: Floats
    r_squared: Floats
    n_foreign: Floats


def gene_weights(signature: Floats) -> Floats:
    """Weight genes inversely to their level, so that neither the brightest nor the dimmest rule."""
    levels = np.abs(signature).mean(axis=1)
    weights: Floats = 1 / (levels + np.quantile(levels[levels > 0], 0.25))
    return weights


def fit_fractions(
    values: Floats, signature: Floats, yields: Floats, confidence: float
) -> SignatureFit:
    """Fit each column of ``values`` as a non-negative blend of the signature's columns."""
    n_genes, k = signature.shape
    parts = run_tasks(
        _fit_samples,
        blocks(values.shape[1], 1_000_000 // (n_genes * k)),
        shared=(values, signature, gene_weights(signature), yields),
        label="Estimating fractions",
    )
    value, errors, df, *rest = map(np.concatenate, zip(*parts, strict=True))
    return SignatureFit(fraction_estimates(value, errors, df, confidence), *rest)


def _fit_samples(
    values: Floats,
    signature: Floats,
    weights: Floats,
    yields: Floats,
    samples: slice,
) -> tuple[Floats, ...]:
    observed = np.ascontiguousarray(values[:, samples].T)
    seen = np.isfinite(observed)
    observed = np.where(seen, observed, 0)
    ceiling = _FOREIGN * (signature.max(axis=1) + np.median(np.abs(signature).mean(axis=1)))
    used = seen
    for _ in range(4):
        kept = used
        amounts, inverses = _amounts(observed, signature, weights * kept)
        used = seen & ~(observed > amounts.sum(axis=1, keepdims=True) * ceiling)
        if (used == kept).all():
            break
    residuals = observed - amounts @ signature.T
    misfit = (seen * residuals**2) @ weights
    r_squared = 1 - misfit / np.maximum(observed**2 @ weights, 1e-300)
    cells = amounts / yields
    fractions = cells / cells.sum(axis=1, keepdims=True)
    # How the fractions respond to the amounts.
    slopes = (
        (np.eye(len(yields)) - fractions[:, :, None]) / yields / cells.sum(axis=1)[:, None, None]
    )
    errors, df = _errors(residuals, amounts, signature, weights * kept, inverses, slopes)
    scales = amounts.sum(axis=1)
    n_foreign = (seen & ~kept).sum(axis=1)
    return fractions, errors, df, amounts / scales[:, None], scales, r_squared, n_foreign


def _amounts(observed: Floats, signature: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the non-negative fit of each sample, and the inverse of its Gram matrix."""
    grams = (weights[:, None] * signature.T) @ signature
    inverses = invert_grams(grams, weights)
    targets = (weights * observed) @ signature
    amounts: Floats = np.einsum("sij,sj->si", inverses, targets)
    bounded = (amounts < 0).any(axis=1)
    if bounded.any():
        # One problem a sample is too few to repay compiling a kernel.
        from scipy.optimize import nnls

        for sample in np.flatnonzero(bounded):
            root = np.linalg.cholesky(grams[sample])
            amounts[sample] = nnls(root.T, np.linalg.solve(root, targets[sample]))[0]
    amounts[amounts.sum(axis=1) == 0] = np.nan
    return amounts, inverses


def _errors(
    residuals: Floats,
    amounts: Floats,
    signature: Floats,
    weights: Floats,
    inverses: Floats,
    slopes: Floats,
) -> tuple[Floats, Floats]:
    """Return sandwich standard errors of the fractions, and their Satterthwaite freedom.

    A few bright genes carry much of the fit, so the freedom is far below the number of genes.
    """
    leverages = weights * np.einsum("skg,gk->sg", inverses @ signature.T, signature)
    pulls = (slopes @ inverses) @ signature.T
    pulls *= weights[:, None]
    pulls *= pulls
    squares = residuals**2 / np.maximum(1 - leverages, 0.01)
    errors = np.sqrt(np.einsum("skg,sg->sk", pulls, squares))
    pulls *= _noise_shapes(residuals, amounts @ signature.T, weights > 0, signature)[:, None]
    pulls /= pulls.sum(axis=2, keepdims=True) + 1e-300
    # That formula alone is too cautious when one gene dominates; 2 more restores the coverage.
    df = 2 + 1 / np.maximum(np.einsum("skg,skg->sk", pulls, pulls), 1 / len(signature))
    return errors, df


def _noise_shapes(residuals: Floats, fitted: Floats, used: Bools, signature: Floats) -> Floats:
    """Return how each sample's variance grows with its level, as a power from 0 to 2.

    The power is fitted on the brightest genes, as they decide the degrees of freedom.
    """
    heights = np.abs(fitted) + 1e-300
    if len(signature) < _MIN_GENES_FOR_POWER:
        return heights**2
    bright = np.argsort(signature.mean(axis=1))[-max(len(signature) // 10, _MIN_GENES_FOR_POWER) :]
    counted = (used & (fitted > 0))[:, bright]
    x, y = np.log(heights[:, bright]) * counted, np.log(residuals[:, bright] ** 2 + 1e-300)
    x -= counted * (x.sum(axis=1) / np.maximum(counted.sum(axis=1), 1))[:, None]
    powers = np.sum(x * y, axis=1) / (np.sum(x * x, axis=1) + 1e-300)
    shapes: Floats = heights ** np.clip(powers, 0, 2)[:, None]
    return shapes


def type_similarity(signature: Floats) -> tuple[Floats, Floats]:
    """Return the weighted cosine of each pair of types, and of each type with all the others."""
    gram = signature.T @ (signature * gene_weights(signature)[:, None])
    lengths = np.sqrt(np.diag(gram))
    cosines = gram / np.outer(lengths, lengths)
    return cosines, np.sqrt(np.maximum(1 - 1 / np.diag(np.linalg.inv(cosines)), 0))
