"""Bring values to the scale that a method needs, and record how."""

import math
from dataclasses import dataclass

import numpy as np

from exprlab._data.expression import Expression
from exprlab._data.facts import Converted, Filtered, Unseen
from exprlab._data.status import informative_rows
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.normalize.counts import (
    expressed_genes,
    library_totals,
    log_cpm,
    tmm_factors,
)
from exprlab.normalize.options import MIN_COUNT

_MAX_FAINT = 0.25
"""However many values are zero, three quarters of the others stay clear of the offset."""
_FAINTEST_SEEN, _MANY_ZEROS = 1000, 0.01
"""Beside many zeros, counts and TPM have values near 1. Label-free intensities start far higher."""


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


def to_log2(
    data: Expression,
    *,
    min_samples: int | None = None,
    min_count: float = MIN_COUNT,
    tmm: bool = True,
) -> Logged:
    """Return log2 values, without making any of them NaN.

    Counts must reach ``min_count`` in ``min_samples`` samples, by default a fifth of them.
    Without ``tmm``, their library sizes are plain totals.
    """
    _require_known(data)
    if data.scale == "counts":
        return _log_counts(data, min_samples or math.ceil(data.values.shape[1] / 5), min_count, tmm)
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
    return Logged(logs.recorded(Converted("log2", offset)), everything, offset=offset)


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
        return data.with_values(per_million, scale="linear", step=step).recorded(Converted("CPM"))
    if data.origin.kind == "log2" and data.origin.log_base is None:
        raise InputError(
            "The values look like logarithms. This analysis must undo them, and the base changes "
            f"its answer: give {flag(option)} as log2, ln or log10 (or linear, if they are not "
            "logs)."
        )
    step = "Logarithms were converted back to linear values."
    data = data.recorded(Converted("linear"))
    return data.with_values(np.exp2(data.matrix) - data.origin.offset, scale="linear", step=step)


def unseen_as_missing(data: Expression) -> Expression:
    """Make zeros missing if they mean "not seen": they are many, and no value is near them."""
    if data.scale != "linear" or not (zeros := data.matrix == 0).any():
        return data
    rows = informative_rows(data.matrix)
    zeros &= rows[:, None]
    faintest = np.fmin.reduce(data.matrix[rows], axis=None, where=~zeros[rows], initial=np.inf)
    if faintest < _FAINTEST_SEEN or (share := zeros[rows].mean()) < _MANY_ZEROS:
        return data
    step = (
        f"{share:.0%} of the values are zero, but no other is below {faintest:,.0f}, so zeros "
        "were taken to mean 'not seen', and are missing values."
    )
    return data.with_values(np.where(zeros, np.nan, data.matrix), step=step).recorded(Unseen())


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


def _log_counts(data: Expression, min_samples: int, min_count: float, tmm: bool) -> Logged:
    _totals(data)
    expressed = expressed_genes(data.matrix, min_samples, min_count)
    if not expressed.any():
        raise InputError(
            f"No gene has about {min_count:g} counts in at least {min_samples} samples. "
            f"Lower {flag('min_count')} or, if the values are not read counts, give their "
            f"{flag('scale')}."
        )
    kept = data.take_genes(expressed)
    sizes = _totals(kept) * (tmm_factors(kept.matrix) if tmm else 1)
    del kept
    step = (
        f"Counts were filtered ({expressed.sum():,} of {len(expressed):,} genes have about "
        f"{min_count:g} counts in at least {min_samples} samples)"
        f"{', TMM-normalized' if tmm else ''} and converted to log2 counts per million."
    )
    logged = data.with_values(log_cpm(data.matrix, sizes), scale="log2", step=step)
    filtered = Filtered(min_count, min_samples, int(expressed.sum()))
    logged = logged.recorded(filtered, Converted("log2 TMM CPM" if tmm else "log2 CPM"))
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
