"""From a table to evenly spaced series on the log2 scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.status import LOW_COUNTS, OK
from exprlab._prepare.courses import single_course, timed_samples, times_of
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.timecourse import MAX_GRID_POINTS, average_replicates, common_grid
from exprlab.normalize.scales import to_log2

MIN_TIMES = 4
TOO_FEW = "too few values"


@dataclass(frozen=True, eq=False)
class Series:
    """One curve per gene, on an even grid of times.

    Attributes
    ----------
    data
        The samples on the log2 scale, in order of time.
    positions
        Each sample's place among ``times``.
    values
        Genes × times, replicates averaged. Rows whose ``status`` is not ``ok`` are NaN.
    """

    data: Expression
    positions: Ints
    times: Floats
    step: float
    values: Floats
    status: pd.Series

    @property
    def usable(self) -> Bools:
        """Which genes can be analysed."""
        usable: Bools = (self.status == OK).to_numpy()
        return usable

    def frame(self, values: Floats) -> pd.DataFrame:
        """Label genes × times."""
        return pd.DataFrame(values, self.data.values.index, pd.Index(self.times, name="time"))


def even_series(
    data: ExpressionLike,
    *,
    window: tuple[float, float] | None = None,
    allow_gaps: bool = False,
    several_courses: bool = False,
) -> Series:
    """Log the values and average replicates; refuse sampling that is not even."""
    table = as_expression(data)
    table = timed_samples(table) if several_courses else single_course(table)
    if window is not None:
        table = _within(table, window)
    positions, step = _grid(times_of(table), allow_gaps)
    times = times_of(table).min() + step * np.arange(positions.max() + 1)
    times[positions] = times_of(table)
    logged = to_log2(table)
    table, values = logged.data, logged.data.matrix
    n_sampled = len(np.unique(positions))
    if n_sampled < len(positions):
        table = table.noted(steps=["Samples taken at the same time were averaged."])
    if n_sampled < len(times):
        absent = preview(f"{time:g}" for time in np.delete(times, positions))
        table = table.noted(steps=[f"Times without a sample count as missing values: {absent}."])
    if n_sampled < max(len(positions), len(times)):
        values = average_replicates(values, positions)
    observed = (~np.isnan(values)).sum(axis=1)
    faults = {
        LOW_COUNTS: ~logged.expressed,
        TOO_FEW: observed < max(MIN_TIMES, 2 * n_sampled / 3),
        "constant": np.fmax.reduce(table.matrix, axis=1) == np.fmin.reduce(table.matrix, axis=1),
    }
    codes = np.select(list(faults.values()), [1, 2, 3], 0)
    status = pd.Series(pd.Index([OK, *faults]).take(codes), name="status")
    if codes.all():
        raise InputError(f"No gene can be analysed: {describe_status(status)}.")
    values = np.where(codes[:, None] == 0, values, np.nan)
    return Series(table, positions, times, step, values, status)


def describe_status(status: pd.Series) -> str:
    """Count the genes that were left out, by reason."""
    counts = status[status != OK].value_counts()
    return ", ".join(f"{reason} ({count:,})" for reason, count in counts.items())


def fill_gaps(values: Floats) -> Floats:
    """Interpolate along each row; ends take the nearest value, and empty rows stay empty.

    >>> fill_gaps(np.array([[np.nan, 1.0, np.nan, 3.0]])).tolist()
    [[1.0, 1.0, 2.0, 3.0]]
    """
    filled = values.copy()
    missing = np.isnan(values)
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
        gaps, seen = np.flatnonzero(missing[row]), np.flatnonzero(~missing[row])
        filled[row, gaps] = np.interp(gaps, seen, values[row, seen])
    return filled


def _within(table: Expression, window: tuple[float, float]) -> Expression:
    first, last = window
    if not first < last:
        raise InputError(
            f"{flag('window')} must run from an earlier time to a later one, not {window}."
        )
    inside = (times_of(table) >= first) & (times_of(table) <= last)
    step = f"Only the {inside.sum()} samples from time {first:g} to {last:g} were used."
    return table.take_samples(inside).noted(steps=[step])


def _grid(times: Floats, allow_gaps: bool) -> tuple[Ints, float]:
    distinct = np.unique(times)
    if not MIN_TIMES <= len(distinct) <= MAX_GRID_POINTS:
        raise InputError(
            f"Wavelet analysis needs between {MIN_TIMES} and {MAX_GRID_POINTS:,} different times, "
            f"and these samples have {len(distinct):,}."
        )
    grid = common_grid(times)
    n_gaps = grid[0].max() + 1 - len(distinct) if grid else np.inf
    fillable = n_gaps <= len(distinct) / 2
    if grid and (n_gaps == 0 or (allow_gaps and fillable)):
        return grid
    steps = np.diff(distinct)
    remedies = []
    first, last = _longest_even_stretch(distinct)
    if last - first + 1 >= MIN_TIMES:
        remedies += [
            f"keep the even stretch with {flag('window')} {distinct[first]:g}:{distinct[last]:g}"
        ]
    if fillable:
        remedies += [f"treat the {n_gaps} absent times as missing values with {flag('allow_gaps')}"]
    remedies += ["use `exprlab rhythm`, which takes any times"]
    raise InputError(
        "Wavelet analysis needs evenly spaced times, but the sampling is uneven: steps range from "
        f"{steps.min():g} to {steps.max():g} (the longest follows time "
        f"{distinct[steps.argmax()]:g}). You can {', or '.join(remedies)}."
    )


def _longest_even_stretch(times: Floats) -> tuple[int, int]:
    steps = np.diff(times)
    changes = np.flatnonzero(~np.isclose(steps[1:], steps[:-1], rtol=0.04, atol=0)) + 1
    edges = np.array([0, *changes, len(steps)])
    longest = np.diff(edges).argmax()
    return int(edges[longest]), int(edges[longest + 1])
