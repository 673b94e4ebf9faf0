"""Find the change that unchanged genes seem to have.

A normalization takes the typical gene to be unchanged. When many genes rise and few fall, the
typical gene is itself a little up, and all unchanged genes then seem to fall. They still form the
densest cluster of fold changes, so its centre is the true zero.
"""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._stats.averages import median
from exprlab._stats.moderation import spline_trend
from exprlab._stats.ranks import evenly

_MIN_GENES = 200
"""Fewer are a chosen panel, in which the unchanged genes need not be the largest cluster."""
_CANDIDATES = np.linspace(0.05, 0.95, 19)
"""Quantiles at which to start, in steps of 5%, so that a large cluster of genes holds several."""
_START_GENES = 2000
"""Enough to choose among the starts. The climb from there uses all genes."""
_STEPS = 20
"""A convention: the climb starts from the best candidate, so it has not far to go."""
_MIN_STANDARD_ERRORS, _MIN_SHARE = 4, 0.2
"""A shift is left alone if the sampling of genes could give it, or if it is under this share of
a typical gene's error, which moves the 5% level of a test to 5.5%."""


def common_shift(changes: Floats, errors: Floats) -> float:
    """Return the mode of the changes, each blurred by its standard error; 0 unless it is plain.

    >>> changes = np.random.default_rng(0).normal(-0.3, 0.1, 1000) + (np.arange(1000) < 400)
    >>> round(common_shift(changes, np.full(1000, 0.1)), 1)
    -0.3
    """
    known = np.isfinite(changes) & (errors > 0)
    if known.sum() < _MIN_GENES:
        return 0.0
    changes, precisions = changes[known], 1 / errors[known]

    few = np.argsort(changes)[evenly(len(changes), _START_GENES)]
    starts, typical = changes[few][(_CANDIDATES * len(few)).astype(int)], median(precisions)
    shift = float(
        starts[_densities(changes[few], precisions[few], starts[:, None]).sum(1).argmax()]
    )
    for _ in range(_STEPS):
        weights = _densities(changes, precisions, shift) * precisions**2
        shift, before = float(weights @ changes / weights.sum()), shift
        # Near a mode steps shrink, so a climb that cannot reach a shift worth making may stop.
        if (abs(shift) + _STEPS * abs(shift - before)) * typical < _MIN_SHARE:
            return 0.0
    curvature = weights @ (1 - np.square((changes - shift) * precisions))
    spread = np.linalg.norm(weights * (changes - shift))
    plain = abs(shift) * curvature > _MIN_STANDARD_ERRORS * spread
    return shift if plain and abs(shift) * typical > _MIN_SHARE else 0.0


def _densities(changes: Floats, precisions: Floats, at: Floats | float) -> Floats:
    heights: Floats = np.exp(-0.5 * np.square((changes - at) * precisions)) * precisions
    return heights


def bent_shift(changes: Floats, errors: Floats, shift: float, levels: Floats) -> Floats:
    """Let a `common_shift` bend with the level of expression, and return each gene's.

    A curved normalization errs by more where more genes change.
    """
    known = np.isfinite(changes) & (errors > 0)
    terms, shifts = spline_trend(levels, known), np.full(len(changes), shift)
    for _ in range(_STEPS if shift else 0):
        roots = np.exp(-0.25 * np.square((changes - shifts) / errors))[known] / errors[known] ** 1.5
        shifts = terms @ np.linalg.lstsq(terms[known] * roots[:, None], changes[known] * roots)[0]
    return shifts
