"""Normalize a table of counts, linear values or logs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.facts import Matched
from exprlab._data.status import informative_rows
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.averages import column_medians, row_means
from exprlab._stats.ranks import evenly
from exprlab.normalize.columns import BETWEEN_STEPS, fill_gaps, match_columns
from exprlab.normalize.counts import library_totals, log_cpm, tmm_factors
from exprlab.normalize.options import DEFAULT_SPOTS, Between, NormalizeOptions
from exprlab.normalize.result import Normalized, Snapshot
from exprlab.normalize.scales import Logged, glog, to_linear, to_log2
from exprlab.normalize.vsn import vsn

MIN_GENES = 200
"""Fewer genes are a chosen panel, in which most genes may well change."""
_SHOWN_GENES = 4000
"""Enough for smooth curves in the report, and for a median to 0.02 of the genes' spread."""
_FLOORED = 0.01
"""Measurements do not tie this often at their least value, unless it is a limit of detection."""
_PRIOR_COUNT = 2
"""edgeR's default for log counts per million."""
_LOG_RATIOS = 0.2
"""Log intensities are hardly ever negative, and about half of log-ratios are."""
_PLAIN_MAJORITY = 0.8
"""No treatment moves this share of genes one way: 30% rising, beside noise, makes 65%."""
_UNEQUAL = 0.25
"""Real responses differ between genes by more than this share of their size."""
_PLAIN_SHIFT = 0.1
"""In log2. Less than this, 7%, is within what normalizations leave."""


def normalize_table(
    data: Expression, plan: NormalizeOptions, *, min_samples: int | None = None
) -> Normalized:
    """Carry out a plan. Counts must reach the filter in ``min_samples`` samples."""
    _require_table_plan(data, plan)
    data = data.recorded()
    # Equal counts are not equal expression, and rows of zeros never pass the count filter.
    kept = (
        np.ones(len(data.values), bool) if data.scale == "counts" else informative_rows(data.matrix)
    )
    varying = data if kept.all() else data.take_genes(kept)
    method, reason = (plan.between, "") if plan.between else default_between(varying)
    logged = to_log2(
        varying, min_samples=min_samples, min_count=plan.min_count, tmm=method == "tmm"
    )
    rows = shown_rows(logged.data.matrix, logged.expressed)
    before = Snapshot(_unnormalized(varying, logged, rows))
    step = f"{BETWEEN_STEPS[method]}{reason}."
    table, offset = _corrected(varying, logged, method, step, chosen=plan.between is None)
    after = Snapshot(table.matrix[rows])
    if not kept.all():
        table = _with_constant_rows(table, data, kept, offset)
    table, imputed = fill_gaps(table, plan.impute)
    findings = {}
    if logged.library_sizes is not None:
        totals = _totals(data, logged.expressed)
        findings = {"library_size": totals, "factor": logged.library_sizes / totals}
    methods = {"background": "none", "within": "none", "between": method, "impute": plan.impute}
    return Normalized(
        data=table,
        expressed=logged.expressed if kept.all() else np.ones(len(kept), dtype=bool),
        library_sizes=logged.library_sizes,
        glog_offset=offset,
        sample_findings=findings,
        imputed=imputed,
        before=before,
        after=after,
        steps=table.provenance.steps[len(data.provenance.steps) :],
        provenance=table.provenance.add(parameters=methods),
    )


def _corrected(
    data: Expression, logged: Logged, method: Between, step: str, *, chosen: bool
) -> tuple[Expression, float]:
    """Return normalized logs, and the offset of their generalized log.

    A value at the limit of detection must not follow its sample's correction: genes that are
    never seen would then show the inverse of the samples' brightness, without any noise.
    """
    if method == "vsn":
        linear = to_linear(data).recorded(Matched(method))
        return linear.with_values(vsn(linear.matrix), scale="log2", step=step), 0.0
    if method == "tmm" and data.scale == "linear":
        scaled = to_log2(data.with_values(_tmm_scaled(data), step=step).recorded(Matched(method)))
        return scaled.data, scaled.offset
    matched, logs = _matched(data, logged, method), logged.data.matrix
    if method == "quantile" and chosen:
        floor = np.fmin.reduce(logs, axis=None)
        matched = np.where(logs == floor, floor, matched)
    elif method in ("cyclic-loess", "pairwise-loess", "anova") and _has_zero_floor(data):
        matched = glog(data.matrix * np.exp2(matched - logs), logged.offset)
    return logged.data.with_values(matched, step=step).recorded(Matched(method)), logged.offset


