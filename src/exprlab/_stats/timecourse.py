"""The time axis of a table."""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints

MAX_GRID_POINTS = 5000


def median_step(times: Floats) -> float:
    """Return the median distance between neighbouring distinct times."""
    return float(np.median(np.diff(np.unique(times))))


def common_grid(times: Floats) -> tuple[Ints, float] | None:
    """Place the times on an even grid whose step is their smallest distance.

    Returns each time's grid position and the step, or None if they lie on no such grid.

    >>> positions, step = common_grid(np.array([10.0, 30.0, 40.0, 40.0]))
    >>> positions.tolist(), step
    ([0, 2, 3, 3], 10.0)
    """
    distinct = np.unique(times)
    if len(distinct) < 2:
        return None
    gaps = np.diff(distinct)
    intervals = np.round(gaps / gaps.min()).sum()
    step = (distinct[-1] - distinct[0]) / intervals
    positions = (times - distinct[0]) / step
    # Times such as 0.33 and 0.67 are rounded, so allow a fiftieth of a step.
    if intervals >= MAX_GRID_POINTS or np.abs(positions - np.round(positions)).max() > 0.02:
        return None
    return np.round(positions).astype(np.int64), float(step)


def average_replicates(values: Floats, positions: Ints, size: int = 0) -> Floats:
    """Average the observed values at each position, or at ``size`` of them; NaN without any."""
    order, observed = np.argsort(positions, kind="stable"), ~np.isnan(values)
    used, starts, counts = np.unique(positions[order], return_index=True, return_counts=True)
    if not observed.all():
        values = np.where(observed, values, 0)
        counts = np.add.reduceat(observed[:, order], starts, axis=1, dtype=np.int64)
    means = np.full((len(values), max(positions.max() + 1, size)), np.nan)
    means[:, used] = np.add.reduceat(values[:, order], starts, axis=1) / np.where(
        counts, counts, np.nan
    )
    return means
