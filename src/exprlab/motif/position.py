"""Learn how much a site counts at each distance from its gene."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from exprlab._runtime.arrays import Floats
from exprlab.motif.cohort import Cohort, adjusted
from exprlab.motif.sites import Sites

_N_KNOTS = 8
_STEP = 0.2
"""The prior's standard deviation between neighbouring knots, on a curve that peaks at 1."""
_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Regression:
    """A value for each gene, and the sites of the motifs that explain it."""

    response: Floats
    motifs: Sequence[Sites]


def learn_weights(cohort: Cohort, regressions: Sequence[Regression], start: Floats) -> Floats:
    """Return a weight for each distance, at most 1; flat if there is nothing to learn from.

    The curve is non-negative and linear between knots, which lie closer together near the gene.
    Least squares alternates between the motifs' effects and the curve's heights.
    """
    regressions = [regression for regression in regressions if regression.motifs]
    if not regressions:
        return np.ones(len(start))
    knots = cohort.dna.reach * np.linspace(0, 1, _N_KNOTS) ** 1.5
    distances = np.arange(len(start))
    hats = np.array([np.interp(distances, knots, unit) for unit in np.eye(_N_KNOTS)])
    covariates = cohort.covariates(start)
    problems = [_by_knot(regression, hats, covariates) for regression in regressions]
    heights = np.interp(knots, distances, start)
    smoothness = np.diff(np.eye(_N_KNOTS), axis=0) / _STEP
    for _ in range(_ROUNDS):
        designs, responses = zip(*(_given(heights, *problem) for problem in problems), strict=True)
        design = np.vstack([*designs, smoothness])
        response = np.concatenate([*responses, np.zeros(len(smoothness))])
        fitted = nnls(design, response)[0]  # Too small a problem to compile a solver for.
        if not fitted.any():
            break
        heights = fitted / fitted.max()
    weights: Floats = heights @ hats
    return weights


def _by_knot(regression: Regression, hats: Floats, covariates: Floats) -> tuple[Floats, Floats]:
    """Return scores as genes × motifs × knots, and the response, both less the covariates."""
    n_genes = len(covariates)
    scores = np.array([sites.scores(hat, n_genes) for sites in regression.motifs for hat in hats])
    by_knot = adjusted(scores.T, covariates).reshape(n_genes, -1, len(hats))
    return by_knot, adjusted(regression.response, covariates)


def _given(heights: Floats, by_knot: Floats, response: Floats) -> tuple[Floats, Floats]:
    """Fit the effects, and return the regression for the heights, in units of the noise."""
    scores = by_knot @ heights
    effects = np.linalg.lstsq(scores, response)[0]
    noise = max(float(np.std(response - scores @ effects)), 1e-9)
    return effects @ by_knot / noise, response / noise