def _has_zero_floor(data: Expression) -> bool:
    return data.scale == "linear" and np.fmin.reduce(data.matrix, axis=None) == 0


def _with_constant_rows(
    table: Expression, data: Expression, kept: Bools, offset: float
) -> Expression:
    """Put the constant rows back, as logs without any correction."""
    values = (glog(data.matrix, offset) if data.scale == "linear" else data.matrix).copy()
    values[kept] = table.matrix
    frame = pd.DataFrame(values, data.values.index, data.values.columns, copy=False)
    return replace(table, values=frame, genes=data.genes)


def default_between(data: Expression) -> tuple[Between, str]:
    """Choose a method for the kind of table, and give the reason as the end of a sentence."""
    if data.scale == "counts":
        return "tmm", ", the default for counts"
    if data.values.shape[1] < 2:
        return "none", ", since there is only one"
    if len(data.values) < MIN_GENES:
        return "none", f", the default under {MIN_GENES} genes, most of which might truly change"
    if (
        data.scale == "log2"
        and (data.matrix < 0).sum() >= _LOG_RATIOS * np.isfinite(data.matrix).sum()
    ):
        return "none", ", the default for log-ratios and other logs that lie around zero"
    # Quantiles shift unchanged genes when changes go mostly one way, and a robust curve does not.
    # But a curve would lift values off a floor that they share.
    floor = np.fmin.reduce(data.matrix, axis=None)
    if (data.matrix == floor).sum() < _FLOORED * np.isfinite(data.matrix).sum():
        return "cyclic-loess", ", the default for intensities"
    if data.scale == "linear" and floor == 0:
        return "tmm", ", the default for linear values with many zeros, such as TPM"
    return "quantile", ", the default when many values share a floor"


