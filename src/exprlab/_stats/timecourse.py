"""The time axis of a table."""

import numpy as np

from exprlab._core.arrays import Floats, Ints
from exprlab._core.errors import InputError, preview
from exprlab._core.expression import Expression

MAX_GRID_POINTS = 5000


def timed_samples(data: Expression) -> Expression:
    """Return the samples that have a time, ordered by time and then by name.

    The order makes every result independent of the order of the table's columns.
    """
    if "time" not in data.samples or data.samples["time"].isna().all():
        raise InputError(
            f"No times could be read from the sample names ({preview(data.values.columns)}). "
            "Give a sample sheet with a 'time' column, using --samples."
        )
    times = data.samples["time"].to_numpy(dtype=float)
    order = np.lexsort((data.values.columns.to_numpy(dtype=str), times))
    timed = data.take_samples(order[: np.isfinite(times).sum()])
    if np.isnan(times).any():
        untimed = preview(data.values.columns[np.isnan(times)])
        return timed.noted(warnings=[f"Samples without a time were left out: {untimed}."])
    return timed


def single_course(data: Expression) -> Expression:
    """Return `timed_samples`, and refuse a table that holds several time courses."""
    timed = timed_samples(data)
    if "series" in timed.samples and timed.samples["series"].nunique() > 1:
        names = sorted(timed.samples["series"].dropna().unique(), key=str)
        raise InputError(
            f"The table holds {len(names)} time courses: {preview(names)}. "
            f"Choose one, for example with --where series={names[0]}."
        )
    return timed


def times_of(data: Expression) -> Floats:
    """Return the time of each sample."""
    times: Floats = data.samples["time"].to_numpy(dtype=float)
    return times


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


def average_replicates(values: Floats, positions: Ints) -> Floats:
    """Average the observed values at each grid position; positions without any are NaN."""
    members = (positions[:, None] == np.arange(positions.max() + 1)).astype(float)
    observed = ~np.isnan(values)
    counts = observed @ members
    means: Floats = np.where(observed, values, 0) @ members / np.where(counts > 0, counts, np.nan)
    return means
