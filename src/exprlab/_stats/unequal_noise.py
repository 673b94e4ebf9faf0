"""Learn from all genes whether some groups of samples are noisier than others."""

import numpy as np

from exprlab._runtime.arrays import Floats

_MIN_GENES = 10
_MIN_STANDARD_ERRORS = 4
_MIN_RATIO = 1.15
"""Both are conventions: weights are given only for a difference that is certain and not slight."""
_STEPS = 50


def relative_variances(squares: Floats, df: Floats) -> Floats:
    """Return each group's noise variance over the typical group's; all 1 unless they differ.

    ``squares`` and ``df`` are genes × groups of residual sums of squares and their degrees of
    freedom. The factors give each group, on average, its due share of a gene's squares. Shares are
    bounded, so neither a noisy gene nor a stray value counts for much.

    >>> squares = np.random.default_rng(0).chisquare(4, (5000, 2)) * [1, 4]
    >>> relative_variances(squares, np.full((5000, 2), 4)).round(1).tolist()
    [0.5, 2.0]
    """
    factors = np.ones(squares.shape[1])
    known = df >= 0.5
    genes = (known & (squares > 1e-20)).sum(axis=1) > 1
    squares, df = (np.where(known, part, 0)[genes] for part in (squares, df))
    measured = (df > 0).sum(axis=0) >= _MIN_GENES
    if measured.sum() < 2:
        return factors
    squares, df = squares[:, measured], df[:, measured]

    def shares(parts: Floats) -> Floats:
        totals: Floats = parts.sum(axis=1, keepdims=True)
        return parts / np.maximum(totals, 1e-300)

    due = shares(df)
    excess = shares(squares) - due
    errors = excess.std(axis=0) / np.sqrt(len(excess))
    if (np.abs(excess.mean(axis=0)) <= _MIN_STANDARD_ERRORS * errors).all():
        return factors
    found = factors[measured]
    for _ in range(_STEPS):
        found = found * shares(squares / found).sum(axis=0) / due.sum(axis=0)
        found = np.clip(found / (np.median(found) or 1), 1e-3, 1e3)
    if found.max() > _MIN_RATIO * found.min():
        factors[measured] = found / np.exp(np.log(found).mean())
    return factors
