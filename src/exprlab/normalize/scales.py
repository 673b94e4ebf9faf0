"""Bring values to the scale that a method needs, and record how."""

import math
from dataclasses import dataclass

import numpy as np

from exprlab._data.expression import Expression
from exprlab._data.status import informative_rows
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.normalize.counts import (
    MIN_COUNT,
    expressed_genes,
    library_totals,
    log_cpm,
    tmm_factors,
)

_MAX_FAINT = 0.25
"""However many values are zero, three quarters of the others stay clear of the offset."""


@dataclass(frozen=True)
class Logged:
    """Values on the log2 scale. Every gene keeps its row.

    ``expressed`` is false for genes with too few counts to test. ``library_sizes`` are the
    TMM-scaled sizes if the values were counts, and otherwise None. ``offset`` is that of the
    generalized log, if they were linear.
    """

    data: Expression
    expressed: Bools
    library_sizes: Floats | None = None
    offset: float = 0.0


def to_log2(data: Expression, *, min_samples: int | None = None, tmm: bool = True) -> Logged:
    """Return log2 values, without making any of them NaN.

    Counts must reach the filter in ``min_samples`` samples: the size of the smallest group or,
    by default, a fifth of the samples. Without ``tmm``, their library sizes are plain totals.
    """
    _require_known(data)
    if data.scale == "counts":
        return _log_counts(data, min_samples or math.ceil(data.values.shape[1] / 5), tmm)
    everything = np.ones(len(data.values), dtype=bool)
    if data.scale == "log2":
        return Logged(data, everything)
    offset = glog_offset(data.matrix)
    step = "Linear values were converted to log2."
    if offset:
        step = (
            "Linear values include zeros or negatives, so they were converted by the generalized "
            f"log, log2((x + √(x² + c²)) / 2), with c = {offset:.4g} from the data."
        )
    logs = data.with_values(glog(data.matrix, offset), scale="log2", step=step)
    return Logged(logs, everything, offset=offset)


def to_linear(data: Expression, *, option: str = "scale") -> Expression:
    """Return linear values; counts become counts per million.

    The base of a log changes linear results, so a log whose base was only inferred is refused,
    with a message that asks for ``option``.
    """
    _require_known(data, option)
    if data.scale == "linear":
        return data
    if data.scale == "counts":
        per_million = data.matrix * (1e6 / _totals(data))
        step = "Counts were converted to counts per million."
        return data.with_values(per_million, scale="linear", step=step)
    if data.origin.kind == "log2" and data.origin.log_base is None:
        raise InputError(
            "The values look like logarithms. This analysis must undo them, and the base changes "
            f"its answer: give {flag(option)} as log2, ln or log10 (or linear, if they are not "
            "logs)."
        )
    step = "Logarithms were converted back to linear values."
    return data.with_values(np.exp2(data.matrix) - data.origin.offset, scale="linear", step=step)


def glog_offset(values: Floats) -> float:
    """Return the offset of the generalized log: 0 if every value is positive.

    Values at or below zero show where detection ends. The offset maps zero to the level of the
    faintest positive values, and is no smaller than the noise that the negative ones show.
    """
    if (values <= 0).any():
        values = values[informative_rows(values)]
    n_low = int((values <= 0).sum())
    if n_low == 0:
        return 0.0
    positive, negative = values[values > 0], values[values < 0]
    faint = min(n_low / (n_low + positive.size), _MAX_FAINT)
    floor = 2 * np.quantile(positive, faint) if positive.size else 1.0
    noise = -np.median(negative) / 0.6745 if negative.size >= 0.01 * values.size else 0.0
    return float(max(floor, noise))


def glog(values: Floats, offset: float) -> Floats:
    """Return log2((x + √(x² + offset²)) / 2), which is log2 x for x well above the offset."""
    if offset == 0:
        low = values <= 0  # Only in constant rows, which take the level of the faintest value.
        faintest = np.fmin.reduce(values, axis=None, where=~low, initial=np.inf) if low.any() else 0
        return np.log2(np.where(low, faintest, values) if faintest else values)
    logs = values / offset
    np.arcsinh(logs, out=logs)
    logs /= math.log(2)
    logs += math.log2(offset / 2)
    return logs


def undo_glog(logs: Floats, offset: float) -> Floats:
    """Return the linear values whose `glog` these are."""
    powers: Floats = np.exp2(logs)
    return powers - offset**2 / 4 / powers if offset else powers


def _log_counts(data: Expression, min_samples: int, tmm: bool) -> Logged:
    _totals(data)
    expressed = expressed_genes(data.matrix, min_samples)
    if not expressed.any():
        raise InputError(
            f"No gene has about {MIN_COUNT} counts in at least {min_samples} samples. "
            f"If the values are not read counts, give their {flag('scale')}."
        )
    kept = data.take_genes(expressed)
    sizes = _totals(kept) * (tmm_factors(kept.matrix) if tmm else 1)
    del kept
    step = (
        f"Counts were filtered ({expressed.sum():,} of {len(expressed):,} genes have about "
        f"{MIN_COUNT} counts in at least {min_samples} samples)"
        f"{', TMM-normalized' if tmm else ''} and converted to log2 counts per million."
    )
    logged = data.with_values(log_cpm(data.matrix, sizes), scale="log2", step=step)
    return Logged(logged, expressed, sizes)


def _totals(counts: Expression) -> Floats:
    totals = library_totals(counts.matrix)
    if (totals <= 0).any():
        empty = preview(counts.values.columns[totals <= 0])
        raise InputError(f"These samples have no counts to normalize: {empty}. Leave them out.")
    return totals


def _require_known(data: Expression, option: str = "scale") -> None:
    if data.scale == "boolean":
        raise InputError("The values are all 0 or 1, which suits network inference only.")
    if data.scale == "unknown":
        raise InputError(
            "The scale of the values cannot be told from them. "
            f"Give {flag(option)} as counts, linear, log2, ln or log10."
        )
