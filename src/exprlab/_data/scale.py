"""The scale of expression values: tell it from them, and check one that is declared."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd

from exprlab._data.options import DeclaredScale
from exprlab._data.status import row_ranges
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview, require_choice

ScaleKind: TypeAlias = Literal["counts", "linear", "log2", "boolean", "unknown"]

Hint: TypeAlias = Literal["counts", "intensities", "ct"] | None
"""What a file's labels or identifiers suggest. The values must still bear it out."""

BITS_PER_UNIT = {"log2": 1.0, "ln": 1 / math.log(2), "log10": math.log2(10)}
LAST_CYCLE = 40
"""Most qPCR runs stop here, so 40 − Ct is the customary log2 expression."""
_LOG_RANGE = 35
"""The log2 of the largest usual measurements, which are mass spectrometers' (about 10¹⁰)."""
_SAMPLED_CELLS = 1_000_000
_MIN_GENES = 100
"""With fewer, the faintest tenth holds too few genes for a median variance."""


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
    cycles
        Whether the values were qPCR's threshold cycles, and were turned into 40 − Ct.
    """

    kind: ScaleKind
    declared: bool = True
    log_base: str | None = None
    offset: float = 0.0
    cycles: bool = False


def infer_scale(values: Floats, hint: Hint = None) -> ScaleKind:
    """Return the first scale that fits the values. Constant rows have no say.

    >>> infer_scale(np.array([[0.0, 3.0, 250.0]])), infer_scale(np.array([[-1.2, 0.3, 2.0]]))
    ('counts', 'log2')
    """
    return _first_scale(_evidence(values), hint)


def inferred_origin(values: Floats, hint: Hint) -> Scale | None:
    """Return `infer_scale`'s with the offset of any logs, or None for qPCR's cycles."""
    evidence = _evidence(values)
    kind = _first_scale(evidence, hint)
    if (hint == "ct" or kind in ("log2", "unknown")) and _are_cycles(evidence, hint):
        return None
    return Scale(kind, declared=False, offset=_log_offset(evidence) if kind == "log2" else 0.0)


def _first_scale(evidence: "_Evidence", hint: Hint) -> ScaleKind:
    low, high, rows, totals = evidence
    seen = rows[np.isfinite(rows)]
    if seen.size == 0:
        return "unknown"
    if low >= 0 and high <= 1 and _whole_share(seen) == 1:
        return "boolean"
    if low >= 0 and hint != "intensities" and _are_counts(rows, totals, named=hint == "counts"):
        return "counts"
    if high >= max(100, -low) and _median_skew(seen) > 0.1:
        # A few wild cells among logarithms make the same skew. Declaring the scale names them.
        beyond = np.abs(seen) > _LOG_RANGE
        wild = seen.size >= 100 and beyond.sum() <= 3 and _log_shaped(seen[~beyond])
        return "unknown" if wild else "linear"
    if max(high, -low) <= _LOG_RANGE and (low < 0 or (high > 2 and _log_shaped(seen))):
        return "log2"
    return "unknown"


def _are_cycles(evidence: "_Evidence", hint: Hint) -> bool:
    """Tell whether values are qPCR's Ct: by their label, or by a pile at the run's last cycle."""
    low, high, rows, _ = evidence
    seen = rows[np.isfinite(rows)]
    if seen.size == 0 or max(high, -low) > 50:
        return False
    piled = high in (LAST_CYCLE, 45) and np.sum(seen == high) >= max(3, 0.01 * seen.size)
    # Without a label, the values must lie where cycles do, and be no small counts.
    return hint == "ct" or bool(
        piled and low >= 5 and np.median(seen) >= 18 and _whole_share(seen[seen < high]) < 0.5
    )


def log_offset(logs: Floats) -> float:
    """Return 1 for log2(x + 1), which reaches down to zero but never below it; or else 0."""
    return _log_offset(_evidence(logs))


def _log_offset(evidence: "_Evidence") -> float:
    low, _, rows, _ = evidence
    # Plain logs with so many values under 1 would have some under 0 too.
    return float(low == 0 or (low > 0 and np.sum(rows < 1) >= max(5, 0.005 * rows.size)))


def check_scale(table: pd.DataFrame, declared: str) -> None:
    """Refuse a declared scale that the values contradict, naming the cell that does so most."""
    require_choice("scale", declared, get_args(DeclaredScale))
    values = table.to_numpy()
    low, high, rows, _ = _evidence(values)
    seen = rows[np.isfinite(rows)]
    if seen.size == 0:
        return
    cause, wild = "", np.zeros(0, dtype=bool)
    if declared == "counts":
        cause, wild = "counts are never negative", values < 0
    elif declared != "linear":
        limit = 64 / BITS_PER_UNIT.get(declared, 1)  # 2⁶⁴ is past any instrument.
        what = "so many cycles" if declared == "ct" else "so large a logarithm"
        cause, wild = f"no measurement has {what}", (values > limit) | (values < -limit)
    if wild.any():
        worst = np.flatnonzero(wild)[np.abs(values[wild]).argmax()]
        row, column = divmod(int(worst), values.shape[1])
        others = f", like {wild.sum() - 1:,} more" if wild.sum() > 1 else ""
        raise InputError(
            f"The scale was given as {declared}, but row '{preview([table.index[row]])}', column "
            f"'{preview([table.columns[column]])}' holds {values[row, column]:.6g}{others}: "
            f"{cause}. Correct it or write NA, or give the true scale."
        )
    if declared == "counts" and high <= _LOG_RANGE and _whole_share(seen[seen > 0]) < 0.3:
        cause = "they are small and fractional, like logarithms"
    elif declared == "linear" and high <= _LOG_RANGE and np.mean(seen < 0) > 0.1:
        cause = "they are small and often negative, like logarithms"
    else:
        return
    raise InputError(
        f"The scale was given as {declared}, but the values run from {low:.6g} to {high:.6g}: "
        f"{cause}. Give the true scale, or none to have it inferred."
    )


_Evidence: TypeAlias = tuple[float, float, Floats, Floats]


def _evidence(values: Floats) -> _Evidence:
    """Return the range, a sample of the rows, and the column totals, without constant rows."""
    if values.size == 0:
        return math.nan, math.nan, values, np.zeros(0)
    lows, highs = row_ranges(values)
    varying = lows < highs
    kept = np.flatnonzero(varying if varying.any() else ~np.isnan(lows))
    if len(kept) == 0:
        return math.nan, math.nan, values[:0], np.zeros(0)
    with np.errstate(all="ignore"):
        totals = values.sum(axis=0, where=varying[:, None] & np.isfinite(values))
    low, high = float(lows[kept].min()), float(highs[kept].max())
    if (step := len(kept) * values.shape[1] // _SAMPLED_CELLS) > 1:
        kept = kept[np.lexsort((lows[kept], highs[kept]))][::step]  # By level, in any order.
    return low, high, values[kept], totals


def _are_counts(rows: Floats, totals: Floats, *, named: bool) -> bool:
    """Tell whether values that are never negative are counts, perhaps estimated or normalized.

    Counts are whole, or multiples of one step in each sample, and are at least as noisy as a
    Poisson variable. Intensities and TPM can be rounded too, but their noise knows no such law.
    """
    seen = rows[np.isfinite(rows)]
    whole, noise = _whole_share(seen) == 1, _noise(rows)
    per_million = len(rows) >= _MIN_GENES and np.allclose(totals, 1e6, rtol=0.02)
    # Rounded TPM sum more alike than a million reads can, whose Poisson spread is 1,000.
    # Where many are faint, rounding loses some of each sum, and spreads the sums a little.
    alike = per_million and 0 < totals.std() < (500 if totals.max() < 1e6 else 100)
    if per_million and (alike if whole else not _estimated_counts(seen)):
        return False
    if noise and noise.dispersion < 0.3:  # Far below Poisson's 1, also after normalization.
        return False
    # Proteomics writes zeros for missing values, with nothing between them and the thousands.
    gapped = len(rows) >= _MIN_GENES and not ((seen > 0) & (seen < 1000)).any()
    if np.mean(seen <= 10) >= 0.01 and not gapped and (whole or _estimated_counts(seen)):
        return True
    if noise is None or seen.max() <= _LOG_RANGE or noise.poisson > 10:
        return False
    if named or (not whole and all(map(_on_lattice, rows.T))):
        return noise.poisson > min(0.5, 1 - 3 * noise.error)
    # Filtered and normalized counts keep only their noise, whose Poisson term is 1 and not 0.
    filtered = np.mean(seen <= 10) < 0.01 and noise.dispersion <= 10
    if filtered and max(0.5, 2 * noise.error) < noise.poisson < 1 + 2 * noise.error:
        return True
    # Arrays have no zeros, and TPM or FPKM cannot sum to millions.
    sequenced = np.mean(seen == 0) >= 0.01 and totals.min() > 2e6
    # Under much other noise, a Poisson term must stand out from its error.
    shown = noise.poisson > max(0.5, 2 * noise.error if noise.dispersion > 10 else 0)
    return bool(whole or sequenced) and shown


class _Noise(NamedTuple):
    """The faintest genes' variance / mean; and a, with its error, in CV² = a / mean + φ.

    For counts a is 1, or up to 10 on real tables, whose φ falls with the mean. It is 0 for
    intensities with proportional noise, and far larger for those with additive noise. The
    bounds were chosen on six RNA-seq studies and five of arrays, whole and filtered.
    """

    dispersion: float
    poisson: float
    error: float


def _noise(rows: Floats) -> _Noise | None:
    levels = np.minimum(rows, 1e100).mean(axis=1)
    kept = np.flatnonzero((levels >= 3) & (levels < 1e50))  # Below 3, rounding looks like counting.
    if len(kept) < _MIN_GENES or rows.shape[1] < 3:
        return None
    rows = rows[kept[np.lexsort((rows[kept].max(axis=1), levels[kept]))][:: len(kept) // 5000 + 1]]
    bright = rows[len(rows) // 2 :]
    sizes = np.median(bright / bright.mean(axis=1, keepdims=True), axis=0)
    levelled = rows / sizes if sizes.min() > 0 else rows
    means = levelled.mean(axis=1)
    df = rows.shape[1] - 1
    # The median of χ²/df, by Wilson and Hilferty's approximation, makes medians unbiased.
    median_of_chi2 = (1 - 2 / (9 * df)) ** 3
    cv2 = levelled.var(axis=1, ddof=1) / means**2 / median_of_chi2
    faint, rest = slice(len(rows) // 10), slice(len(rows) // 2, None)
    lever = max(np.median(1 / means[faint]) - np.median(1 / means[rest]), 1e-100)
    spread = np.subtract(*np.quantile(cv2[faint], [0.75, 0.25]))
    # An array's background does not scale with its brightness, so levelling adds to its noise.
    unlevelled = np.median(rows[faint].var(axis=1, ddof=1) / means[faint]) / median_of_chi2
    return _Noise(
        float(min(np.median((cv2 * means)[faint]), unlevelled)),
        float((np.median(cv2[faint]) - np.median(cv2[rest])) / lever),
        float(spread / math.sqrt(len(rows) // 10) / lever),
    )


def _on_lattice(column: Floats) -> bool:
    """Tell whether a sample's values are whole numbers divided by a size factor of 0.2 to 5."""
    gaps = np.diff(np.unique(column[np.isfinite(column)]))
    if len(gaps) == 0 or not 0.2 <= gaps.min() <= 5:
        return False
    multiples = gaps / gaps[gaps < 1.5 * gaps.min()].mean()
    multiples = multiples[multiples < 6.5]
    return len(multiples) >= 20 and bool(np.mean(abs(multiples - multiples.round()) < 0.2) > 0.9)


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
