"""Exact non-negative least squares for many right-hand sides (Lawson and Hanson's active set)."""

import math

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.jit import kernel

_TOLERANCE = 1e-13
"""Gradients and pivots below this share of their scale are rounding error."""
_USUAL_ROUNDS = 10
"""Most callers iterate. It only tells whether compiling will pay."""


def nnls(gram: Floats, targets: Floats) -> Floats:
    """Minimise x·G·x − 2·b·x over x ≥ 0, for each row b of ``targets``.

    For ‖A·x − y‖², pass ``A.T @ A`` and rows ``y @ A``. A quadratic penalty is added to G.

    Parameters
    ----------
    gram
        Positive semi-definite: k × k for all rows, or rows × k × k. If it is singular, one of
        the equally good solutions is returned.
    targets
        Rows × k. A row that is not finite gets NaN.

    Examples
    --------
    >>> nnls(np.array([[4.0, 2.0], [2.0, 4.0]]), np.array([[6.0, 6.0], [8.0, 0.0]])).round(9)
    array([[1., 1.],
           [2., 0.]])
    """
    grams = gram if gram.ndim == 3 else gram[None]
    lengths = np.sqrt(np.diagonal(grams, axis1=1, axis2=2))
    lengths = np.where(lengths > 0, lengths, 1)
    grams = np.divide(grams, lengths[:, :, None], order="C")
    grams /= lengths[:, None, :]
    scaled = np.divide(targets, lengths, order="C")
    rows = np.flatnonzero(np.isfinite(scaled).all(axis=1) & np.isfinite(grams.sum(axis=(1, 2))))
    solutions, k = np.full(targets.shape, np.nan), targets.shape[1]
    if len(rows):
        solutions[rows] = 0
        room = np.empty((k, k)), np.empty(k), np.empty(k, np.int64), np.empty(k, bool)
        solve = _solve_rows.for_work(1e-7 * len(rows) * (k + 3) ** 3, _USUAL_ROUNDS)
        solve(grams, scaled, rows, _likely_free(grams, scaled), solutions, *room)
    solutions /= lengths
    return solutions


def _likely_free(grams: Floats, targets: Floats) -> Bools:
    """Guess the positive unknowns from a lightly damped free fit. Only speed depends on it."""
    if len(grams) > 1:
        return np.ones(targets.shape, dtype=bool)
    inverse = np.linalg.inv(grams[0] + 1e-6 * np.eye(targets.shape[1]))
    guess: Bools = np.where(np.isfinite(targets), targets, 0) @ inverse > 0
    return guess


@kernel
def _solve_rows(
    grams: Floats,
    targets: Floats,
    rows: Ints,
    guesses: Bools,
    out: Floats,
    factor: Floats,
    trial: Floats,
    free: Ints,
    refused: Bools,
) -> None:
    """Solve some rows into ``out``, which holds zeros. The arguments after it are room to work."""
    k = targets.shape[1]
    for row in rows:
        gram, target, x = grams[row if len(grams) > 1 else 0], targets[row], out[row]
        size, largest = np.int64(0), 0.0
        for j in range(k):
            largest = abs(target[j]) if abs(target[j]) > largest else largest
            refused[j] = False
            if guesses[row, j] and _pivot(gram, factor, free, size, j) > 1e-6:
                size += 1
        size = _settle(gram, target, factor, free, size, trial, x, np.bool_(False))
        for _ in range(30 * k):
            best, steepest = np.int64(-1), _TOLERANCE * largest
            for j in range(k):
                if x[j] == 0 and not refused[j]:
                    slope = target[j]
                    for i in range(k):
                        slope -= gram[j, i] * x[i]
                    if slope > steepest:
                        best, steepest = np.int64(j), slope
            if best < 0:
                break
            if _pivot(gram, factor, free, size, best) > _TOLERANCE:
                size = _settle(gram, target, factor, free, size + 1, trial, x, np.bool_(True))
            # Rounding can offer an unknown that does not help; it waits until another has.
            if x[best] > 0:
                for j in range(k):
                    refused[j] = False
            else:
                refused[best] = True


@kernel
def _pivot(gram: Floats, factor: Floats, free: Ints, size: np.int64, new: int | np.int64) -> float:
    """Write unknown ``new`` as row ``size`` of the Cholesky factor; return its squared pivot."""
    free[size] = new
    left: float = gram[new, new]
    for i in range(size):
        value = gram[new, free[i]]
        for j in range(i):
            value -= factor[size, j] * factor[i, j]
        factor[size, i] = value / factor[i, i]
        left -= factor[size, i] * factor[size, i]
    factor[size, size] = math.sqrt(left if left > 1e-300 else 1e-300)
    return left


@kernel
def _settle(
    gram: Floats,
    target: Floats,
    factor: Floats,
    free: Ints,
    size: np.int64,
    trial: Floats,
    x: Floats,
    descend: np.bool_,
) -> np.int64:
    """Fit the free unknowns, fixing at zero those that go negative. Return how many stay free.

    With ``descend``, x moves only as far as the first bound each time, so the fit never worsens.
    """
    while True:
        for i in range(size):
            value = target[free[i]]
            for j in range(i):
                value -= factor[i, j] * trial[j]
            trial[i] = value / factor[i, i]
        step, blocking = 2.0, -1
        for i in range(size - 1, -1, -1):
            trial[i] /= factor[i, i]
            for j in range(i):
                trial[j] -= factor[i, j] * trial[i]
            if trial[i] <= 0:
                reach = x[free[i]] / (x[free[i]] - trial[i] + 1e-300)
                if reach < step:
                    step, blocking = reach, i
        if blocking < 0:
            for i in range(size):
                x[free[i]] = trial[i]
            return size
        kept = np.int64(0)
        for i in range(size):
            unknown = free[i]
            if descend:
                x[unknown] += step * (trial[i] - x[unknown])
            if trial[i] <= 0 and (i == blocking or x[unknown] <= 0):
                x[unknown] = 0
            else:
                if kept < i:
                    _pivot(gram, factor, free, kept, unknown)
                kept += 1
        size = kept
