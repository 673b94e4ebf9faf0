"""Profiles drawn towards each other as far as noise hides their differences, and kept positive.

A gene's departures from its mean level, relative to that level, have a normal prior. Its
width is one of several, whose shares are fitted across genes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx

from exprlab._runtime.arrays import Floats
from exprlab._runtime.parallel import run_tasks
from exprlab._stats.linear import solve_genes
from exprlab.mixture.noise import Noise, gene_blocks, noise_shape

_PRIOR_VARIANCES = np.geomspace(0.01, 10, 17) ** 2
_EM_ROUNDS = 40


@dataclass(frozen=True)
class _Contrasts:
    """The differences between a gene's types, rotated so that their errors are independent."""

    values: Floats
    variances: Floats
    loadings: Floats
    """The covariance of each type's estimate with each contrast."""

    def likelihoods(self) -> Floats:
        totals = self.variances[:, None] + _PRIOR_VARIANCES[:, None]
        logs = -0.5 * np.sum(np.log(totals) + self.values[:, None] ** 2 / totals, axis=2)
        scaled: Floats = np.exp(logs - logs.max(axis=1, keepdims=True))
        return scaled


def shrunken_profiles(relative: Floats, design: Floats, noise: Noise) -> Floats:
    """Return positive profiles, genes × types, relative to each gene's level."""
    variance, _ = noise.moderated()
    sample = slice(None, None, len(relative) // 4000 + 1)
    likelihoods = _contrasts(relative[sample], design, noise.power, variance[sample]).likelihoods()
    shares = np.ones(len(_PRIOR_VARIANCES))
    for _ in range(_EM_ROUNDS):
        # No width is ruled out: the rare gene that needs one may not be in the sample.
        shares = shares * np.mean(likelihoods / (likelihoods @ shares)[:, None], axis=0) + 1e-6
    shared = (relative, design, noise, variance, shares)
    genes = gene_blocks(len(relative), design)
    return np.concatenate(run_tasks(_shrink, genes, shared=shared, label="Estimating profiles"))


def _contrasts(relative: Floats, design: Floats, power: float, variance: Floats) -> _Contrasts:
    fit = solve_genes(relative, design)
    covariance = fit.sandwich(noise_shape(fit, power))[0] * variance[:, None, None]
    k = design.shape[1]
    basis = np.linalg.svd(np.eye(k) - 1 / k)[0][:, : k - 1]
    variances, rotation = np.linalg.eigh(basis.T @ covariance @ basis)
    directions = basis @ rotation
    values = np.einsum("gk,gkj->gj", fit.coefficients, directions)
    return _Contrasts(values, variances, covariance @ directions)


def _shrink(
    relative: Floats, design: Floats, noise: Noise, variance: Floats, shares: Floats, genes: slice
) -> Floats:
    contrasts = _contrasts(relative[genes], design, noise.power, variance[genes])
    posterior = contrasts.likelihoods() * shares
    posterior /= posterior.sum(axis=1, keepdims=True)
    totals = contrasts.variances[:, None] + _PRIOR_VARIANCES[:, None]
    precision = np.sum(posterior[:, :, None] / totals, axis=1)
    pull = np.einsum("gkj,gj->gk", contrasts.loadings, precision * contrasts.values)
    before = noise.unit_variances[genes] * variance[genes, None]
    after = before - np.einsum("gkj,gj->gk", contrasts.loadings**2, precision)
    spread = np.sqrt(np.maximum(after, 1e-12 * before))
    # A mean far below zero shows a misfit, not a level known to be tiny, so it counts as zero.
    centre = np.maximum(noise.coefficients[genes] - pull, 0)
    with np.errstate(over="ignore"):
        lift = np.sqrt(2 / np.pi) / erfcx(-centre / (spread * np.sqrt(2)))
    positive_mean: Floats = centre + spread * lift
    return positive_mean