def brightness_gap(logs: Floats) -> tuple[float, bool]:
    """Return how far apart the brightest and dimmest samples are, and whether that is plain.

    It is plain if nearly all genes agree, which no biological change makes them do. Genes at the
    floor of detection say nothing of a sample's level, and may be the majority, so only bright
    genes count. Log-ratios do not show which genes are bright, so there all do.
    """
    varying = informative_rows(logs)
    # Most tables have no gaps and are level, which their totals show at once.
    if np.ptp(logs.sum(axis=0)) < _PLAIN_SHIFT / 2 * varying.sum():
        return 0.0, False
    rows = shown_rows(logs, varying)
    rows = rows[evenly(len(rows), _SHOWN_GENES // 4)]
    if len(rows) < 2:
        return 0.0, False
    ratios = np.std(row_means(logs[rows])) < np.median(np.nanstd(logs[rows], axis=1))
    # By its lowest value, a gene is no brighter for rising. Within twofold is as bright.
    lowest = np.fmin.reduce(logs[rows], axis=1)
    values = logs[rows if ratios else rows[lowest >= np.quantile(lowest, 0.75) - 1]]
    offsets = np.nan_to_num(column_medians(values - row_means(values)[:, None]))
    differences = logs[rows, offsets.argmax()] - logs[rows, offsets.argmin()]
    higher, lower = (differences > 0).sum(), (differences < 0).sum()
    gap = float(np.ptp(offsets))
    agreed = higher >= _PLAIN_MAJORITY * (higher + lower) and _equally(logs[rows], offsets)
    return gap, bool(len(rows) >= MIN_GENES and gap > _PLAIN_SHIFT and agreed)


def _equally(logs: Floats, offsets: Floats) -> bool:
    """Tell whether genes follow the samples' offsets by one amount, as they do with brightness.

    A table of chosen genes that respond together has offsets too, but each gene has its own size.
    """
    centred, wave = np.nan_to_num(logs - row_means(logs)[:, None]), offsets - offsets.mean()
    size = float(wave @ wave) or 1.0
    slopes = centred @ wave / size
    noise = np.square(centred - np.outer(slopes, wave)).sum(axis=1) / max(len(wave) - 2, 1) / size
    scatter = 1.4826 * np.median(np.abs(slopes - np.median(slopes)))
    return bool(len(wave) < 3 or scatter**2 - 1.5 * np.median(noise) < _UNEQUAL**2)


def shown_rows(logs: Floats, expressed: Bools) -> Ints:
    """Pick genes evenly along the range of expression, whatever their order in the table."""
    means = row_means(logs)
    rows = np.flatnonzero(expressed & ~np.isnan(means))
    rows = rows[np.argsort(means[rows].round(9), kind="stable")]
    return rows[evenly(len(rows), _SHOWN_GENES)]


def _matched(data: Expression, logged: Logged, method: Between) -> Floats:
    values, names = logged.data.matrix, logged.data.values.columns
    if logged.library_sizes is None or logged.expressed.all():
        return match_columns(values, names, method)
    matched, low = values.copy(), ~logged.expressed
    per_million = data.matrix[low]
    per_million *= 1e6 / logged.library_sizes
    if method not in ("none", "tmm"):
        # Genes with low counts would distort the fit, and only follow the others' correction.
        matched[~low] = match_columns(values[~low], names, method)
        for before, after, faint in zip(values.T, matched.T, per_million.T, strict=True):
            kept = np.flatnonzero(~low & ~np.isnan(before))
            kept = kept[np.argsort(before[kept])]
            faint *= np.exp2(np.interp(before[low], before[kept], (after - before)[kept]))
    # voom's half a count is worth more in a small library, so genes with hardly any counts would
    # follow the depth of sequencing. As in edgeR's cpm, they get one amount in every sample.
    per_million += _PRIOR_COUNT * 1e6 / logged.library_sizes.mean()
    matched[low] = np.log2(per_million, out=per_million)
    return matched


def _tmm_scaled(data: Expression) -> Floats:
    """Divide linear values by their effective totals, and keep their unit."""
    totals = library_totals(data.matrix)
    if (totals == 0).any():
        empty = preview(data.values.columns[totals == 0])
        raise InputError(f"These samples have no values above zero: {empty}. Leave them out.")
    sizes = totals * tmm_factors(data.matrix)
    scaled: Floats = data.matrix * (np.exp(np.log(sizes).mean()) / sizes)
    return scaled


def _unnormalized(data: Expression, logged: Logged, rows: Ints) -> Floats:
    if logged.library_sizes is None:
        return logged.data.matrix[rows]
    return log_cpm(data.matrix[rows], np.full(1, logged.library_sizes.mean()))


def _totals(counts: Expression, expressed: Bools) -> Floats:
    return np.asarray(counts.matrix.sum(axis=0, where=expressed[:, None] & (counts.matrix > 0)))


def _require_table_plan(data: Expression, plan: NormalizeOptions) -> None:
    for_spots = {
        flag("background"): plan.background not in (None, "none"),
        flag("within"): plan.within not in (None, "none"),
        flag("controls"): plan.controls is not None,
        flag("between", "a-quantile"): plan.between == "a-quantile",
        "An option for spots": plan.spots != DEFAULT_SPOTS,
    }
    for option in filter(for_spots.get, for_spots):
        raise InputError(
            f"{option} needs scanner files, but this is a table of values. Give the targets "
            f"file instead, or use {flag('between')} (quantile or cyclic-loess) alone."
        )
    if plan.between == "tmm" and (data.scale == "log2" or (data.matrix < 0).any()):
        raise InputError(
            f"{flag('between', 'tmm')} needs read counts or abundances such as TPM, but these "
            f"values are logs or have negatives. Use {flag('between', 'cyclic-loess')} or quantile."
        )
    if plan.between == "vsn" and data.scale == "counts":
        raise InputError(
            f"{flag('between', 'vsn')} models intensities, not counts. Use "
            f"{flag('between', 'tmm')}, or {flag('scale', 'linear')} if these are intensities."
        )
    if not np.isfinite(data.matrix).any():
        raise InputError("The table has no values to normalize.")
