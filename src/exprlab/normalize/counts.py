"""Filtering, TMM factors and log-CPM for read counts."""

import numpy as np

from exprlab._runtime.arrays import Bools, Floats
from exprlab._stats.projection import centred
from exprlab.normalize.options import MIN_COUNT

LIKE_DEPTH = 2.0
"""Libraries within this factor count as equally deep. Narrower sets leave little to shuffle."""
_FEWEST_IN_PANEL, _FOLLOWING = 6, 0.8
"""Conventions: fewer genes may well be one module, and a few may be faint or truly regulated."""


def library_totals(counts: Floats) -> Floats:
    """Add up each sample's observed counts, without a copy of the matrix."""
    totals: Floats = counts.sum(axis=0)
    return counts.sum(axis=0, where=~np.isnan(counts)) if np.isnan(totals).any() else totals


def follow_depth(counts: Floats) -> bool:
    """Tell whether the genes of a small panel all rise in proportion to the others' total.

    Sequencing depth makes them do so. A regulator raises some, lowers others, and each by its own
    amount.
    """
    if len(counts) < _FEWEST_IN_PANEL:
        return False
    own, others = (centred(np.log(x + 0.5)) for x in (counts, library_totals(counts) - counts))
    slopes = (own * others).sum(axis=1) / np.maximum(np.square(others).sum(axis=1), 1e-12)
    return bool(np.mean(np.abs(slopes - 1) < 0.5) >= _FOLLOWING)


def expressed_genes(counts: Floats, min_samples: int, min_count: float = MIN_COUNT) -> Bools:
    """Find genes with enough counts, at the median library size, in enough samples."""
    totals = library_totals(counts)
    enough: Bools = ((counts >= min_count * totals / np.median(totals)) & (counts > 0)).sum(
        axis=1
    ) >= min_samples
    return enough


def tmm_factors(counts: Floats) -> Floats:
    """Return trimmed-mean-of-M factors with geometric mean 1, as edgeR's ``calcNormFactors``."""
    if not (counted := (counts > 0).any(axis=1)).all():
        counts = counts[counted]
    totals, columns = library_totals(counts), np.ascontiguousarray(counts.T)
    upper = np.array([_upper_quartile(column) for column in columns]) / totals
    if np.median(upper) > 0:
        reference = int(np.argmin(np.abs(upper - upper.mean())))
    else:  # Most counts are zero, so the quartiles say nothing.
        reference = int(np.argmax([np.nansum(np.sqrt(column)) for column in columns]))
    standard = columns[reference], totals[reference]
    samples = zip(columns, totals, strict=True)
    logs = np.array([_trimmed_log_ratio(*sample, *standard) for sample in samples])
    factors: Floats = 2 ** (logs - logs.mean())
    return factors


def log_cpm(counts: Floats, library_sizes: Floats) -> Floats:
    """Return log2 counts per million, with voom's offsets."""
    logs = counts + 0.5
    logs *= 1e6 / (library_sizes + 1)
    return np.log2(logs, out=logs)


def _upper_quartile(column: Floats) -> float:
    """Return ``np.nanquantile``'s, in a tenth of its time."""
    ordered = np.sort(column)  # NaN comes last.
    place, share = divmod(0.75 * (ordered.searchsorted(np.nan) - 1), 1)
    low = ordered[int(place)]
    return float(low + share * (ordered[int(place) + 1] - low) if share else low)


def _trimmed_log_ratio(sample: Floats, total: float, reference: Floats, its_total: float) -> float:
    both = np.flatnonzero((sample > 0) & (reference > 0))
    sample, reference = sample[both], reference[both]
    share, reference_share = sample / total, reference / its_total
    ratio = np.log2(share / reference_share)
    level = (np.log2(share) + np.log2(reference_share)) / 2
    variance = (1 - share) / sample + (1 - reference_share) / reference
    kept = _central(ratio, 0.3) & _central(level, 0.05) & (variance > 0)
    weights = np.divide(1, variance, out=np.zeros(len(kept)), where=kept)
    return float(ratio @ weights / weights.sum()) if kept.any() else 0.0


def _central(values: Floats, trim: float) -> Bools:
    """Find the values whose mid-rank is within the trimmed ends, without ranking them all."""
    if len(values) == 0:
        return np.zeros(0, dtype=bool)
    low, ordered = int(trim * len(values)) + 1, np.sort(values)
    ends = ordered[[low - 1, -low]]
    ranks = (ordered.searchsorted(ends) + ordered.searchsorted(ends, "right") + 1) / 2
    kept: Bools = (values > ends[0]) & (values < ends[1])
    for end in ends[(ranks >= low) & (ranks <= len(values) + 1 - low)]:
        kept |= values == end
    return kept
