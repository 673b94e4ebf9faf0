"""The scale of expression values: tell it from them, and check one that is declared."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from exprlab._data.options import DeclaredScale
from exprlab._data.status import informative_rows
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, require_choice

ScaleKind: TypeAlias = Literal["counts", "linear", "log2", "boolean", "unknown"]

BITS_PER_UNIT = {"log2": 1.0, "ln": 1 / math.log(2), "log10": math.log2(10)}
_LOG_RANGE = 35
_SAMPLED_CELLS = 1_000_000


@dataclass(frozen=True)
class Scale:
    """The scale on which values were read.

    Attributes
    ----------
    kind
        ``counts``, ``linear``, ``log2``, ``boolean`` or ``unknown``. Logs of other bases are
        converted as they are read, so they are ``log2`` too.
    declared
        Whether the user or the file stated it. Otherwise it was inferred from the values.
    log_base
        ``log2``, ``ln`` or ``log10``, if the base was stated. Undoing a log needs it.
    offset
        What was added before the log was taken, as the 1 of log(x + 1).
    """

    kind: ScaleKind
    declared: bool = True
    log_base: str | None = None
    offset: float = 0.0


def infer_scale(values: Floats) -> ScaleKind:
    """Return the first scale that fits the values.

    >>> infer_scale(np.array([[0.0, 3.0, 250.0]])), infer_scale(np.array([[-1.2, 0.3, 2.0]]))
    ('counts', 'log2')
    """
    rows = informative_rows(values)
    low, high, seen = _summary(values if rows.all() else values[rows])
    if seen.size == 0:
        return "unknown"
    whole = bool((seen == np.round(seen)).all())
    if whole and low >= 0 and high <= 1:
        return "boolean"
    if low >= 0 and np.mean(seen <= 10) >= 0.01 and (whole or _estimated_counts(seen)):
        return "counts"
    if high >= max(100, -low) and _median_skew(seen) > 0.1:
        return "linear"
    if max(high, -low) <= _LOG_RANGE and (low < 0 or (high > 2 and _log_shaped(seen))):
        return "log2"
    return "unknown"


def check_scale(values: Floats, declared: str) -> None:
    """Refuse a declared scale that the values contradict."""
    require_choice("scale", declared, get_args(DeclaredScale))
    low, high, seen = _summary(values)
    if seen.size == 0:
        return
    cause = ""
    if declared in BITS_PER_UNIT and max(high, -low) * BITS_PER_UNIT[declared] > 64:
        cause = "no measurement has so large a logarithm"
    elif declared == "counts" and low < 0:
        cause = "counts are never negative"
    elif declared == "counts" and high <= _LOG_RANGE and _whole_share(seen[seen > 0]) < 0.3:
        cause = "they are small and fractional, like logarithms"
    elif declared == "linear" and high <= _LOG_RANGE and np.mean(seen < 0) > 0.1:
        cause = "they are small and often negative, like logarithms"
    if cause:
        raise InputError(
            f"The scale was given as {declared}, but the values run from {low:.6g} to {high:.6g}: "
            f"{cause}. Give the true scale, or none to have it inferred."
        )


def _summary(values: Floats) -> tuple[float, float, Floats]:
    """Return the range, and the finite values of evenly spread rows."""
    rows = values[:: max(values.size // _SAMPLED_CELLS, 1)]
    seen = rows[np.isfinite(rows)]
    if seen.size == 0:
        return math.nan, math.nan, seen
    return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None)), seen


def _whole_share(values: Floats) -> float:
    return float(np.mean(values == np.round(values))) if values.size else 1.0


def _estimated_counts(seen: Floats) -> bool:
    """Salmon and RSEM share out ambiguous reads, but leave most small counts whole."""
    small = seen[(seen > 0) & (seen < 100)]
    _, counts = np.unique(small[small == np.round(small)], return_counts=True)
    # Intensities that were floored are whole too, but at one value.
    varied = len(counts) >= 5 and counts.max() <= 0.6 * counts.sum()
    return bool(varied and seen.max() > _LOG_RANGE and _whole_share(small) >= 0.4)


def _median_skew(seen: Floats) -> float:
    """Return (mean − median) / mean distance from the median, which lies between −1 and 1."""
    offsets = seen / np.abs(seen).max()
    offsets -= np.median(offsets)
    return float(offsets.mean() / (np.abs(offsets).mean() or 1.0))


def _log_shaped(seen: Floats) -> bool:
    """Tell whether values that are small and never negative lack the long tail of linear ones."""
    positive = seen[seen > 0]  # log(x + 1) piles up at zero.
    if positive.size == 0:
        return False
    middle, skew = np.median(positive), _skew(positive)
    if positive.size == seen.size and 0.7 < middle < 1.4 and skew > abs(_skew(np.log(positive))):
        return False  # Fold changes lie around 1, and their logarithms are the symmetric ones.
    # GCRMA and DESeq2's VST pile up at a floor, but so many linear values would spread further.
    floored = seen.size >= 1000 and seen.min() >= 1.5 and seen.max() <= 25
    return bool(floored or skew <= 1.75)


def _skew(values: Floats) -> float:
    centred = values - values.mean()
    return float(np.mean(centred**3) / (np.mean(centred**2) ** 1.5 or 1.0))
