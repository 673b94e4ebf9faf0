"""Improve measured fractions by the two-step optimization.

Expression fixes the fractions only up to a linear map: A·T fits as well as A. So after each round
the map is chosen that brings them closest to the measured ones.
"""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._stats.nnls import nnls
from exprlab.mixture.components import Weighted, spectrum
from exprlab.mixture.result import Estimates, fraction_estimates

_MAX_ROUNDS = 200
"""A convention that bounds the time of a fit that converges slowly."""
_MAX_FURTHER_PATTERNS = 3
"""Each one that is added keeps more of the error of measurement."""
_DRAWS = 200
"""A convention: so many draws give a standard deviation to about 5%, which is 1 / √(2 · 200)."""
_RELATIVE, _ABSOLUTE = 0.05, 0.01
"""What a platform's curvature adds to the error of each type's amount: a share of it, and a share
of the sample. Chosen by interval score, among eight pairs, on three sets of real mixtures."""


def shows_types(genes: Weighted, n_types: int) -> bool:
    """Tell whether half of the genes confirm the weakest of the patterns found in the others."""
    ratios = []
    for learn, test in (genes.halves, genes.halves[::-1]):
        patterns = spectrum(learn, n_types).patterns[:, :n_types]
        strengths = np.sum((test @ patterns) ** 2, axis=0)
        floor = max(np.einsum("ij,ij->", test, test) - strengths.sum(), 0)
        ratios.append(strengths[-1] / (floor / (len(patterns) - n_types) + 1e-10 * strengths[0]))
    return bool(np.mean(ratios) > 1.5)


def refine_fractions(
    genes: Weighted, measured: Floats, confidence: float, rng: np.random.Generator, *, misfit: bool
) -> tuple[Estimates, Floats]:
    """Return the refined fractions, and others that the errors of measurement could have given."""
    fitted, noise_variance = alternate(genes, measured)
    basis = _tying_basis(genes, fitted, measured)
    refined = _normalized(basis @ (basis.T @ measured))
    df = len(measured) - basis.shape[1]
    errors = (measured - basis @ (basis.T @ measured)) / np.sqrt(df)
    variance = np.outer(np.sum(basis**2, axis=1), np.sum(errors**2, axis=0)) + noise_variance
    others = refined + basis @ (rng.standard_normal((_DRAWS, *basis.T.shape)) @ errors)
    slopes = refined**2 * (1 - 2 * refined + np.sum(refined**2, axis=1, keepdims=True))
    added = _RELATIVE**2 * slopes + _ABSOLUTE**2 if misfit else None
    return fraction_estimates(refined, np.sqrt(variance), df, confidence, added), others


def alternate(genes: Weighted, measured: Floats) -> tuple[Floats, Floats]:
    """Return the fractions at convergence, and the variance that noise in expression gives them.

    Both steps need only the leading components, so a round costs nothing per gene.
    """
    noise, leading = genes.sample_noise[:, None], genes.leading(measured.shape[1])
    root = leading.root
    fractions, scales = measured, np.ones_like(noise)
    for _ in range(_MAX_ROUNDS):
        to_profiles = np.linalg.pinv(fractions * scales / noise)
        targets = root @ (to_profiles @ root).T
        gram = to_profiles @ targets
        amounts = nnls(gram, targets)
        scales = np.maximum(amounts.sum(axis=1, keepdims=True) * noise, 1e-6)
        free = _normalized(amounts)
        previous, fractions = fractions, _normalized(free @ np.linalg.lstsq(free, measured)[0])
        if np.abs(fractions - previous).max() < 1e-7:
            break
    n, k = measured.shape
    misfit = max(leading.total - np.sum(amounts * targets), 0)
    slopes = np.eye(k) - fractions[:, :, None]
    spread = np.sum(slopes @ np.linalg.pinv(gram) * slopes, axis=2) * (noise / scales) ** 2
    return fractions, spread * misfit / (len(genes.rows) * (n - k))


def _tying_basis(genes: Weighted, fitted: Floats, measured: Floats) -> Floats:
    """Return an orthonormal basis of the fitted fractions and of any further pattern needed.

    A batch or a saturating scanner can outweigh a weak type and draw the fit towards itself. The
    strongest remaining patterns are added if they explain the measured fractions (by BIC).
    """
    n, k = measured.shape
    noise = genes.sample_noise[:, None]
    explained = np.linalg.qr(fitted / noise)[0]
    root = genes.leading(k).root
    further = np.linalg.svd(root - explained @ (explained.T @ root), full_matrices=False)[0]
    further = further[:, : min(_MAX_FURTHER_PATTERNS, (n - k) // 4)]
    basis = np.linalg.qr(np.column_stack([fitted, further * noise]))[0]
    left = np.sum(measured**2) - np.cumsum(np.sum((basis.T @ measured) ** 2, axis=1))[k - 1 :]
    added = np.arange(len(left))
    scores = (n - k) * np.log(np.maximum(left, 1e-12) / (n - k - added)) + np.log(n) * added
    return basis[:, : k + int(np.argmin(scores))]


def _normalized(amounts: Floats) -> Floats:
    positive = np.maximum(amounts, 0) + 1e-300
    fractions: Floats = positive / positive.sum(axis=1, keepdims=True)
    return fractions
