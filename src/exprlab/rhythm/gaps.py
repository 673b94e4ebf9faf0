"""Gaps that are low values: what an instrument did not see because there was too little of it."""

import numpy as np

from exprlab._runtime.arrays import Bools, Floats
from exprlab._stats.averages import level_sums, row_means
from exprlab._stats.projection import centred

_MIN_SHARE = 0.7
"""A convention: of the genes with gaps, this share must point to low values. Chance gives half."""
_MIN_SEEN, _MIN_SEEN_SHARE = 3, 1 / 3
"""A gene that is on for a third of the cycle can be tested, as in the filter for counts."""
_MIN_FULLEST = 100
"""The genes that show a usual level. In a long series the very fullest is one, bright by chance.
A small panel spares only a quarter: in simulations of 20 genes, a half left too few to judge."""
_BELOW = 0.5
"""A convention: gaps are put this many of the gene's standard deviations under its lowest value."""


def fill_low_gaps(values: Floats, times: Floats) -> tuple[Floats, Bools]:
    """Return the values and the rows that were filled, which is none unless gaps are low values.

    The whole table decides, so that a gene's own pattern does not choose its test. Gaps are low
    values if the genes that have them are faint, or are low at the times around their gaps.
    """
    gaps = np.isnan(values)
    seen = (~gaps).sum(axis=1)
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    enough = varies & (seen >= max(_MIN_SEEN, _MIN_SEEN_SHARE * len(times)))
    rows = enough & gaps.any(axis=1)
    if not rows.any():
        return values, rows
    place, gapped = np.unique(times, return_inverse=True)[1], values[rows]
    at_time = np.pad(level_sums(gaps[rows].T * 1.0, place).T, ((0, 0), (1, 1)))
    nearby = at_time[:, :-2] + at_time[:, 1:-1] + at_time[:, 2:]
    around = np.sum(nearby[:, place] * centred(gapped), axis=1)
    fullest = enough & (seen >= np.sort(seen[enough])[-min(_MIN_FULLEST, (enough.sum() + 3) // 4)])
    faintness = row_means(values[rows & ~fullest]) - np.median(row_means(values[fullest]))
    if not (_mostly_negative(around) or _mostly_negative(faintness)):
        return values, np.zeros_like(rows)
    filled = values.copy()
    low = np.nanmin(gapped, axis=1) - _BELOW * np.nanstd(gapped, axis=1)
    filled[rows] = np.where(gaps[rows], low[:, None], gapped)
    return filled, rows


def _mostly_negative(signs: Floats) -> bool:
    """Ask for `_MIN_SHARE`, and for three standard errors more than half."""
    negative, count = (signs < -1e-9).sum(), (np.abs(signs) > 1e-9).sum()
    return bool(negative > max(_MIN_SHARE * count, (count + 3 * np.sqrt(count)) / 2))
