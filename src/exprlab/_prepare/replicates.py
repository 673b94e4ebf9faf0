"""Samples that repeat one another: lanes of one library, or biopsies of one subject and time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.design import Design
from exprlab._data.expression import Expression
from exprlab._data.facts import Summed
from exprlab._prepare.overview import Overview
from exprlab._runtime.arrays import Ints
from exprlab._stats.averages import combination_codes, level_sums

_POISSON = 1.5
"""Lanes vary as sampling alone makes them, a dispersion of 1. Biological replicates, even of
yeast, vary several times as much in their brighter genes."""


def are_technical(view: Overview, design: Design) -> bool:
    """Tell whether a subject's samples are one library, read several times."""
    counts = view.data
    if counts.scale != "counts" or design.subject is None:
        return False
    units = design.units(design.subject)
    fixed = design.named("tested", "time", "covariate", "series")
    values = counts.matrix[view.rows[len(view.rows) // 2 :]].T
    if np.isnan(counts.matrix).any() or not set(fixed) <= set(_constant(design.samples, units)):
        return False
    sizes = values.sum(axis=1, keepdims=True)
    expected = (level_sums(values, units) / np.maximum(level_sums(sizes, units), 1))[units] * sizes
    pearson = (np.square(values - expected) / np.maximum(expected, 1e-9)).sum(axis=0)
    df = len(units) - units.max() - 1
    # The median of a chi-square is about 2/3 below its mean.
    return bool(df > 0 and np.median(pearson) < _POISSON * (df - 0.55))


def summed(counts: Expression, design: Design) -> Expression:
    """Add up each subject's samples, under the first of their names."""
    subject = str(design.subject)
    units, names = design.units(subject), counts.values.columns
    first = pd.Series(names).groupby(units).idxmin().to_numpy()
    order = np.argsort(first)
    values = level_sums(counts.matrix.T, units)[order].T
    counts = counts.recorded(Summed(subject, len(first)))
    kept = _constant(counts.samples, units)
    step = (
        f"Samples with the same '{subject}' differ only by the sampling of reads, so they are "
        f"technical replicates: {len(units):,} were added up to {len(first):,}."
    )
    return replace(
        counts,
        values=pd.DataFrame(values, counts.values.index, names[first[order]], copy=False),
        samples=counts.samples.iloc[first[order]][kept],
        roles={n: role for n, role in counts.roles.items() if n in kept and role != "subject"},
    ).noted(steps=[step])


def repeats_in_time(design: Design) -> Ints:
    """Number the independent samples of a course: one for each time, group and subject."""
    own = np.arange(len(design.labels))
    if design.subject is None:
        return own
    times = design.samples["time"].to_numpy(dtype=float)
    cells = combination_codes(times, design.labels, design.units(design.subject))
    return cells if cells.max() + 1 < len(cells) else own


def _constant(samples: pd.DataFrame, units: Ints) -> list[str]:
    """List the columns that have one value within each unit."""
    return list(samples.columns[samples.groupby(units).nunique(dropna=False).max() <= 1])
