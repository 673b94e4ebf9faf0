"""From a table to one series per gene, on the log2 scale.

Uneven times are taken in their order, as if on a clock that runs slower where samples are dense.
Nothing is interpolated, so independent noise stays independent, and tests keep their level.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.provenance import Role
from exprlab._data.status import Statuses
from exprlab._prepare.courses import single_course, times_of, times_without_values
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._prepare.question import Question
from exprlab._prepare.structure import names_unit
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.averages import combination_codes
from exprlab._stats.linear import fit_genes
from exprlab._stats.splines import curve_terms, time_curve
from exprlab._stats.timecourse import MAX_GRID_POINTS, average_replicates, common_grid, median_step
from exprlab.wavelet.options import WaveletOptions

MIN_TIMES = 4
"""A convention: fewer times hold less than two cycles of even the shortest period, two steps."""


@dataclass(frozen=True, eq=False)
class Series:
    """One curve per gene.

    Attributes
    ----------
    ready, data
        The prepared table, and its log2 samples in order of time with the steps taken since.
    positions
        Each sample's place among ``times``.
    step, even
        The distance between times; if they are not even, its median.
    values
        Genes × times, replicates averaged. Rows whose ``status`` is not ``ok`` are NaN.
    """

    ready: Prepared
    data: Expression
    positions: Ints
    times: Floats
    step: float
    even: bool
    values: Floats

    @property
    def status(self) -> Statuses:
        """``ok`` for each gene, or why it cannot be analysed."""
        return self.ready.status

    @cached_property
    def usable(self) -> Bools:
        """Which genes can be analysed."""
        return self.ready.usable

    def periods(self, level: int) -> tuple[float, float]:
        """Return the shortest and longest period that a level covers anywhere in the series."""
        width = 2.0**level
        if self.even:
            return width * self.step, 2 * width * self.step
        lag = min(2**level, len(self.times)) - 1
        steps = (self.times[lag:] - self.times[:-lag]) / lag
        return width * float(steps.min()), 2 * width * float(steps.max())

    def frame(self, values: Floats) -> pd.DataFrame:
        """Label genes × times."""
        return pd.DataFrame(values, self.data.values.index, pd.Index(self.times, name="time"))


def make_series(
    data: ExpressionLike, options: WaveletOptions, *, mean_curve: bool = False
) -> Series:
    """Prepare the table and average replicates.

    With ``mean_curve``, conditions are averaged too: a transform is no test, and claims nothing.
    """
    needs = Needs(
        courses="one" if options.group is None and not mean_curve else "several",
        min_values=MIN_TIMES,
        min_present=2 / 3,
        fits_terms=False,
        question=Question(group=options.group, baseline=options.baseline, subject=options.subject),
        between=options.between,
    )
    table = _pooled(as_expression(data)) if mean_curve else as_expression(data)
    table = table if options.window is None else _within(table.recorded(), *options.window)
    # A failed sample leaves a gap in the series, and does not make the sampling uneven.
    ready, failed = prepare(table, needs), times_without_values(table)
    table, values = ready.data, ready.data.matrix
    planned = np.append(times_of(table), failed)
    distinct, positions = np.unique(planned, return_inverse=True)
    if grid := _even_grid(planned, options.allow_gaps):
        positions, step = grid
    else:
        step = median_step(distinct)
        table = table.noted(steps=[_describe_uneven(distinct)])
        # No block is fitted here, so patients that the design found may be on record as unused.
        found = (n for n in ready.design.named("unused") if names_unit(n) and n not in table.roles)
        for name in [*ready.design.named("subject"), *found][:1]:
            if (levels := _own_levels(table, ready.design.units(name))) is not None:
                note = f"Each '{name}' has times of its own, so its level was removed."
                table, values = table.noted(steps=[note]), values - levels
    times = planned.min() + step * np.arange(positions.max() + 1)
    times[positions] = planned
    positions = positions[: values.shape[1]]
    n_sampled = len(np.unique(positions))
    if n_sampled < len(positions):
        table = table.noted(steps=["Samples taken at the same time were averaged."])
    if n_sampled < len(times):
        absent = preview(f"{time:g}" for time in np.delete(times, positions))
        table = table.noted(steps=[f"Times without a sample count as missing values: {absent}."])
    if n_sampled < max(len(positions), len(times)):
        values = average_replicates(values, positions, len(times))
    values = np.where(ready.usable[:, None], values, np.nan)
    return Series(ready, table, positions, times, step, grid is not None, values)


def _own_levels(table: Expression, units: Ints) -> Floats | None:
    """Return genes × samples of the subjects' offsets, if different ones stand for each time.

    A mean curve would otherwise jump from one subject's level to the next.
    """
    times = times_of(table)
    n_times, n_visits = len(np.unique(times)), combination_codes(units, times).max() + 1
    if not 3 * (units.max() + 1) <= n_visits < n_times * (units.max() + 1):
        return None
    curve = time_curve(times, curve_terms(n_times, n_visits - units.max()))
    members = np.eye(units.max() + 1)[units]
    design = np.hstack([members, curve])
    fit = fit_genes(table.matrix, design, contrasts=design[:0])
    levels: Floats = fit.coefficients[:, : members.shape[1]] @ (members - members.mean(axis=0)).T
    return levels


def _pooled(table: Expression) -> Expression:
    """Spare the search for conditions and batches, which a mean curve would ignore anyway."""
    course = single_course(table)
    if course.scale == "counts":  # Their lanes must still be found, to be added up.
        return course
    unused: dict[str, Role] = dict.fromkeys(course.samples.columns.drop("time"), "unused")
    return replace(course, roles={**unused, **course.roles})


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


def _within(table: Expression, first: float, last: float) -> Expression:
    inside = table.sample_column("time").between(first, last).to_numpy()
    if inside.sum() < MIN_TIMES:
        raise InputError(
            f"Wavelet analysis needs {MIN_TIMES} or more different times, and {flag('window')} "
            f"holds {inside.sum()} samples."
        )
    step = f"Only the {inside.sum()} samples from time {first:g} to {last:g} were used."
    return table.take_samples(inside).noted(steps=[step])


def _even_grid(times: Floats, allow_gaps: bool) -> tuple[Ints, float] | None:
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
    if allow_gaps:
        raise InputError(
            f"{flag('allow_gaps', True)} needs times that fill two thirds of an even grid, and "
            "these do not. Omit it, to take the uneven times as they are."
        )
    return None


def _describe_uneven(times: Floats) -> str:
    steps = np.diff(times)
    return (
        f"The times are uneven, with steps from {steps.min():g} to {steps.max():g}. They were "
        "taken in order, without interpolation, so a level covers longer periods where samples "
        "are sparser."
    )
